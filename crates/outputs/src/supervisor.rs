//! What all of a daemon's recordings and decoders share: the pool, the request to stop, and the counts.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::consumer::Consumer;
use crate::counts::{Counters, Counts, Register};

#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    pool: Semaphore,
    ledgers: Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>,
    places: Mutex<Places>,
    stopping: watch::Sender<bool>,
    counters: Mutex<Register>,
}

/// The pool's permits. Those beyond the limit are taken away as they come free.
struct Places {
    issued: usize,
    limit: usize,
}

impl Supervisor {
    /// At most `decoders` programs run on finished files at once.
    pub fn new(decoders: usize) -> Self {
        let (ledgers, stopping, counters) = Default::default();
        let places = Mutex::new(Places { issued: decoders, limit: decoders });
        Self(Arc::new(Shared { pool: Semaphore::new(decoders), places, ledgers, stopping, counters }))
    }

    /// From now on. Programs that are running go on.
    pub fn allow(&self, decoders: usize) {
        let mut places = self.0.places.lock();
        self.0.pool.add_permits(decoders.saturating_sub(places.issued));
        *places = Places { issued: places.issued.max(decoders), limit: decoders };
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
        loop {
            let permit = self.0.pool.acquire().await.expect("the pool is never closed");
            let mut places = self.0.places.lock();
            if places.issued <= places.limit {
                return permit;
            }
            places.issued -= 1;
            permit.forget();
        }
    }

    pub(crate) async fn stopping(&self) {
        self.0.stopping.subscribe().wait_for(|&stopping| stopping).await.expect("the sender is in `self`");
    }
}
