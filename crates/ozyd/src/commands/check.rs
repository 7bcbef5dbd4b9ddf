//! `ozyd check`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanBytes;
use ozyd_config::{BackendChoice, Chain, Output, Source, Spectrum};
use ozyd_dsp::{ChainSpec, SpectrumSpec};
use ozyd_ring::Ring;

use crate::pipeline::ring_samples;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file of sources, chains and spectra
    config: PathBuf,
}

pub fn run(arguments: &Arguments, backend: Option<BackendChoice>) -> Result<()> {
    let config = super::load(&arguments.config, backend)?;
    let out = &mut io::BufWriter::new(io::stdout().lock());
    writeln!(out, "backend {}", config.backend)?;
    for source in &config.sources {
        print_source(out, source)?;
        source.chains.iter().try_for_each(|chain| print_chain(out, source, chain))?;
        source.spectra.iter().try_for_each(|spectrum| print_spectrum(out, source, spectrum))?;
    }
    writeln!(out, "\nThe configuration is valid.")?;
    Ok(out.flush()?)
}

fn line(out: &mut impl Write, label: &str, text: impl std::fmt::Display) -> io::Result<()> {
    writeln!(out, "  {label:<13} {text}")
}

fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1e3)
}

fn print_source(out: &mut impl Write, source: &Source) -> io::Result<()> {
    let (input, geometry) = (&source.input, source.geometry());
    writeln!(out, "\nsource.{}", source.name)?;
    line(out, "sample_rate", input.rate)?;
    input.values.iter().try_for_each(|(key, value)| line(out, key, value))?;
    for (number, &center) in (1..).zip(&input.centers) {
        let [low, high] = geometry.coverage().map(|end| center + end);
        line(out, &format!("rx{number}"), format_args!("center {center}, covers {low} to {high}"))?;
    }
    let block = milliseconds(geometry.block_time());
    line(out, "block", format_args!("{block}: {} samples into an FFT of {}", geometry.hop, geometry.size))?;
    line(out, "ring", HumanBytes(Ring::bytes_for(&input.layout, ring_samples(geometry))))
}

fn print_chain(out: &mut impl Write, source: &Source, chain: &Chain) -> io::Result<()> {
    let (stream, ChainSpec { receiver, passband: [low, high], transition, stopband_db, .. }) =
        (&chain.stream, chain.plan.spec);
    writeln!(out, "\n{stream} (stream {})", stream.id)?;
    line(out, "frequency", format_args!("{} on {} rx{}", stream.frequency, source.name, receiver + 1))?;
    line(out, "mode", format_args!("iq at {}", stream.rate))?;
    line(out, "filter", format_args!("flat from {low} to {high}, {stopband_db} dB down {transition} beyond"))?;
    if let Some(gain_db) = chain.gain_db {
        line(out, "gain", format_args!("{gain_db} dB"))?;
    }
    let [block, filter] = [source.geometry().block_time(), chain.plan.delay()].map(milliseconds);
    line(out, "delay", format_args!("{block} block + {filter} filter"))?;
    print_outputs(out, &chain.outputs)
}

fn print_spectrum(out: &mut impl Write, source: &Source, spectrum: &Spectrum) -> io::Result<()> {
    let (stream, SpectrumSpec { receiver, bins, interval }) = (&spectrum.stream, spectrum.plan.spec);
    writeln!(out, "\n{stream} (stream {})", stream.id)?;
    let (low, high) = (stream.frequency, stream.frequency + stream.rate);
    line(out, "span", format_args!("{low} to {high} on {} rx{}", source.name, receiver + 1))?;
    line(out, "rows", format_args!("{bins} bins of {}, every {interval:?}", stream.rate / bins as i64))?;
    print_outputs(out, &spectrum.outputs)
}

fn print_outputs(out: &mut impl Write, outputs: &[Output]) -> io::Result<()> {
    if outputs.is_empty() {
        return line(out, "output", "none");
    }
    outputs.iter().try_for_each(|output| line(out, "output", output))
}
