//! Where the filters run.

use std::sync::Arc;

use anyhow::{Context, Result};
use ozyd_config::BackendChoice;
use ozyd_cuda::{CudaBackend, Gpu};
use ozyd_dsp::Geometry;
use ozyd_engine::{Backend, CpuBackend, EngineError};
use ozyd_ring::Ring;
use parking_lot::Mutex;
use tracing::{info, warn};

/// Opens the card, at the start and again after it has failed.
type OpenGpu = Arc<dyn Fn() -> Result<Arc<Gpu>> + Send + Sync>;

#[derive(Clone)]
pub struct Hardware {
    /// Emptied when the card fails: the driver gives a fresh context only once nothing holds the old one.
    gpu: Arc<Mutex<Option<Arc<Gpu>>>>,
    has_had_gpu: bool,
    choice: BackendChoice,
    open: OpenGpu,
}

impl Hardware {
    pub fn choose(choice: BackendChoice, open: OpenGpu, ordinal: u32) -> Result<Self> {
        let gpu = match choice {
            BackendChoice::Cpu => None,
            BackendChoice::Cuda => Some(open().with_context(|| format!("cannot use GPU {ordinal}"))?),
            BackendChoice::Auto => open().inspect_err(|reason| info!("using the CPU: {reason:#}")).ok(),
        };
        Ok(Self { has_had_gpu: gpu.is_some(), gpu: Arc::new(Mutex::new(gpu)), choice, open })
    }

    /// For measuring a card: it is not checked before it is used.
    pub fn unchecked(choice: BackendChoice, ordinal: u32) -> Result<Self> {
        Self::choose(choice, Arc::new(move || Ok(Gpu::open(ordinal)?)), ordinal)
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
        Ok(Box::new(CpuBackend::new(*geometry)))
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
        let gpu = self.gpu().map_or_else(|| (self.open)(), Ok)?;
        let shared = self.gpu.lock().get_or_insert(gpu).clone();
        Ok(CudaBackend::open(&shared, geometry, ring)?)
    }
}
