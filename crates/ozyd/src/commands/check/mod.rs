//! `ozyd check`.

mod archive;
mod exposure;
mod measure;
mod recording;
mod skimmer;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use indicatif::{DecimalBytes, HumanBytes};
use ozyd_audio::Mode;
use ozyd_bench::Workload;
use ozyd_config::{
    BackendChoice, BandscopeConfig, ChainConfig, OutputConfig, Receiver, ServerConfig, SourceConfig, SpectrumConfig,
};
use ozyd_dsp::{ChainSpec, SpectrumSpec};
use ozyd_outputs::StreamInfo;
use ozyd_pipeline::ring_samples;
use ozyd_ring::Ring;
use ozyd_runtime::ReceiverId;

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file of sources, chains and spectra
    config: PathBuf,
    /// Also run its chains, spectra and outputs on noise for eight seconds, and report the load on this machine
    #[arg(long)]
    measure: bool,
}

pub fn run(arguments: &Arguments, backend: Option<BackendChoice>) -> Result<()> {
    let config = super::load(&arguments.config, backend)?;
    let out = &mut io::BufWriter::new(io::stdout().lock());
    writeln!(out, "backend {}", config.backend)?;
    for source in &config.sources {
        print_source(out, source)?;
        for (number, detail) in archive::details(source).iter().enumerate() {
            line(out, if number == 0 { "archive" } else { "" }, detail)?;
        }
        for settings in &source.recordings {
            line(out, "output", OutputConfig::File(settings.clone()))?;
            recording::raw_details(source, settings).iter().try_for_each(|detail| line(out, "", detail))?;
        }
        source
            .chains
            .iter()
            .filter(|chain| !chain.is_skimmed())
            .try_for_each(|chain| print_chain(out, source, chain))?;
        source.spectra.iter().try_for_each(|spectrum| print_spectrum(out, source, spectrum))?;
        source.bandscopes.iter().try_for_each(|spectrum| print_bandscope(out, source, spectrum))?;
    }
    for one in &config.skimming.skimmers {
        writeln!(out, "\nskimmer.{}", one.name)?;
        skimmer::details(&config.skimming, one).iter().try_for_each(|(label, text)| line(out, label, text))?;
    }
    config.servers.iter().try_for_each(|server| print_server(out, server))?;
    config.sources.iter().try_for_each(|source| print_demand(out, source))?;
    exposure::notes(&config).iter().try_for_each(|note| writeln!(out, "\n{note}"))?;
    if arguments.measure {
        out.flush()?;
        print_measured(out, &measure::measure(config)?)?;
    }
    writeln!(out, "\nThe configuration is valid.")?;
    Ok(out.flush()?)
}

fn line(out: &mut impl Write, label: &str, text: impl std::fmt::Display) -> io::Result<()> {
    writeln!(out, "  {label:<13} {text}")
}

fn heading(out: &mut impl Write, stream: &StreamInfo) -> io::Result<()> {
    writeln!(out, "\n{stream} (stream {})", stream.id)
}

fn rows(out: &mut impl Write, stream: &StreamInfo, bins: i64, interval: Duration) -> io::Result<()> {
    line(out, "rows", format_args!("{bins} bins of {}, every {interval:?}", stream.rate / bins))
}

fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1e3)
}

fn print_source(out: &mut impl Write, source: &SourceConfig) -> io::Result<()> {
    let (input, geometry) = (&source.input, &source.geometry);
    writeln!(out, "\nsource.{}", source.name)?;
    line(out, "sample_rate", input.rate)?;
    input.values.iter().try_for_each(|(key, value)| line(out, key, value))?;
    for Receiver { name, center, program, .. } in &source.receivers {
        let [low, high] = geometry.coverage().map(|end| *center + end);
        let computed = program.as_ref().map(|program| format!(", computed in {} steps", program.instructions().len()));
        line(out, name, format_args!("center {center}, covers {low} to {high}{}", computed.unwrap_or_default()))?;
    }
    let block = milliseconds(geometry.block_time());
    line(out, "block", format_args!("{block}: {} samples into an FFT of {}", geometry.hop, geometry.size))?;
    let bytes = HumanBytes(Ring::bytes_for(&input.layout, ring_samples(geometry, source.history)));
    line(out, "history", format_args!("{:.1} s, in a ring of {bytes}", source.history.as_secs_f64()))
}

fn print_chain(out: &mut impl Write, source: &SourceConfig, chain: &ChainConfig) -> io::Result<()> {
    let (stream, stage, ChainSpec { receiver, transition, stopband_db, .. }) =
        (&chain.info, &chain.stage, chain.plan.spec);
    heading(out, stream)?;
    line(
        out,
        "frequency",
        format_args!("{} on {} {}", stream.frequency, source.name, source.receiver(ReceiverId(receiver)).name),
    )?;
    let from = (chain.plan.rate() != stream.rate).then(|| format!(", from I/Q at {}", chain.plan.rate()));
    line(out, "mode", format_args!("{} at {}{}", stage.mode, stream.rate, from.unwrap_or_default()))?;
    let [low, high] = stage.passband;
    line(out, "filter", format_args!("flat from {low} to {high}, {stopband_db} dB down {transition} beyond"))?;
    let optional = [
        ("pitch", (stage.mode == Mode::Cw).then(|| stage.pitch.to_string())),
        ("deemphasis", stage.deemphasis.map(|time| format!("{time:?}"))),
        ("gain", stage.gain.map(|gain| gain.to_string())),
        ("squelch", stage.squelch.map(|threshold| threshold.to_string())),
    ];
    optional.iter().try_for_each(|(key, value)| value.iter().try_for_each(|value| line(out, key, value)))?;
    let [block, filter] = [source.geometry.block_time(), chain.plan.delay()].map(milliseconds);
    let after = (!stage.delay().is_zero()).then(|| format!(" + {} after it", milliseconds(stage.delay())));
    line(out, "delay", format_args!("{block} block + {filter} filter{}", after.unwrap_or_default()))?;
    print_outputs(out, stream, &chain.outputs)
}

fn print_bandscope(out: &mut impl Write, source: &SourceConfig, spectrum: &BandscopeConfig) -> io::Result<()> {
    let BandscopeConfig { info: stream, bins, interval, outputs } = spectrum;
    heading(out, stream)?;
    line(out, "span", format_args!("0 Hz to {} on the bandscope of {}", stream.rate, source.name))?;
    rows(out, stream, (*bins).into(), *interval)?;
    print_outputs(out, stream, outputs)
}

fn print_spectrum(out: &mut impl Write, source: &SourceConfig, spectrum: &SpectrumConfig) -> io::Result<()> {
    let (stream, SpectrumSpec { receiver, bins, interval }) = (&spectrum.info, spectrum.plan.spec);
    heading(out, stream)?;
    let (low, high) = (stream.frequency, stream.frequency + stream.rate);
    line(
        out,
        "span",
        format_args!("{low} to {high} on {} {}", source.name, source.receiver(ReceiverId(receiver)).name),
    )?;
    rows(out, stream, bins as i64, interval)?;
    print_outputs(out, stream, &spectrum.outputs)
}

fn print_server(out: &mut impl Write, server: &ServerConfig) -> io::Result<()> {
    writeln!(out, "\nserver.{}", server.name)?;
    line(out, "listen", server.listen)?;
    let allow = server.allow.as_ref().map(|networks| Vec::from_iter(networks.iter().map(ToString::to_string)));
    line(out, "allow", allow.map_or("all who can reach it".into(), |networks| format!("[{}]", networks.join(", "))))?;
    line(
        out,
        "limits",
        format_args!(
            "{} clients; the sample rates of one client may add up to {}",
            server.limits.clients, server.limits.rate
        ),
    )
}

fn print_demand(out: &mut impl Write, source: &SourceConfig) -> io::Result<()> {
    let workload = Workload {
        geometry: source.geometry,
        programs: source.programs(),
        chains: source.chains.iter().map(|chain| chain.plan.clone()).collect(),
        spectra: source.spectra.iter().map(|spectrum| spectrum.plan.clone()).collect(),
    };
    let demand = workload.demand();
    let [upload, download] = [demand.upload, demand.download].map(|bytes| DecimalBytes(bytes as u64));
    writeln!(out, "\nsource.{} demands", source.name)?;
    line(out, "bus", format_args!("{upload}/s to a GPU, {download}/s back"))?;
    line(out, "memory", format_args!("{} in the back end, beside the ring", HumanBytes(demand.memory as u64)))?;
    line(out, "FFT work", format_args!("{:.2} million points a second", demand.points / 1e6))
}

fn print_measured(out: &mut impl Write, measured: &measure::Measured) -> io::Result<()> {
    for measure::MeasuredSource { name, backend, engine, dispatch } in &measured.sources {
        writeln!(out, "\nsource.{name} on noise")?;
        line(out, "engine", format_args!("{:.2}% busy on {backend}", 100.0 * engine))?;
        line(out, "demodulators", format_args!("{:.2}% busy", 100.0 * dispatch))?;
    }
    writeln!(out, "\nthe whole daemon, with a listener on each network output")?;
    let cores = std::thread::available_parallelism()?;
    line(out, "processor", format_args!("{:.1}% of a core; this machine has {cores}", 100.0 * measured.cores))?;
    line(out, "measured", if measured.fits { "it fits" } else { "it does NOT fit" })
}

fn print_outputs(out: &mut impl Write, stream: &StreamInfo, outputs: &[OutputConfig]) -> io::Result<()> {
    if outputs.is_empty() {
        return line(out, "output", "none");
    }
    outputs.iter().try_for_each(|output| {
        line(out, "output", output)?;
        recording::details(stream, output).iter().try_for_each(|detail| line(out, "", detail))
    })
}

/// On a disk, so in powers of ten.
fn size(bytes: f64) -> String {
    ByteSize(bytes as u64).display().si().to_string()
}
