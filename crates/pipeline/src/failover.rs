//! Moves a live source from a GPU that has failed to the CPU, and back when asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ozyd_dsp::Geometry;
use ozyd_engine::{Backend, CpuBackend, EngineError};
use ozyd_ring::Ring;
use tracing::{error, info, warn};

use crate::Hardware;

pub(crate) struct Failover {
    source: String,
    hardware: Hardware,
    geometry: Geometry,
    ring: Arc<Ring>,
    /// It is on the CPU in place of a GPU, and no attempt to go back is under way.
    is_standing_in: AtomicBool,
}

impl Failover {
    pub fn new(source: &str, hardware: &Hardware, geometry: Geometry, ring: Arc<Ring>, is_on_gpu: bool) -> Arc<Self> {
        let is_standing_in = AtomicBool::new(hardware.has_had_gpu() && !is_on_gpu);
        Arc::new(Self { source: source.into(), hardware: hardware.clone(), geometry, ring, is_standing_in })
    }

    pub fn stand_in(&self, failure: &EngineError) -> Box<dyn Backend> {
        error!("source.{}: {failure}; the CPU takes over until a reload", self.source);
        self.is_standing_in.store(true, Ordering::Relaxed);
        Box::new(CpuBackend::new(self.geometry))
    }

    /// Letting go of a GPU that hangs may never end, so it has a thread of its own.
    pub fn retire(&self, failed: Box<dyn Backend>) -> std::io::Result<()> {
        let hardware = self.hardware.clone();
        let retire = move || {
            hardware.forget_gpu();
            drop(failed);
        };
        thread::Builder::new().name("retire".into()).spawn(retire).map(drop)
    }

    /// Opens and checks the card on a thread of its own, and then passes it to `on_ready`.
    pub fn try_gpu_again(self: &Arc<Self>, on_ready: impl FnOnce(Box<dyn Backend>) + Send + 'static) {
        if !self.is_standing_in.swap(false, Ordering::Relaxed) {
            return;
        }
        let this = self.clone();
        let attempt = move || match this.hardware.reopen(&this.geometry, &this.ring) {
            Ok(backend) => {
                info!("source.{}: back on {}", this.source, backend.name());
                on_ready(backend);
            }
            Err(reason) => this.stay(&reason),
        };
        if let Err(reason) = thread::Builder::new().name("reopen".into()).spawn(attempt) {
            self.stay(&reason.into());
        }
    }

    fn stay(&self, reason: &anyhow::Error) {
        warn!("source.{}: staying on the CPU, though a restart may get the GPU back: {reason:#}", self.source);
        self.is_standing_in.store(true, Ordering::Relaxed);
    }
}
