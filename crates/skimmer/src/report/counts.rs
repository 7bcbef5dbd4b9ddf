//! What has been sent to each type of collector, and what waits for them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ozyd_runtime::ReportFigures;
use parking_lot::Mutex;

/// Clones are the same.
#[derive(Clone, Default)]
pub struct ReportCounts(Arc<Mutex<BTreeMap<&'static str, OfKind>>>);

#[derive(Default)]
struct OfKind {
    sent: u64,
    /// By outbox.
    waiting: HashMap<String, u32>,
}

impl ReportCounts {
    pub fn note(&self, kind: &'static str, outbox: &str, sent: usize, waiting: u32) {
        let mut all = self.0.lock();
        let counts = all.entry(kind).or_default();
        counts.sent += sent as u64;
        counts.waiting.insert(outbox.into(), waiting);
    }

    pub fn figures(&self) -> Vec<ReportFigures> {
        let waiting = |counts: &OfKind| counts.waiting.values().copied().map(u64::from).sum();
        self.0.lock().iter().map(|(&kind, it)| ReportFigures { kind, sent: it.sent, waiting: waiting(it) }).collect()
    }
}
