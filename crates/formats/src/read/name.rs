//! What recorders put in a file's name. A name in no recorder's style, such as `tone_1kHz`, states nothing.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use ozyd_dsp::Hz;

/// These mark UTC with a `Z`, and otherwise write local time.
const LOCAL_TIME_WRITERS: [&str; 3] = ["sdrsharp", "hdsdr", "sdruno"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NamedTime {
    Utc(Timestamp),
    /// In whatever zone the recording computer was set to.
    Local(DateTime),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Name {
    /// Each different frequency that could be the centre.
    pub centers: Vec<Hz>,
    pub rate: Option<Hz>,
    pub time: Option<NamedTime>,
    /// It is GQRX's, so it holds `cf32`.
    pub is_gqrx: bool,
}

impl Name {
    /// `stem` is a file's name without its extension.
    pub fn parse(stem: &str) -> Self {
        let stem = stem.to_ascii_lowercase();
        let words: Vec<&str> = stem.split(['_', ' ', '(', ')']).filter(|word| !word.is_empty()).collect();
        let styles = [gqrx, kiwi, rtl_433];
        styles
            .iter()
            .find_map(|style| (0..words.len()).find_map(|at| style(&words[at..])))
            .or_else(|| with_units(&words))
            .unwrap_or_default()
    }
}

/// `gqrx_20170821_180000_7086000_384000_fc`
fn gqrx(words: &[&str]) -> Option<Name> {
    let ["gqrx", date, time, center, rest @ ..] = words else { return None };
    let rate = if let [rate, "fc", ..] = rest { hertz(rate, 1.0) } else { None };
    let time = utc(&format!("{date}{time}"));
    Some(Name { centers: vec![hertz(center, 1.0)?], rate, time, is_gqrx: rate.is_some() })
}

/// `20200813T065220Z_77500_HB9ODP_iq`
fn kiwi(words: &[&str]) -> Option<Name> {
    let [time, center, .., "iq"] = words else { return None };
    let (date, time) = time.strip_suffix('z')?.split_once('t')?;
    Some(Name { centers: vec![hertz(center, 1.0)?], time: Some(utc(&format!("{date}{time}"))?), ..Name::default() })
}

/// `g002_433.92M_250k`
fn rtl_433(words: &[&str]) -> Option<Name> {
    let [center, rate, ..] = words else { return None };
    let (center, rate) = (hertz(center.strip_suffix('m')?, 1e6)?, hertz(rate.strip_suffix('k')?, 1e3)?);
    Some(Name { centers: vec![center], rate: Some(rate), ..Name::default() })
}

/// `SDRSharp_20170821_180000Z_7086000Hz_IQ`, as HDSDR and SDRuno write too, and SDR++'s
/// `baseband_7086000Hz_18-00-00_21-08-2017`.
fn with_units(words: &[&str]) -> Option<Name> {
    let writes_local = words.iter().any(|word| LOCAL_TIME_WRITERS.contains(word));
    let time = words.windows(2).find_map(|pair| {
        let joined = pair.concat();
        match joined.strip_suffix('z') {
            Some(digits) => utc(digits),
            None if writes_local => civil(&joined).map(NamedTime::Local),
            None => DateTime::strptime("%H-%M-%S %d-%m-%Y", pair.join(" ")).ok().map(NamedTime::Local),
        }
    });
    let mut centers: Vec<Hz> = words.iter().filter_map(|word| frequency(word)).collect();
    centers.dedup();
    (time.is_some() || writes_local).then_some(Name { centers, time, ..Name::default() })
}

fn frequency(word: &str) -> Option<Hz> {
    let units = [("ghz", 1e9), ("mhz", 1e6), ("khz", 1e3), ("hz", 1.0)];
    units.into_iter().find_map(|(unit, size)| hertz(word.strip_suffix(unit)?, size))
}

fn hertz(number: &str, unit: f64) -> Option<Hz> {
    let plain = number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    number.parse::<f64>().ok().filter(|_| plain).map(|number| Hz::from_f64(number * unit))
}

fn civil(digits: &str) -> Option<DateTime> {
    DateTime::strptime("%Y%m%d%H%M%S", digits).ok().filter(|_| digits.len() == 14)
}

fn utc(digits: &str) -> Option<NamedTime> {
    Offset::UTC.to_timestamp(civil(digits)?).ok().map(NamedTime::Utc)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_recorder_gives_its_frequency_and_time() {
        let utc = Some(NamedTime::Utc("2017-08-21T18:00:05Z".parse().unwrap()));
        let local = Some(NamedTime::Local("2017-08-21T18:00:05".parse().unwrap()));
        for (stem, rate, time) in [
            ("SDRSharp_20170821_180005Z_7086000Hz_IQ", None, utc),
            ("SDRSharp_20170821_180005Z_7086kHz_IQ (1)", None, utc),
            ("eclipse HDSDR_20170821_180005Z_7086kHz_RF", None, utc),
            ("SDRuno_20170821_180005Z_7.086MHz", None, utc),
            ("SDRuno_20170821_180005_7086kHz", None, local),
            ("baseband_7086000Hz_18-00-05_21-08-2017", None, local),
            ("gqrx_20170821_180005_7086000_1800000_fc", Some(1_800_000), utc),
            ("20170821T180005Z_7086000_iq", None, utc),
            ("20170821T180005Z_7086000_N0CALL_iq", None, utc),
            ("g002_7.086M_250k", Some(250_000), None),
        ] {
            let name = Name::parse(stem);
            assert_eq!(
                (name.centers, name.rate, name.time),
                (vec![Hz::new(7_086_000)], rate.map(Hz::new), time),
                "{stem}"
            );
        }
    }

    #[test]
    fn other_names_state_nothing() {
        for stem in ["", "tone_1kHz", "210703_133430", "a_20170821_180005", "gqrx", "größe_µHz", "infm_nank"] {
            assert_eq!(Name::parse(stem), Name::default(), "{stem}");
        }
    }
}
