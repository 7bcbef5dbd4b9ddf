//! Chooses where the filters run, and trusts a card only once it has agreed with the CPU.

use std::sync::Arc;

use anyhow::{Error, Result, bail};
use ozyd_config::BackendChoice;
use ozyd_cuda::{CudaBackend, Gpu};
use ozyd_datasheet::{Rig, SHORT_CHECK};
use ozyd_dsp::Latency;
use ozyd_pipeline::Hardware;

pub fn choose_hardware(choice: BackendChoice, ordinal: u32, latency: Latency) -> Result<Hardware> {
    Hardware::choose(choice, Arc::new(move || open_trusted(ordinal, latency)), ordinal)
}

fn open_trusted(ordinal: u32, latency: Latency) -> Result<Arc<Gpu>> {
    let gpu = Gpu::open(ordinal)?;
    let open = |geometry: &_, ring: &_| CudaBackend::open(&gpu, geometry, ring);
    let findings = SHORT_CHECK(&Rig::new(&open, latency)).map_err(Error::from_boxed)?;
    if let Some(finding) = findings.iter().find(|finding| !finding.holds()) {
        bail!("it gives wrong answers, and `ozyd selftest` shows more: {finding}");
    }
    Ok(gpu)
}
