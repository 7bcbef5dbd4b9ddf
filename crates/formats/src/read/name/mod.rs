//! What recorders put in a file's name.

mod time;

use ozyd_dsp::Hz;
pub use time::NamedTime;
use time::{COMPACT, COMPACT_Z, ISO, SATDUMP, SDR_CONSOLE, SDR_PLUS_PLUS, SLOT, local, unzoned, utc};

/// These mark UTC with a `Z`, and otherwise write local time.
const LOCAL_TIME_WRITERS: [&str; 3] = ["sdrsharp", "hdsdr", "sdruno"];
/// To an amateur, `40m` is a band.
const BANDS: [&str; 14] = ["2200", "630", "160", "80", "60", "40", "30", "20", "17", "15", "12", "10", "6", "2"];

/// What a recorder's style of name says of bare samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NamedSamples {
    Cf32,
    /// I and Q, even under an extension such as `.s16`.
    Complex,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Name {
    /// Each different frequency that a recorder's style gives as the centre.
    pub centers: Vec<Hz>,
    /// Frequencies that may be something else, as in `tone_1kHz`, or the dial of demodulated audio.
    pub mentions: Vec<Hz>,
    pub rate: Option<Hz>,
    pub time: Option<NamedTime>,
    pub samples: Option<NamedSamples>,
}

impl Name {
    /// `stem` is a file's name without its extension.
    pub fn parse(stem: &str) -> Self {
        let stem = stem.to_ascii_lowercase();
        let words: Vec<&str> = stem.split(['_', ' ', '(', ')']).filter(|word| !word.is_empty()).collect();
        let styles = [gqrx, sigdigger, kiwi, satdump];
        styles
            .iter()
            .find_map(|style| (0..words.len()).find_map(|at| style(&words[at..])))
            .or_else(|| radio_hacker(&stem))
            .unwrap_or_else(|| with_units(&words))
    }
}

/// `gqrx_20170821_180000_7086000_384000_fc`
fn gqrx(words: &[&str]) -> Option<Name> {
    let ["gqrx", date, time, center, rest @ ..] = words else { return None };
    let rate = if let [rate, "fc", ..] = rest { hertz(rate, 1.0) } else { None };
    let (time, samples) = (utc(&format!("{date}_{time}"), &[COMPACT]), rate.map(|_| NamedSamples::Cf32));
    Some(Name { centers: vec![hertz(center, 1.0)?], rate, time, samples, ..Name::default() })
}

/// `sigdigger_20170821_180000Z_384000_7086000_float32_iq`
fn sigdigger(words: &[&str]) -> Option<Name> {
    let ["sigdigger", time @ .., rate, center, "float32", "iq"] = words else { return None };
    let (time, samples) = (utc(&time.join("_"), &[COMPACT_Z]), Some(NamedSamples::Cf32));
    Some(Name { centers: vec![hertz(center, 1.0)?], rate: hertz(rate, 1.0), time, samples, ..Name::default() })
}

/// `20200813T065220Z_77500_HB9ODP_iq` from kiwirecorder, and `2020-08-13T06_52_20Z_77.50_iq` from the browser.
fn kiwi(words: &[&str]) -> Option<Name> {
    let (time, tuned, mode) = match words {
        [time, tuned, .., mode] if time.ends_with('z') && time.len() == 16 => {
            (time.to_string(), hertz(tuned, 1.0), mode)
        }
        [hour, minute, second, tuned, mode] if second.ends_with('z') && tuned.contains('.') => {
            (format!("{hour}_{minute}_{second}"), hertz(tuned, 1e3), mode)
        }
        _ => return None,
    };
    let (name, tuned) = (Name { time: Some(utc(&time, &ISO)?), ..Name::default() }, vec![tuned?]);
    Some(if *mode == "iq" { Name { centers: tuned, ..name } } else { Name { mentions: tuned, ..name } })
}

/// `2017-08-21_18-00-00_384000SPS_7086000Hz`
fn satdump(words: &[&str]) -> Option<Name> {
    let [date, time, rate, center, ..] = words else { return None };
    Some(Name {
        centers: vec![hertz(center.strip_suffix("hz")?, 1.0)?],
        rate: Some(hertz(rate.strip_suffix("sps")?, 1.0)?),
        time: Some(utc(&format!("{date}_{time}"), &SATDUMP)?),
        samples: Some(NamedSamples::Complex),
        ..Name::default()
    })
}

/// `HackRF-20170821_180000-433_92MHz-2MSps-2MHz`, in which Universal Radio Hacker writes `_` for a decimal point.
fn radio_hacker(stem: &str) -> Option<Name> {
    stem.split('-').collect::<Vec<_>>().windows(3).find_map(|parts| {
        // In `2017-08-21_7086kHz-2MSps`, it follows a day.
        let follows_month = parts[0].len() == 2 && hertz(parts[0], 1.0).is_some();
        let [center, rate] = [parts[1], parts[2]].map(|part| part.replace('_', "."));
        let (center, rate) = (quantity(&center, "hz").filter(|_| !follows_month)?, quantity(&rate, "sps")?);
        let name = Name { centers: vec![center], rate: Some(rate), time: unzoned(stem, &[COMPACT]), ..Name::default() };
        (center > rate / 2).then_some(name)
    })
}

/// Any name whose numbers bear units, in any order: `SDRSharp_20170821_180000Z_7086000Hz_IQ`, SDR++'s
/// `baseband_7086000Hz_18-00-00_21-08-2017`, or rtl_433's `g002_433.92M_250k`.
fn with_units(words: &[&str]) -> Name {
    let stem = words.join("_");
    let parts = || stem.split(['_', '-', ',']);
    let megahertz = |part: &str| hertz(part.strip_suffix('m').filter(|number| !BANDS.contains(number))?, 1e6);
    let frequencies = distinct(parts().filter_map(|part| quantity(part, "hz").or_else(|| megahertz(part))));
    let mut rates = distinct(parts().filter_map(|part| quantity(part, "sps")));
    // Alone, `7074k` is as likely a frequency.
    if rates.is_empty() && parts().any(|part| part.ends_with('m') || part.ends_with("hz")) {
        rates = distinct(parts().filter_map(|part| hertz(part.strip_suffix('k')?, 1e3)));
    }
    let rate = if let [rate] = rates[..] { Some(rate) } else { None };

    let writes_local = words.iter().any(|word| LOCAL_TIME_WRITERS.contains(word));
    let recorded = utc(&stem, &[COMPACT_Z])
        .or_else(|| local(&stem, &[SDR_PLUS_PLUS]))
        .or_else(|| unzoned(&stem, &[SDR_CONSOLE]))
        .or_else(|| local(&stem, &[COMPACT]).filter(|_| writes_local));
    let slot = || utc(&words.last_chunk::<2>()?.join("_"), &SLOT);
    let is_recorders = recorded.is_some() || writes_local || words.contains(&"sdrconnect");
    let time = recorded.or_else(|| utc(&stem, &ISO)).or_else(slot).or_else(|| unzoned(&stem, &[COMPACT, SATDUMP[1]]));
    // No tone in the recording can be above half its rate.
    let is_center = |&hertz: &Hz| is_recorders || rate.is_some_and(|rate| hertz > rate / 2);
    let (centers, mentions) = frequencies.into_iter().partition(is_center);
    Name { centers, mentions, rate, time, samples: None }
}

fn distinct(all: impl Iterator<Item = Hz>) -> Vec<Hz> {
    let all: Vec<Hz> = all.collect();
    all.iter().enumerate().filter(|&(at, hertz)| !all[..at].contains(hertz)).map(|(_, &hertz)| hertz).collect()
}

/// A number, perhaps a prefix, and `unit`.
fn quantity(word: &str, unit: &str) -> Option<Hz> {
    let (word, prefixes) = (word.strip_suffix(unit)?, [("g", 1e9), ("m", 1e6), ("k", 1e3), ("", 1.0)]);
    prefixes.into_iter().find_map(|(prefix, size)| hertz(word.strip_suffix(prefix)?, size))
}

pub(super) fn hertz(number: &str, unit: f64) -> Option<Hz> {
    let plain = number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    number.parse::<f64>().ok().filter(|_| plain).map(|number| Hz::from_f64(number * unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_recorder_gives_its_frequency_and_time() {
        let utc = |seconds| Some(NamedTime::Utc(format!("2017-08-21T18:00:{seconds}Z").parse().unwrap()));
        let local = |seconds| Some(NamedTime::Local(format!("2017-08-21T18:00:{seconds}").parse().unwrap()));
        let unzoned = |seconds| Some(NamedTime::Unzoned(format!("2017-08-21T18:00:{seconds}").parse().unwrap()));
        for (stem, rate, time) in [
            ("SDRSharp_20170821_180005Z_7086000Hz_IQ", None, utc("05")),
            ("SDRSharp_20170821_180005Z_7086kHz_IQ (1)", None, utc("05")),
            ("eclipse 40m HDSDR_20170821_180005Z_7086kHz_RF", None, utc("05")),
            ("SDRuno_20170821_180005Z_7.086MHz", None, utc("05")),
            ("SDRuno_20170821_180005_7086kHz", None, local("05")),
            ("SDRconnect_IQ_20170821_180005_7086000HZ", None, unzoned("05")),
            ("21-Aug-2017 180005.012 7.086MHz 000", None, unzoned("05.012")),
            ("baseband_7086000Hz_18-00-05_21-08-2017", None, local("05")),
            ("gqrx_20170821_180005_7086000_1800000_fc", Some(1_800_000), utc("05")),
            ("sigdigger_20170821_180005Z_1800000_7086000_float32_iq", Some(1_800_000), utc("05")),
            ("2017-08-21_18-00-05_20000000SPS_7086000Hz", Some(20_000_000), utc("05")),
            ("2017-08-21_18-00-05-012_48000SPS_7086000Hz", Some(48_000), utc("05.012")),
            ("20170821T180005Z_7086000_iq", None, utc("05")),
            ("20170821T180005Z_7086000_N0CALL_iq", None, utc("05")),
            ("kiwi.local_2017-08-21T18_00_05Z_7086.00_iq", None, utc("05")),
            ("HackRF-20170821_180005-7_086MHz-2MSps-2MHz", Some(2_000_000), unzoned("05")),
            ("gate-7_086MHz-2MSps-2MHz", Some(2_000_000), None),
            ("2017-08-21_7086kHz-2MSps", Some(2_000_000), None),
            ("g002_7.086M_250k", Some(250_000), None),
            ("a_7.086MHz_250ksps", Some(250_000), None),
            ("1.024Msps-door-7086kHz", Some(1_024_000), None),
            ("250000sps_0.007086GHz", Some(250_000), None),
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
    fn some_give_a_time_and_no_centre() {
        for (stem, time) in [
            ("210703_133430", "2021-07-03T13:34:30Z"),
            ("150426_0918", "2015-04-26T09:18:00Z"),
            ("tone_1kHz_210703_133430", "2021-07-03T13:34:30Z"),
            ("rec.2021-07-03T13_34_30_250", "2021-07-03T13:34:30.25Z"),
            ("20210703T133430Z_7074000_usb", "2021-07-03T13:34:30Z"),
        ] {
            let name = Name::parse(stem);
            assert_eq!((name.centers, name.time), (vec![], Some(NamedTime::Utc(time.parse().unwrap()))), "{stem}");
        }
    }

    #[test]
    fn other_names_state_nothing() {
        for stem in ["", "000000_000002", "gqrx", "größe_µHz", "infm_nank", "40m", "7074k"] {
            assert_eq!(Name::parse(stem), Name::default(), "{stem}");
        }
        for stem in ["tone_1kHz", "tone_1kHz_48ksps", "40m_48k"] {
            assert_eq!(Name::parse(stem).centers, [], "{stem}");
        }
    }
}
