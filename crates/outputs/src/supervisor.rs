//! What all of a daemon's recordings and decoders share: the pool, the request to stop, and the counts.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

/// What one file or exec output has done since it opened. Samples are rows for a spectrum.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// The table that the output belongs to, such as `chain.ft8`.
    pub owner: String,
    pub files: u64,
    pub bytes: u64,
    /// Files that `keep` removed.
    pub removed_files: u64,
    /// Samples that a full or slow disk, or a slow or absent program, did not get.
    pub lost_samples: u64,
    /// The disk is full, failing or stalled just now.
    pub paused: bool,
    /// Runs of a decoder that were started or tried.
    pub runs: u64,
    pub failed_runs: u64,
    pub timed_out_runs: u64,
    /// Files that wait for their decoder.
    pub waiting_files: u64,
    /// Whole files that were not decoded, since the decoder was too far behind or the daemon stopped.
    pub skipped_files: u64,
    pub partial_slots: u64,
    pub lines: u64,
}

pub(crate) type Counters = Arc<Mutex<Counts>>;

#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    pool: Semaphore,
    stopping: watch::Sender<bool>,
    counters: Mutex<Vec<Weak<Mutex<Counts>>>>,
}

impl Supervisor {
    /// At most `decoders` programs run on finished files at once.
    pub fn new(decoders: usize) -> Self {
        let (stopping, counters) = Default::default();
        Self(Arc::new(Shared { pool: Semaphore::new(decoders), stopping, counters }))
    }

    /// Ends the decoders. Without this, an output whose stream has ended waits for them.
    pub fn stop(&self) {
        self.0.stopping.send_replace(true);
    }

    /// Of every file and exec output that is open, in the order of their opening.
    pub fn counts(&self) -> Vec<Counts> {
        self.0.counters.lock().iter().filter_map(Weak::upgrade).map(|counts| counts.lock().clone()).collect()
    }

    pub(crate) fn register(&self, owner: &str) -> Counters {
        let counters = Arc::new(Mutex::new(Counts { owner: owner.into(), ..Counts::default() }));
        let mut all = self.0.counters.lock();
        if all.len() == all.capacity() {
            all.retain(|counts| counts.strong_count() > 0);
        }
        all.push(Arc::downgrade(&counters));
        counters
    }

    pub(crate) async fn turn(&self) -> SemaphorePermit<'_> {
        self.0.pool.acquire().await.expect("the pool is never closed")
    }

    pub(crate) async fn stopping(&self) {
        self.0.stopping.subscribe().wait_for(|&stopping| stopping).await.expect("the sender is in `self`");
    }
}
