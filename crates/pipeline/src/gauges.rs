//! How a pipeline is doing, for any thread to read.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ozyd_diagnostics::{Heartbeat, STALLED_AFTER};
use ozyd_engine::Backend;
use ozyd_ring::Ring;
use ozyd_sources::{Report, Status};
use parking_lot::Mutex;
use prometheus_client::metrics::histogram::Histogram;

/// Blocks that may wait for the dispatch thread.
pub(crate) const BATCHES: usize = 4;
const MEASURE_EVERY: Duration = Duration::from_millis(100);
const MEAN_SECONDS: f64 = 1.0;
/// A stuck thread may have the ring locked, and whoever watches must not get stuck too.
const RING_PATIENCE: Duration = Duration::from_millis(20);
/// The histogram's buckets. A block brings about 20 ms of signal.
const BLOCK_SECONDS: [f64; 12] = [50e-6, 100e-6, 200e-6, 500e-6, 1e-3, 2e-3, 5e-3, 10e-3, 20e-3, 50e-3, 0.1, 1.0];

/// The part of the last second or so that each thread did not spend waiting for input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub engine: f64,
    pub dispatch: f64,
}

pub struct Gauges {
    pub engine: Arc<ThreadGauge>,
    pub dispatch: Arc<ThreadGauge>,
    ring: Arc<Ring>,
    block_time: Duration,
    /// Its name, and whether it is a GPU.
    backend: Mutex<(String, bool)>,
    /// The index of the next sample that the engine will take.
    position: AtomicU64,
    waiting_blocks: AtomicUsize,
    source: OnceLock<Status>,
}

pub struct ThreadGauge {
    pub block_seconds: Histogram,
    heartbeat: Heartbeat,
    busy: Mutex<f64>,
}

impl Gauges {
    pub(crate) fn new(ring: Arc<Ring>, block_time: Duration, backend: &dyn Backend) -> Self {
        let [engine, dispatch] = [(); 2].map(|()| {
            let (heartbeat, busy) = Default::default();
            Arc::new(ThreadGauge { block_seconds: Histogram::new(BLOCK_SECONDS), heartbeat, busy })
        });
        let (backend, (position, waiting_blocks, source)) =
            (Mutex::new((backend.name(), backend.is_gpu())), Default::default());
        Self { engine, dispatch, ring, block_time, backend, position, waiting_blocks, source }
    }

    pub(crate) fn watch(&self, source: Status) {
        self.source.get_or_init(|| source);
    }

    pub(crate) fn set_backend(&self, backend: &dyn Backend) {
        *self.backend.lock() = (backend.name(), backend.is_gpu());
    }

    pub(crate) fn set_position(&self, index: u64) {
        self.position.store(index, Ordering::Relaxed);
    }

    pub(crate) fn set_waiting_blocks(&self, blocks: usize) {
        self.waiting_blocks.store(blocks, Ordering::Relaxed);
    }

    /// The hardware that the engine runs on now.
    pub fn backend(&self) -> String {
        self.backend.lock().0.clone()
    }

    pub fn is_on_gpu(&self) -> bool {
        self.backend.lock().1
    }

    pub fn load(&self) -> Load {
        Load { engine: *self.engine.busy.lock(), dispatch: *self.dispatch.busy.lock() }
    }

    /// Input that the engine has yet to take.
    pub fn lag(&self) -> Duration {
        let newest = self.ring.totals_within(RING_PATIENCE).map_or(0, |totals| totals.samples);
        let behind = newest.saturating_sub(self.position.load(Ordering::Relaxed));
        Duration::from_secs_f64(behind as f64 / self.ring.rate().as_f64())
    }

    /// How much later than usual the streams are. The block that is still being filled does not count.
    pub fn delay(&self) -> Duration {
        self.lag().saturating_sub(self.block_time) + self.block_time * self.waiting_blocks() as u32
    }

    /// Those between the engine and the dispatch thread, when the engine last sent one.
    pub fn waiting_blocks(&self) -> usize {
        self.waiting_blocks.load(Ordering::Relaxed)
    }

    /// Whether the dispatch thread has no room for another block.
    pub fn is_engine_held_up(&self) -> bool {
        self.waiting_blocks() >= BATCHES
    }

    /// Whether the engine and the dispatch thread are stuck. An engine that waits behind the other is not to blame.
    pub fn stalled(&self) -> [bool; 2] {
        let [engine, dispatch] =
            [&self.engine, &self.dispatch].map(|thread| thread.heartbeat.silence() > STALLED_AFTER);
        [engine && !(dispatch && self.is_engine_held_up()), dispatch]
    }

    /// `None` until the source has started.
    pub fn source_status(&self) -> Option<&Status> {
        self.source.get()
    }

    pub fn source(&self) -> Report {
        self.source.get().map(Status::report).unwrap_or_default()
    }
}

/// A thread's own end of its gauge. Once that is dropped, nothing more is expected of the thread.
pub(crate) struct ThreadMeter {
    gauge: Arc<ThreadGauge>,
    measured_at: Instant,
    waited: Duration,
}

impl ThreadMeter {
    pub fn new(gauge: &Arc<ThreadGauge>) -> Self {
        Self { gauge: gauge.clone(), measured_at: Instant::now(), waited: Duration::ZERO }
    }

    /// `waited` is all the time that the thread has spent waiting for input so far.
    pub fn beat(&mut self, waited: Duration) {
        self.gauge.heartbeat.beat();
        let elapsed = self.measured_at.elapsed();
        if elapsed >= MEASURE_EVERY {
            let busy = 1.0 - (waited - self.waited).div_duration_f64(elapsed).min(1.0);
            (self.measured_at, self.waited) = (self.measured_at + elapsed, waited);
            let mut mean = self.gauge.busy.lock();
            *mean += (busy - *mean) * elapsed.as_secs_f64() / (elapsed.as_secs_f64() + MEAN_SECONDS);
        }
    }

    pub fn time_block(&self, started: Instant) {
        self.gauge.block_seconds.observe(started.elapsed().as_secs_f64());
    }
}

impl Drop for ThreadMeter {
    fn drop(&mut self) {
        self.gauge.heartbeat.rest();
        *self.gauge.busy.lock() = 0.0;
    }
}
