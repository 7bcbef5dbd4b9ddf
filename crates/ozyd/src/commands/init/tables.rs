//! A commented `[source]` table for each kind of radio.

use std::fs;
use std::path::Path;

use ozyd_dsp::Hz;
use ozyd_sources::{
    Board, DeviceFacts, FoundRx888, FoundSoapy, RadioAddress, Reply, SoapySettings, is_rx888_firmware, probe_soapy,
};

use crate::radios::Radio;

/// SoapySDR's drivers for what is no receiver.
const NO_RADIOS: [&str; 2] = ["audio", "null"];
/// These filter after their ADC, so ozyd cannot see all overload. Their own AGC can.
const OWN_AGC: [&str; 2] = ["airspyhf", "sdrplay"];
/// Any computer keeps up with this, in hertz.
const MOST_RATE: f64 = 3e6;
const AUTO_GAIN: &str = "as much as the ADC can take; or a number of decibels";

pub struct Table {
    pub text: String,
    /// What its owner must do before it can run.
    pub to_do: Vec<String>,
}

impl Table {
    fn new(kind: &str) -> Self {
        Self { text: format!("[source.radio]\ntype = \"{kind}\"\n"), to_do: Vec::new() }
    }

    fn line(&mut self, line: impl AsRef<str>, why: &str) {
        self.text += &format!("{:<31} {}", line.as_ref(), comment(why));
    }

    /// `name` is where the file is, or is to be put.
    fn needs_file(&mut self, key: &str, name: &str, folder: &Path, origin: &str) {
        self.line(format!("{key} = {}", quoted(name)), "ozyd loads it whenever the radio has been without power");
        if !folder.join(name).is_file() {
            self.to_do.push(format!("To do: put {name} beside the configuration. It is in {origin}"));
        }
    }
}

/// The text may have come from a radio, so it is kept to one line.
pub fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " ")).trim_end().to_owned() + "\n"
}

/// JSON's strings are TOML's too, once control characters are gone.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text.replace(char::is_control, " ")).to_string()
}

/// `None` for what is no radio. The error says why it cannot be used.
pub fn of(radio: &Radio, config: &Path) -> Result<Option<Table>, String> {
    let folder = Path::new(".").join(config.parent().unwrap_or(config));
    let mut table = match radio {
        Radio::Ozy => ozy(&folder),
        Radio::Rx888(found) => rx888(found, &folder),
        Radio::Hpsdr(reply, address) => hpsdr(reply, address.as_ref()),
        Radio::Soapy(found) if NO_RADIOS.contains(&&*found.driver) => return Ok(None),
        Radio::Soapy(found) => soapy(found, &probe_soapy(&found.device)?),
    };
    table.line("# ppm = 0", "how fast the radio's clock runs, if stations are off frequency");
    Ok(Some(table))
}

fn ozy(folder: &Path) -> Table {
    let (mut table, origin) = (Table::new("ozy"), "release/pihpsdr/ of https://github.com/dl1ycf/pihpsdr");
    table.needs_file("firmware", "ozyfw-sdr1k.hex", folder, origin);
    table.needs_file("fpga", "Ozy_Janus.rbf", folder, origin);
    receivers(&mut table, true);
    table
}

fn hpsdr(reply: &Reply, address: Option<&RadioAddress>) -> Table {
    let mut table = Table::new("hpsdr");
    match address {
        Some(address) => table.line(format!("address = \"{address}\""), "where the radio is on the network"),
        None => table.line(format!("mac = \"{}\"", reply.mac), "finds the radio even if its address changes"),
    }
    match reply.board {
        Some(board) => table.line(format!("board = \"{board}\""), "as the radio says"),
        None => {
            table.to_do.push("To do: ozyd does not know this board, so add the `board` that is most like it".into())
        }
    }
    receivers(&mut table, reply.receivers != Some(1));
    // On these two the attenuator is an extra, and nothing tells whether it is fitted.
    if reply.board.is_some_and(|board| ![Board::Atlas, Board::RedPitaya].contains(&board)) {
        table.line("gain_db = \"auto\"", AUTO_GAIN);
    }
    table
}

fn receivers(table: &mut Table, has_spare: bool) {
    table.line("sample_rate = \"192 kHz\"", "the width of each receiver");
    table.line("center = \"7.1 MHz\"", "or a list, for several bands at once");
    if has_spare {
        table.line("spare_receivers = 1", "follows a listener to any other frequency");
    }
}

fn rx888(found: &FoundRx888, folder: &Path) -> Table {
    let mut table = Table::new("rx888");
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let image = files.filter(|path| path.extension().is_some_and(|it| it == "img") && is_rx888_firmware(path)).min();
    let name = image.as_ref().and_then(|path| path.file_name()?.to_str()).unwrap_or("SDDC_FX3.img");
    table.needs_file("firmware", name, folder, "share/ of https://github.com/ka9q/ka9q-radio");
    if let Some(serial) = &found.serial {
        table.line(format!("# serial = \"{serial}\""), "picks this radio, if there are several");
    }
    table.line("sample_rate = \"64.8 MHz\"", "covers 0 to 32.4 MHz; 129.6 MHz covers 6 m too");
    table.line("gain_db = \"auto\"", AUTO_GAIN);
    table.line("# bias_tee = true", "puts DC on the HF socket, for an active antenna");
    table
}

fn soapy(found: &FoundSoapy, facts: &DeviceFacts) -> Table {
    let mut table = Table::new("soapy");
    table.line(format!("device = {}", quoted(&found.device)), "as `ozyd devices` gives it");
    table
        .line(format!("sample_rate = \"{}\"", Hz::from_f64(best_rate(&facts.sample_rates))), "the width of the window");
    let [low, high] = facts.frequencies.unwrap_or([0.0, 200e6]);
    let example = Hz::from_f64(if (low..=high).contains(&100e6) { 100e6 } else { ((low + high) / 2.0).round() });
    table.line(format!("# center = \"{example}\""), "fixes the window; without it, the window follows a listener");
    if facts.gains_db.is_some() && !OWN_AGC.contains(&&*found.driver) {
        table.line("gain_db = \"auto\"", AUTO_GAIN);
    }
    if let [first, _, ..] = &facts.antennas[..] {
        table.line(format!("# antenna = {}", quoted(first)), &format!("one of {}", facts.antennas.join(", ")));
    }
    table
}

/// The usual one, or else the highest that is not too high, or else the lowest.
fn best_rate(stretches: &[[f64; 2]]) -> f64 {
    let usual = SoapySettings::USUAL_RATE.as_f64();
    if stretches.iter().any(|&[low, high]| (low..=high).contains(&usual)) {
        return usual;
    }
    let modest = stretches.iter().filter(|[low, _]| *low <= MOST_RATE).map(|[_, high]| high.min(MOST_RATE));
    modest.reduce(f64::max).or(stretches.iter().map(|[low, _]| *low).reduce(f64::min)).unwrap_or(usual)
}
