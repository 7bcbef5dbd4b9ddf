//! What a client sets. Nothing is acknowledged, and whatever is not understood is ignored.

use std::time::Duration;

use ozyd_dsp::Hz;
use percent_encoding::percent_decode_str;

use super::{BANDWIDTH, Window};

const LONGEST_NAME: usize = 64;
/// On a Kiwi, a signal of 0 dBm at a manual gain of 0 has this level in the samples.
const UNITY_GAIN_DBFS: f64 = -8.7;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// As it was sent, and with its percent signs decoded: programs differ in whether they encode it.
    Password([String; 2]),
    Name(String),
    Tune(Tuning),
    /// The decibels from dBm to the samples' dBFS. `None` is AGC.
    Gain(Option<f64>),
    /// Of the sound or of the waterfall, whichever the socket carries.
    Compression(bool),
    LittleEndian,
    Zoom(Window),
    /// `None` turns the waterfall off.
    RowEvery(Option<Duration>),
    KeepAlive,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// The client's word for the mode.
    pub name: &'static str,
    pub modulation: Modulation,
    /// Of the carrier, above the band's lower end.
    pub frequency: Hz,
    pub passband: [Hz; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modulation {
    Am,
    Sam,
    /// The client expects two channels.
    StereoSam,
    /// The passband says which. CW is a narrow one.
    Sideband,
    Fm,
    Iq,
}

impl Modulation {
    pub fn channels(self) -> usize {
        if matches!(self, Self::Iq | Self::StereoSam) { 2 } else { 1 }
    }
}

const MODES: [(Modulation, &[&str]); 6] = [
    (Modulation::Am, &["am", "amn", "amw"]),
    (Modulation::Sam, &["sam", "sal", "sau"]),
    (Modulation::StereoSam, &["sas", "qam"]),
    (Modulation::Sideband, &["usb", "usn", "lsb", "lsn", "cw", "cwn"]),
    // The last is AetherSDR's word.
    (Modulation::Fm, &["nbfm", "nnfm", "nfm"]),
    (Modulation::Iq, &["iq", "drm"]),
];

impl Command {
    pub fn parse(message: &str) -> Option<Self> {
        let text = message.strip_prefix("SET ")?;
        let value = |key: &str| text.split_whitespace().find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        let number = |key: &str| value(key)?.parse().ok().filter(|number: &f64| number.is_finite());
        let hertz = |key: &str, unit: f64| Some(Hz::from_f64(number(key)? * unit));
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Some(match text.trim_end().split([' ', '=']).next()? {
            "auth" => {
                let given = text.split_once(" p=").map_or("", |(_, rest)| rest);
                let given = given.rsplit_once(" ipl=").map_or(given, |(password, _)| password);
                Self::Password([given.into(), decoded(given)])
            }
            "ident_user" => {
                let name = decoded(text.split_once('=')?.1);
                Self::Name(name.chars().filter(|letter| !letter.is_control()).take(LONGEST_NAME).collect())
            }
            "mod" => {
                let (asked, mut modes) = (value("mod")?, MODES.iter());
                let find = |names: &[&'static str]| names.iter().copied().find(|name| name.eq_ignore_ascii_case(asked));
                let (modulation, name) = modes.find_map(|&(modulation, names)| Some((modulation, find(names)?)))?;
                let passband = [hertz("low_cut", 1.0)?, hertz("high_cut", 1.0)?];
                Self::Tune(Tuning { name, modulation, frequency: hertz("freq", 1e3)?, passband })
            }
            "agc" if number("agc")? != 0.0 => Self::Gain(None),
            "agc" => Self::Gain(Some(number("manGain")?.clamp(0.0, 120.0) + UNITY_GAIN_DBFS)),
            key @ ("compression" | "wf_comp") => Self::Compression(number(key)? != 0.0),
            "little-endian" => Self::LittleEndian,
            "zoom" => {
                let zoom = number("zoom")? as u32;
                let around = || Some(Window::around(zoom, hertz("cf", 1e3)?.min(BANDWIDTH)));
                Self::Zoom(around().or_else(|| Some(Window::new(zoom, number("start")?)))?)
            }
            // A Kiwi has 1, 5, 13 and 23 rows a second, and takes a negative number for its fastest.
            "wf_speed" => Self::RowEvery(match number("wf_speed")? as i32 {
                0 => None,
                speed @ 1..=3 => Some(Duration::from_millis([1000, 200, 100][speed as usize - 1])),
                _ => Some(Duration::from_millis(50)),
            }),
            "keepalive" => Self::KeepAlive,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_may_hold_spaces_or_be_encoded() {
        let given = ["a b%21".into(), "a b!".into()];
        assert_eq!(Command::parse("SET auth t=kiwi p=a b%21 ipl=x"), Some(Command::Password(given)));
    }

    #[test]
    fn a_frequency_is_in_kilohertz_and_a_passband_in_hertz() {
        let (frequency, passband) = (Hz::new(7_038_600), [Hz::new(-2700), Hz::new(-300)]);
        let tuning = Tuning { name: "lsb", modulation: Modulation::Sideband, frequency, passband };
        assert_eq!(
            Command::parse("SET mod=lsb low_cut=-2700 high_cut=-300 freq=7038.600"),
            Some(Command::Tune(tuning))
        );
        assert_eq!(Command::parse("SET mod=lsb low_cut=-2700 high_cut=-300 freq=nan"), None);
    }
}
