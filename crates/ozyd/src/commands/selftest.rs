//! `ozyd selftest`.

use std::io::{self, Write};

use anyhow::{Context, Error, Result, ensure};
use ozyd_config::BackendChoice;
use ozyd_datasheet::{CHECKS, Rig};
use ozyd_dsp::Latency;
use ozyd_pipeline::Hardware;

#[derive(clap::Args)]
pub struct Arguments {
    /// Which card
    #[arg(long, default_value_t = 0)]
    gpu: u32,
}

pub fn run(arguments: &Arguments, backend: Option<BackendChoice>) -> Result<()> {
    let hardware = match backend {
        Some(BackendChoice::Cpu) => Hardware::choose(BackendChoice::Cpu, 0, Latency::Normal)?,
        _ => Hardware::on_gpu(arguments.gpu).context("there is no GPU to test (`--backend cpu` tests the CPU)")?,
    };
    let card = hardware.gpu.as_ref().map(|gpu| &gpu.card);
    let (out, mut checked, mut failed) = (&mut io::stdout().lock(), 0, 0);
    for (latency, name) in [(Latency::Normal, "normal"), (Latency::Lowest, "lowest")] {
        writeln!(out, "{}, latency = \"{name}\"", card.map_or("CPU", |card| &card.name))?;
        if let (Latency::Lowest, Some(Err(reason))) = (latency, card.map(|card| card.allows_resident_kernel())) {
            writeln!(out, "  not tested: {reason}\n")?;
            continue;
        }
        for check in CHECKS {
            let open = |geometry: &_, ring: &_| hardware.backend(geometry, ring);
            for finding in check(&Rig::new(&open, latency)).map_err(Error::from_boxed)? {
                writeln!(out, "  {finding}")?;
                checked += 1;
                failed += usize::from(!finding.holds());
            }
        }
        writeln!(out)?;
    }
    ensure!(failed == 0, "{failed} of {checked} measurements are beyond their limits");
    Ok(writeln!(out, "All {checked} measurements are within their limits.")?)
}
