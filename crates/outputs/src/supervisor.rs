//! What all of a daemon's recordings and decoders share: the pool, the request to stop, and the counts.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::consumer::Consumer;
use crate::counts::{Counters, Counts, Register};

#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    pool: Semaphore,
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
        let (stopping, counters) = Default::default();
        let places = Mutex::new(Places { issued: decoders, limit: decoders });
        Self(Arc::new(Shared { pool: Semaphore::new(decoders), places, stopping, counters }))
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
