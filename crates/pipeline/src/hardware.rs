//! Chooses where the filters run.

use std::sync::Arc;

use anyhow::{Context, Error, Result, bail};
use ozyd_config::BackendChoice;
use ozyd_cuda::{CudaBackend, Gpu};
use ozyd_datasheet::{Rig, SHORT_CHECK, open_cpu};
use ozyd_dsp::{Geometry, Latency};
use ozyd_engine::{Backend, EngineError};
use ozyd_ring::Ring;
use parking_lot::Mutex;
use tracing::{info, warn};

#[derive(Clone)]
pub struct Hardware {
    /// Emptied when the card fails: the driver gives a fresh context only once nothing holds the old one.
    gpu: Arc<Mutex<Option<Arc<Gpu>>>>,
    has_had_gpu: bool,
    choice: BackendChoice,
    ordinal: u32,
}

impl Hardware {
    pub fn choose(choice: BackendChoice, ordinal: u32, latency: Latency) -> Result<Self> {
        let open = || open_trusted(ordinal, latency);
        let gpu = match choice {
            BackendChoice::Cpu => None,
            BackendChoice::Cuda => Some(open().with_context(|| format!("cannot use GPU {ordinal}"))?),
            BackendChoice::Auto => open().inspect_err(|reason| info!("using the CPU: {reason:#}")).ok(),
        };
        Ok(Self::new(gpu, choice, ordinal))
    }

    /// That card, untested, and nothing else.
    pub fn on_gpu(ordinal: u32) -> Result<Self> {
        Ok(Self::new(Some(Gpu::open(ordinal)?), BackendChoice::Cuda, ordinal))
    }

    fn new(gpu: Option<Arc<Gpu>>, choice: BackendChoice, ordinal: u32) -> Self {
        Self { has_had_gpu: gpu.is_some(), gpu: Arc::new(Mutex::new(gpu)), choice, ordinal }
    }

    pub fn gpu(&self) -> Option<Arc<Gpu>> {
        self.gpu.lock().clone()
    }

    pub fn backend(&self, geometry: &Geometry, ring: &Arc<Ring>) -> Result<Box<dyn Backend>, EngineError> {
        match self.gpu().map(|gpu| CudaBackend::open(&gpu, geometry, ring)) {
            Some(Err(reason)) if self.may_fall_back() => warn!("using the CPU: {reason}"),
            Some(opened) => return opened,
            None => {}
        }
        open_cpu(geometry, ring)
    }

    /// Whether the CPU may stand in for a GPU that fails.
    pub(crate) fn may_fall_back(&self) -> bool {
        self.choice == BackendChoice::Auto
    }

    pub fn has_had_gpu(&self) -> bool {
        self.has_had_gpu
    }

    pub(crate) fn forget_gpu(&self) {
        let failed = self.gpu.lock().take();
        drop(failed);
    }

    /// A back end on the card, which is opened anew if it was forgotten.
    pub(crate) fn reopen(&self, geometry: &Geometry, ring: &Arc<Ring>) -> Result<Box<dyn Backend>> {
        let gpu = self.gpu().map_or_else(|| open_trusted(self.ordinal, geometry.latency), Ok)?;
        let shared = self.gpu.lock().get_or_insert(gpu).clone();
        Ok(CudaBackend::open(&shared, geometry, ring)?)
    }
}

/// A card is trusted only once it has agreed with the CPU.
fn open_trusted(ordinal: u32, latency: Latency) -> Result<Arc<Gpu>> {
    let gpu = Gpu::open(ordinal)?;
    let open = |geometry: &_, ring: &_| CudaBackend::open(&gpu, geometry, ring);
    let findings = SHORT_CHECK(&Rig::new(&open, latency)).map_err(Error::from_boxed)?;
    if let Some(finding) = findings.iter().find(|finding| !finding.holds()) {
        bail!("it gives wrong answers, and `ozyd selftest` shows more: {finding}");
    }
    Ok(gpu)
}
