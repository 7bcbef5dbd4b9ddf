//! The faults that health shows for the skimmers, the farm and the reports.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ozyd_runtime::Fault;
use parking_lot::Mutex;

/// For a fault that lasts until it is cleared.
pub const UNTIL_CLEARED: Duration = Duration::MAX;

/// Clones are the same. Each fault has a key, by which it is renewed and cleared.
#[derive(Clone, Default)]
pub struct Alarms(Arc<Mutex<BTreeMap<String, Alarm>>>);

struct Alarm {
    fault: Fault,
    raised_at: Instant,
    lasts: Duration,
}

impl Alarms {
    /// Returns whether it is new.
    pub fn raise(&self, key: &str, fault: Fault, lasts: Duration) -> bool {
        self.0.lock().insert(key.into(), Alarm { fault, raised_at: Instant::now(), lasts }).is_none()
    }

    pub fn clear(&self, key: &str) {
        self.0.lock().remove(key);
    }

    pub fn faults(&self) -> Vec<Fault> {
        let mut alarms = self.0.lock();
        alarms.retain(|_, alarm| alarm.raised_at.elapsed() < alarm.lasts);
        alarms.values().map(|alarm| alarm.fault.clone()).collect()
    }
}
