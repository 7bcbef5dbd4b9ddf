//! Chooses where the filters run.

use std::sync::Arc;

use anyhow::{Context, Error, Result, bail};
use ozyd_config::BackendChoice;
use ozyd_cuda::{CudaBackend, Gpu};
use ozyd_datasheet::{Rig, SHORT_CHECK, open_cpu};
use ozyd_dsp::{Geometry, Latency};
use ozyd_engine::{Backend, EngineError};
use ozyd_ring::Ring;
use tracing::{info, warn};

#[derive(Clone)]
pub struct Hardware {
    pub gpu: Option<Arc<Gpu>>,
    /// Whether the CPU may stand in for a GPU that fails.
    may_fall_back: bool,
}

impl Hardware {
    /// A card is trusted only once it has agreed with the CPU.
    pub fn choose(choice: BackendChoice, ordinal: u32, latency: Latency) -> Result<Self> {
        let trusted = || {
            let hardware = Self::on_gpu(ordinal)?;
            let open = |geometry: &_, ring: &_| hardware.backend(geometry, ring);
            let findings = SHORT_CHECK(&Rig::new(&open, latency)).map_err(Error::from_boxed)?;
            if let Some(finding) = findings.iter().find(|finding| !finding.holds()) {
                bail!("it gives wrong answers, and `ozyd selftest` shows more: {finding}");
            }
            Ok(hardware.gpu)
        };
        let gpu = match choice {
            BackendChoice::Cpu => None,
            BackendChoice::Cuda => trusted().with_context(|| format!("cannot use GPU {ordinal}"))?,
            BackendChoice::Auto => trusted().inspect_err(|reason| info!("using the CPU: {reason:#}")).unwrap_or(None),
        };
        Ok(Self { gpu, may_fall_back: choice == BackendChoice::Auto })
    }

    /// That card, untested, and nothing else.
    pub fn on_gpu(ordinal: u32) -> Result<Self> {
        Ok(Self { gpu: Some(Gpu::open(ordinal)?), may_fall_back: false })
    }

    pub fn backend(&self, geometry: &Geometry, ring: &Arc<Ring>) -> Result<Box<dyn Backend>, EngineError> {
        match self.gpu.as_ref().map(|gpu| CudaBackend::open(gpu, geometry, ring)) {
            Some(Err(reason)) if self.may_fall_back => warn!("using the CPU: {reason}"),
            Some(opened) => return opened,
            None => {}
        }
        open_cpu(geometry, ring)
    }
}
