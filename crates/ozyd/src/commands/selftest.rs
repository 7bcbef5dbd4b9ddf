//! `ozyd selftest`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::{Context, Error, Result, ensure};
use clap::builder::PossibleValuesParser;
use ozyd_config::BackendChoice;
use ozyd_datasheet::{CHECKS, Rig};
use ozyd_dsp::Latency;
use ozyd_pipeline::Hardware;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to check; left out, everything
    #[arg(value_parser = PossibleValuesParser::new(CHECKS.iter().map(|&(group, _)| group).collect::<BTreeSet<_>>()))]
    groups: Vec<String>,
    /// Which card
    #[arg(long, default_value_t = 0)]
    gpu: u32,
}

pub fn run(arguments: &Arguments, backend: Option<BackendChoice>) -> Result<()> {
    let hardware = match backend {
        Some(BackendChoice::Cpu) => Hardware::unchecked(BackendChoice::Cpu, 0)?,
        _ => Hardware::unchecked(BackendChoice::Cuda, arguments.gpu)
            .context("there is no GPU to test (`--backend cpu` tests the CPU)")?,
    };
    let is_wanted = |group: &str| arguments.groups.is_empty() || arguments.groups.iter().any(|wanted| wanted == group);
    let card = hardware.gpu().map(|gpu| gpu.card.clone());
    let card = card.as_ref();
    let (out, mut checked, mut failed) = (&mut io::stdout().lock(), 0, 0);
    for (latency, name) in [(Latency::Normal, "normal"), (Latency::Lowest, "lowest")] {
        writeln!(out, "{}, latency = \"{name}\"", card.map_or("CPU", |card| &card.name))?;
        if let (Latency::Lowest, Some(Err(reason))) = (latency, card.map(|card| card.allows_resident_kernel())) {
            writeln!(out, "  not tested: {reason}\n")?;
            continue;
        }
        for (_, check) in CHECKS.iter().filter(|(group, _)| is_wanted(group)) {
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
