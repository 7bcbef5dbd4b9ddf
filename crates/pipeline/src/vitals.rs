//! Whether a pipeline's threads get on, and how long its blocks take.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use ozyd_outputs::{Heartbeat, STALLED_AFTER};
use prometheus_client::metrics::histogram::Histogram;

use crate::BATCHES;

/// A block brings about 20 ms of signal.
const BLOCK_SECONDS: [f64; 12] = [50e-6, 100e-6, 200e-6, 500e-6, 1e-3, 2e-3, 5e-3, 10e-3, 20e-3, 50e-3, 0.1, 1.0];

pub struct Vitals {
    pub engine: Stage,
    pub dispatch: Stage,
    waiting_blocks: AtomicUsize,
}

/// One thread.
pub struct Stage {
    heartbeat: Heartbeat,
    pub block_seconds: Histogram,
}

/// A thread's own end. Once that is dropped, nothing more is expected of it.
pub(crate) struct Pulse {
    vitals: Arc<Vitals>,
    stage: fn(&Vitals) -> &Stage,
}

impl Default for Vitals {
    fn default() -> Self {
        let stage = || Stage { heartbeat: Heartbeat::default(), block_seconds: Histogram::new(BLOCK_SECONDS) };
        Self { engine: stage(), dispatch: stage(), waiting_blocks: AtomicUsize::default() }
    }
}

impl Vitals {
    /// Whether the engine and the dispatch thread are stuck. An engine that waits behind the other is not to blame.
    pub fn stalled(&self) -> [bool; 2] {
        let [engine, dispatch] = [&self.engine, &self.dispatch].map(|stage| stage.heartbeat.silence() > STALLED_AFTER);
        [engine && !(dispatch && self.is_engine_held_up()), dispatch]
    }

    /// The dispatch thread has no room for another block.
    pub fn is_engine_held_up(&self) -> bool {
        self.waiting_blocks() >= BATCHES
    }

    /// Between the engine and the dispatch thread, when the engine last sent one.
    pub fn waiting_blocks(&self) -> usize {
        self.waiting_blocks.load(Ordering::Relaxed)
    }
}

impl Pulse {
    pub fn of_engine(vitals: &Arc<Vitals>) -> Self {
        Self { vitals: vitals.clone(), stage: |vitals| &vitals.engine }
    }

    pub fn of_dispatch(vitals: &Arc<Vitals>) -> Self {
        Self { vitals: vitals.clone(), stage: |vitals| &vitals.dispatch }
    }

    pub fn beat(&self) {
        (self.stage)(&self.vitals).heartbeat.beat();
    }

    pub fn time_block(&self, started: Instant) {
        (self.stage)(&self.vitals).block_seconds.observe(started.elapsed().as_secs_f64());
    }

    pub fn count_waiting(&self, blocks: usize) {
        self.vitals.waiting_blocks.store(blocks, Ordering::Relaxed);
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        (self.stage)(&self.vitals).heartbeat.rest();
    }
}
