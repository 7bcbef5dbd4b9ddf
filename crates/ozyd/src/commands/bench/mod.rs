//! `ozyd bench`.

mod clients;
mod daemon;
mod jobs;
mod verify;

use std::io::{self, Write};

use anyhow::{Error, Result};
use clap::builder::PossibleValuesParser;
use ozyd_bench::{Figure, SECTIONS};
use ozyd_config::BackendChoice;
use ozyd_dsp::Latency;
use ozyd_runtime::choose_hardware;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to measure; left out, everything. `--backend` keeps to the CPU or the GPU
    #[arg(value_parser = PossibleValuesParser::new(SECTIONS.iter().map(|section| section.name).chain([daemon::SECTION])))]
    sections: Vec<String>,
    /// Print one JSON array in place of the table
    #[arg(long)]
    json: bool,
    /// Which card
    #[arg(long, default_value_t = 0)]
    gpu: u32,
    #[command(flatten)]
    daemon: daemon::Options,
}

pub fn run(arguments: &Arguments, backend: Option<BackendChoice>) -> Result<()> {
    let hardware = choose_hardware(backend.unwrap_or_default(), arguments.gpu, Latency::Normal)?;
    let machine = ozyd_bench::Machine { cpu: backend != Some(BackendChoice::Cuda), gpu: hardware.gpu() };
    let mut all: Vec<Figure> = Vec::new();
    let is_wanted =
        |name: &str| arguments.sections.is_empty() || arguments.sections.iter().any(|wanted| wanted == name);
    let mut report = |title: &str, figures: Vec<Figure>| {
        let printed = if arguments.json { Ok(()) } else { print_table(&mut io::stdout().lock(), title, &figures) };
        all.extend(figures);
        printed
    };
    if is_wanted(daemon::SECTION) {
        let has_gpu = machine.gpu.is_some();
        for job in jobs::ALL.iter().filter(|job| if job.is_for_gpu { has_gpu } else { machine.cpu }) {
            report("The whole daemon", Vec::from_iter(daemon::measure(job, &arguments.daemon, arguments.gpu)?))?;
        }
    }
    for section in SECTIONS.iter().filter(|section| is_wanted(section.name)) {
        report(section.title, section.measure(&machine).map_err(Error::from_boxed)?)?;
    }
    if arguments.json {
        writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&all)?)?;
    }
    Ok(())
}

fn print_table(out: &mut impl Write, title: &str, figures: &[Figure]) -> io::Result<()> {
    for on_one in figures.chunk_by(|a, b| a.hardware == b.hardware) {
        writeln!(out, "{title}: {}", on_one[0].hardware)?;
        for Figure { case, values, note, .. } in on_one {
            let cells = values.iter().map(|value| {
                let places = (2.0 - value.value.abs().log10().floor()).clamp(0.0, 5.0) as usize;
                format!("{:>8.places$} {}", value.value, value.unit)
            });
            writeln!(out, "{}", format!("  {case:<22}{}  {note}", cells.collect::<String>()).trim_end())?;
        }
        writeln!(out)?;
    }
    Ok(())
}
