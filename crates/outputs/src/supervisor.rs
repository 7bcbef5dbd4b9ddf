//! What all of a daemon's recordings and decoders share: the pool, the disks' threads, the request to stop, and the counts.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::watch;

use crate::consumer::Consumer;
use crate::counts::{CounterRegistry, Counters, Counts};
use crate::disk_threads::DiskThreads;
use crate::grape::Series;
use crate::owners::FileOutputs;
use crate::pool::{Permit, Pool, PoolUser};

#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    pool: Pool,
    /// By the number of the disk's device.
    disks: Mutex<BTreeMap<u64, Arc<DiskThreads>>>,
    file_outputs: Mutex<Arc<FileOutputs>>,
    stopping: watch::Sender<bool>,
    counters: Mutex<CounterRegistry>,
    /// By the identity of a path.
    turns: Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>,
    run_id: u64,
    /// The oldest first.
    grape_series: Mutex<Vec<Weak<Series>>>,
}

impl Supervisor {
    /// At most `decoders` programs run on finished files at once.
    pub fn new(decoders: usize) -> Self {
        let (disks, file_outputs, stopping, counters, turns, grape_series) = Default::default();
        let run_id = RandomState::new().hash_one(std::process::id());
        Self(Arc::new(Shared {
            pool: Pool::new(decoders),
            disks,
            file_outputs,
            stopping,
            counters,
            turns,
            run_id,
            grape_series,
        }))
    }

    /// Changes how many programs may run at once. Those that are running go on.
    pub fn allow(&self, decoders: usize) {
        self.0.pool.resize(decoders);
    }

    /// Ends the decoders. Without this, an output whose stream has ended waits for them.
    pub fn stop(&self) {
        self.0.stopping.send_replace(true);
    }

    /// The counts of every file and exec output that is open, in the order of their opening.
    pub fn counts(&self) -> Vec<Counts> {
        self.0.counters.lock().counts()
    }

    /// The sums over all outputs that were ever open, by owner and kind. Past a hundred of those, the owner is `other`.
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

    /// Counts for an output that writes to a disk. Health, the status and the metrics follow them until they are dropped.
    pub fn register(&self, owner: &str, kind: Consumer) -> Counters {
        self.0.counters.lock().add(owner, kind)
    }

    /// Call this before any output of a new configuration writes.
    pub fn set_file_outputs(&self, file_outputs: FileOutputs) {
        *self.0.file_outputs.lock() = Arc::new(file_outputs);
    }

    pub(crate) fn file_outputs(&self) -> Arc<FileOutputs> {
        self.0.file_outputs.lock().clone()
    }

    /// Those of the `grape` outputs that are open, the oldest first.
    pub fn grape_series(&self) -> Vec<Arc<Series>> {
        self.0.grape_series.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn add_grape_series(&self, series: Series) -> Arc<Series> {
        let (series, mut all) = (Arc::new(series), self.0.grape_series.lock());
        all.retain(|series| series.strong_count() > 0);
        all.push(Arc::downgrade(&series));
        series
    }

    /// Tells this start of the daemon from every other.
    pub(crate) fn run_id(&self) -> u64 {
        self.0.run_id
    }

    /// Outputs with one path write by turns, in the order in which they began.
    pub(crate) fn turn_at(&self, identity: PathBuf) -> Arc<tokio::sync::Mutex<()>> {
        let mut turns = self.0.turns.lock();
        if turns.len() == turns.capacity() {
            turns.retain(|_, turn| turn.strong_count() > 0);
        }
        let turn = turns.get(&identity).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(identity, Arc::downgrade(&turn));
        turn
    }

    pub(crate) fn threads_of(&self, device: u64) -> Arc<DiskThreads> {
        self.0.disks.lock().entry(device).or_insert_with(DiskThreads::new).clone()
    }

    /// Waits until another decoder may run.
    pub async fn acquire(&self, user: &PoolUser) -> Permit<'_> {
        self.0.pool.acquire(user).await
    }

    pub(crate) async fn stopping(&self) {
        self.0.stopping.subscribe().wait_for(|&stopping| stopping).await.expect("the sender is in `self`");
    }
}
