//! Chooses where a source's filters run.

use anyhow::{Result, bail};
use ozyd_config::BackendChoice;
use ozyd_dsp::Geometry;
use ozyd_engine::{Backend, CpuBackend};

pub fn open(choice: BackendChoice, gpu: u32, geometry: &Geometry) -> Result<Box<dyn Backend>> {
    match choice {
        BackendChoice::Auto | BackendChoice::Cpu => Ok(Box::new(CpuBackend::new(*geometry))),
        BackendChoice::Cuda => bail!("cannot use GPU {gpu}: this build has no CUDA back end"),
    }
}
