//! `ozyd sim`.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use ozyd_config::quantity;
use ozyd_dsp::{Geometry, Hz, Latency};
use ozyd_hpsdr::discovery::{Mac, PORT};
use ozyd_hpsdr::{Board, Protocol};
use ozyd_sim::{Episode, Faults, Simulator, SlottedRecording, TestSignal, Tone};
use ozyd_sources::{FileSettings, ReadySource, Settings};
use tracing::info;

use super::refuse;

const DEFAULT_TONE_DBFS: f64 = -20.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// A recording to play, in a loop; with neither this nor a tone, the demo band
    recording: Option<PathBuf>,
    /// The recording's centre, where it does not say
    #[arg(long, requires = "recording", value_parser = frequency)]
    center: Option<Hz>,
    /// The recording's rate, where it does not say
    #[arg(long, requires = "recording", value_parser = frequency)]
    sample_rate: Option<Hz>,
    /// Start a recording on every edge of a slot of UTC, such as ft8.wav,14.074M,15s; may be repeated
    #[arg(long, conflicts_with = "recording", value_name = "RECORDING,CENTER,SLOT", value_parser = slotted)]
    slot: Vec<(PathBuf, Hz, Duration)>,
    /// A carrier, such as 7.1015M or 7.1015M,-60 (dBFS; -20 if left out); may be repeated
    #[arg(long, value_name = "FREQUENCY[,LEVEL]", value_parser = tone)]
    tone: Vec<Tone>,
    /// Its address; it answers broadcasts only on 0.0.0.0
    #[arg(long, default_value = "127.0.0.1", value_name = "IP[:PORT]", value_parser = address)]
    listen: SocketAddrV4,
    /// 1 or 2
    #[arg(long, default_value = "1")]
    protocol: Protocol,
    /// atlas, hermes, anan-10e, angelia, orion, orion2, saturn, g2e, hermes-lite2, hermes-lite2-10rx or red-pitaya
    #[arg(long, default_value = "hermes")]
    board: Board,
    /// The address by which discovery knows it
    #[arg(long, default_value = "02:00:00:00:00:01", value_parser = mac)]
    mac: Mac,
    /// How fast its clock runs
    #[arg(long, default_value = "0", allow_negative_numbers = true, value_parser = ppm)]
    ppm: f64,
    /// The share of sample packets to lose, such as 0.01 or 1%
    #[arg(long, default_value = "0", value_name = "SHARE", value_parser = share)]
    loss: f64,
    /// The share to deliver late
    #[arg(long, default_value = "0", value_name = "SHARE", value_parser = share)]
    reorder: f64,
    /// The share to deliver twice
    #[arg(long, default_value = "0", value_name = "SHARE", value_parser = share)]
    duplicate: f64,
    /// Never hear these packets from hosts, numbered from 1: 3 or 1,2,5
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',')]
    miss: Vec<u64>,
    /// Lose every sample packet for a while, counted from a stream's start: 7s,100ms
    #[arg(long, value_name = "START,LENGTH[,EVERY]", value_parser = episode)]
    dropout: Vec<Episode>,
    /// Switch off and on, counted from now: 10s,3s or 10s,3s,60s
    #[arg(long, value_name = "START,LENGTH[,EVERY]", value_parser = episode)]
    outage: Vec<Episode>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { listen, protocol, board, mac, ppm, loss, reorder, duplicate, .. } = arguments;
    if !board.speaks(protocol) {
        refuse(format!("the board {board} does not speak protocol {protocol}"));
    }
    let test_signal = match arguments.recording {
        Some(path) => {
            let (sample_rate, center) = (arguments.sample_rate, arguments.center.into_iter().collect());
            let file = FileSettings { path, sample_rate, center, looped: true, ..FileSettings::default() };
            TestSignal::Recording(open(file).into(), arguments.tone)
        }
        None if !arguments.slot.is_empty() => {
            let load = |(path, center, slot)| {
                let file = FileSettings { path, center: vec![center], ..FileSettings::default() };
                let length = open(file.clone()).input.length.unwrap_or_default();
                SlottedRecording::load(&open(FileSettings { looped: true, ..file }), length, slot)
            };
            TestSignal::Slotted(arguments.slot.into_iter().map(load).collect::<Result<_>>()?, arguments.tone)
        }
        None if arguments.tone.is_empty() => TestSignal::Demo,
        None => TestSignal::Tones(arguments.tone),
    };
    let (missed, dropouts, outages) = (arguments.miss, arguments.dropout, arguments.outage);
    let faults = Faults { loss, reorder, duplicate, missed, dropouts, outages };
    let simulator = Simulator::bind(ozyd_sim::Settings { listen, protocol, board, mac, test_signal, ppm, faults })?;
    info!("a simulated {board} in protocol {protocol} listens on {}", simulator.address());
    let Err(error) = simulator.run();
    Err(error)
}

fn open(file: FileSettings) -> ReadySource {
    let source = Settings::File(file).open().unwrap_or_else(|error| refuse(error.to_string()));
    Geometry::new(source.input.layout, source.input.rate, Latency::Normal)
        .unwrap_or_else(|error| refuse(error.to_string()));
    source
}

fn slotted(text: &str) -> Result<(PathBuf, Hz, Duration), String> {
    let [slot, center, path] = Vec::from_iter(text.rsplitn(3, ','))[..] else {
        return Err("give a recording, its centre or dial, and a slot's length, as in ft8.wav,14.074M,15s".into());
    };
    let slot = Some(quantity::duration(slot).map_err(explained)?).filter(|slot| !slot.is_zero());
    Ok((path.into(), frequency(center)?, slot.ok_or("a slot takes some time, such as 15s")?))
}

fn explained(error: quantity::QuantityError) -> String {
    format!("{}: {}", error.cause, error.fix)
}

fn frequency(text: &str) -> Result<Hz, String> {
    quantity::frequency(text).map_err(explained)
}

fn tone(text: &str) -> Result<Tone, String> {
    let (hertz, level) = text.split_once(',').map_or((text, None), |(hertz, level)| (hertz, Some(level)));
    let dbfs = level.map_or(Ok(DEFAULT_TONE_DBFS), quantity::decibels).map_err(explained)?;
    Ok(Tone { frequency: frequency(hertz)?, dbfs })
}

fn address(text: &str) -> Result<SocketAddrV4, std::net::AddrParseError> {
    text.parse().or_else(|_| text.parse::<Ipv4Addr>().map(|ip| SocketAddrV4::new(ip, PORT)))
}

fn mac(text: &str) -> Result<Mac, &'static str> {
    text.parse().or(Err("write it as in 02:00:00:00:00:01"))
}

fn ppm(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|ppm| (-1000.0..=1000.0).contains(ppm)).ok_or("use -1000 to 1000")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let share =
        text.strip_suffix('%').map_or(text.parse(), |percent| percent.parse().map(|percent: f64| percent / 100.0));
    share.ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("use 0 to 1, or 0% to 100%")
}

fn episode(text: &str) -> Result<Episode, String> {
    match text.split(',').map(quantity::duration).collect::<Result<Vec<_>, _>>().map_err(explained)?[..] {
        [start, length] => Ok(Episode { start, length, every: None }),
        [start, length, every] if every > length => Ok(Episode { start, length, every: Some(every) }),
        _ => Err("give a start, a length and perhaps a longer period, as in 10s,3s,60s".into()),
    }
}
