//! What all of a daemon's recordings and decoders share: the pool, the request to stop, and the counts.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::consumer::Consumer;
use crate::counts::{Counters, Counts, Register};
use crate::decoder::pool::{Applicant, Pool, Turn};
use crate::file::Roster;

#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    pool: Pool,
    roster: Mutex<Arc<Roster>>,
    stopping: watch::Sender<bool>,
    counters: Mutex<Register>,
}

impl Supervisor {
    /// At most `decoders` programs run on finished files at once.
    pub fn new(decoders: usize) -> Self {
        let (roster, stopping, counters) = Default::default();
        Self(Arc::new(Shared { pool: Pool::new(decoders), roster, stopping, counters }))
    }

    /// From now on. Programs that are running go on.
    pub fn allow(&self, decoders: usize) {
        self.0.pool.resize(decoders);
    }

    /// Ends the decoders. Without this, an output whose stream has ended waits for them.
    pub fn stop(&self) {
        self.0.stopping.send_replace(true);
    }

    /// Of every file and exec output that is open, in the order of their opening.
    pub fn counts(&self) -> Vec<Counts> {
        self.0.counters.lock().counts()
    }

    /// Of all that were ever open, by owner and kind. Past a hundred of those, the owner is `other`.
    pub fn sums(&self) -> BTreeMap<(String, Consumer), Counts> {
        self.0.counters.lock().sums()
    }

    /// The result counts the samples that outputs lose from now on, leaving out those that are losing them already.
    pub fn watch_losses(&self) -> impl FnOnce() -> u64 + use<> {
        let register = self.0.counters.lock();
        let working = register.open().filter_map(|counters| {
            let counts = counters.lock();
            (!counts.paused && !counts.failing).then(|| (counters.clone(), counts.lost_samples))
        });
        let before: Vec<_> = working.collect();
        move || before.iter().map(|(counters, lost)| counters.lock().lost_samples - lost).sum()
    }

    pub(crate) fn register(&self, owner: &str, kind: Consumer) -> Counters {
        self.0.counters.lock().add(owner, kind)
    }

    /// From now on, before any of its outputs writes.
    pub fn set_roster(&self, roster: Roster) {
        *self.0.roster.lock() = Arc::new(roster);
    }

    pub(crate) fn roster(&self) -> Arc<Roster> {
        self.0.roster.lock().clone()
    }

    pub(crate) async fn turn(&self, applicant: &Applicant) -> Turn<'_> {
        self.0.pool.turn(applicant).await
    }

    pub(crate) async fn stopping(&self) {
        self.0.stopping.subscribe().wait_for(|&stopping| stopping).await.expect("the sender is in `self`");
    }
}
