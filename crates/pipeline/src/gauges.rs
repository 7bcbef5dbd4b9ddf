//! How a pipeline is doing, for any thread to read.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ozyd_engine::Engine;
use ozyd_ring::Ring;
use ozyd_sources::{Report, Status};
use parking_lot::Mutex;

use crate::Vitals;

const MEASURE_EVERY: Duration = Duration::from_millis(100);
const MEAN_SECONDS: f64 = 1.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    /// The part of the last second or so that the engine did not spend waiting for input.
    pub busy: f64,
    /// Input that the engine has yet to take.
    pub lag: Duration,
}

pub struct Gauges {
    backend: Mutex<String>,
    pub vitals: Arc<Vitals>,
    load: Mutex<Load>,
    source: OnceLock<Status>,
}

impl Gauges {
    pub(crate) fn new(backend: String) -> Self {
        Self { backend: Mutex::new(backend), vitals: Arc::default(), load: Mutex::default(), source: OnceLock::new() }
    }

    pub(crate) fn watch(&self, source: Status) {
        self.source.get_or_init(|| source);
    }

    /// The hardware that the engine runs on now.
    pub fn backend(&self) -> String {
        self.backend.lock().clone()
    }

    pub(crate) fn set_backend(&self, name: String) {
        *self.backend.lock() = name;
    }

    pub fn is_on_gpu(&self) -> bool {
        *self.backend.lock() != ozyd_engine::cpu_name()
    }

    pub fn load(&self) -> Load {
        *self.load.lock()
    }

    /// `None` until the source has started.
    pub fn source_status(&self) -> Option<&Status> {
        self.source.get()
    }

    pub fn source(&self) -> Report {
        self.source.get().map(Status::report).unwrap_or_default()
    }
}

/// The engine thread's end.
pub(crate) struct LoadMeter {
    pub gauges: Arc<Gauges>,
    ring: Arc<Ring>,
    measured_at: Instant,
    waited: Duration,
}

impl LoadMeter {
    pub fn new(gauges: Arc<Gauges>, ring: Arc<Ring>) -> Self {
        Self { gauges, ring, measured_at: Instant::now(), waited: Duration::ZERO }
    }

    pub fn measure(&mut self, engine: &Engine) {
        let elapsed = self.measured_at.elapsed();
        if elapsed < MEASURE_EVERY {
            return;
        }
        let busy = 1.0 - (engine.waited() - self.waited).div_duration_f64(elapsed).min(1.0);
        (self.measured_at, self.waited) = (self.measured_at + elapsed, engine.waited());
        let lag = self.lag(engine);
        let mut load = self.gauges.load.lock();
        load.busy += (busy - load.busy) * elapsed.as_secs_f64() / (elapsed.as_secs_f64() + MEAN_SECONDS);
        load.lag = lag;
    }

    /// Input that the engine has yet to take.
    pub fn lag(&self, engine: &Engine) -> Duration {
        let behind = self.ring.totals().samples.saturating_sub(engine.position());
        Duration::from_secs_f64(behind as f64 / self.ring.rate().as_f64())
    }
}
