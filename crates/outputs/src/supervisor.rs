//! What all of a daemon's recordings and decoders share: the pool, the request to stop, and the counts.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{SemaphorePermit, watch};

use crate::consumer::Consumer;
use crate::counts::{Counters, Counts, Register};
use crate::decoder::pool::Pool;

#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    pool: Pool,
    ledgers: Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>,
    stopping: watch::Sender<bool>,
    counters: Mutex<Register>,
}

impl Supervisor {
    /// At most `decoders` programs run on finished files at once.
    pub fn new(decoders: usize) -> Self {
        let (ledgers, stopping, counters) = Default::default();
        Self(Arc::new(Shared { pool: Pool::new(decoders), ledgers, stopping, counters }))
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

    /// For whoever keeps the list of the files of a path. In a reload, the new output waits for the one it replaces.
    pub(crate) fn ledger_lock(&self, path: PathBuf) -> Arc<tokio::sync::Mutex<()>> {
        let mut ledgers = self.0.ledgers.lock();
        if ledgers.len() == ledgers.capacity() {
            ledgers.retain(|_, lock| lock.strong_count() > 0);
        }
        let lock = ledgers.get(&path).and_then(Weak::upgrade).unwrap_or_default();
        ledgers.insert(path, Arc::downgrade(&lock));
        lock
    }

    pub(crate) async fn turn(&self) -> SemaphorePermit<'_> {
        self.0.pool.turn().await
    }

    pub(crate) async fn stopping(&self) {
        self.0.stopping.subscribe().wait_for(|&stopping| stopping).await.expect("the sender is in `self`");
    }
}
