//! Frequencies and times as people type them. Decimal digits are taken exactly, never through a float.

use std::fmt;
use std::time::Duration;

use ozyd_dsp::Hz;

/// The start of a fix for a frequency that is a thousand or a million times too low.
pub(crate) const FORGOTTEN_UNIT: &str = "a bare number is in hertz; did you mean";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuantityError {
    pub cause: String,
    pub fix: String,
}

impl fmt::Display for QuantityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.cause, self.fix)
    }
}

impl std::error::Error for QuantityError {}

struct Dimension {
    name: &'static str,
    advice: &'static str,
    /// Spellings in lower case, and their size in the smallest step.
    units: &'static [(&'static [&'static str], i128)],
    largest: i128,
}

const FREQUENCY: Dimension = Dimension {
    name: "frequency",
    advice: "write a number of hertz, or text in Hz, kHz, MHz or GHz such as \"7.074 MHz\"",
    units: &[
        (&["", "hz", "s/s", "sps"], 1_000_000),
        (&["k", "khz", "ks/s", "ksps"], 1_000_000_000),
        (&["m", "mhz", "ms/s", "msps"], 1_000_000_000_000),
        (&["g", "ghz", "gs/s", "gsps"], 1_000_000_000_000_000),
    ],
    largest: Hz::MAX.microhertz() as i128,
};

const SECOND: i128 = 1_000_000_000;
const TIME: Dimension = Dimension {
    name: "time",
    advice: "write a number of seconds, or text in ms, s, min, h or d such as \"15 s\"",
    units: &[
        (&["us", "\u{b5}s", "\u{3bc}s"], 1_000),
        (&["ms"], 1_000_000),
        (&["", "s", "sec", "secs", "second", "seconds"], SECOND),
        (&["m", "min", "mins", "minute", "minutes"], 60 * SECOND),
        (&["h", "hr", "hour", "hours"], 3_600 * SECOND),
        (&["d", "day", "days"], 86_400 * SECOND),
        (&["w", "week", "weeks"], 7 * 86_400 * SECOND),
    ],
    largest: i64::MAX as i128,
};

const LEVEL: Dimension = Dimension {
    name: "level",
    advice: "write a number of decibels, such as 20 or \"-6 dB\"",
    units: &[(&["", "db"], 1_000_000)],
    largest: 300_000_000,
};

const CLOCK_ERROR: Dimension = Dimension {
    name: "number of parts per million",
    advice: "write it as in ppm = -1.5",
    units: &[(&["", "ppm"], 1_000_000_000_000)],
    largest: i64::MAX as i128,
};

const SIZE: Dimension = Dimension {
    name: "size",
    advice: "write text in kB, MB, GB or TB, such as \"10 GB\"",
    units: &[
        (&["", "b"], 1),
        (&["k", "kb"], 1_000),
        (&["mb"], 1_000_000),
        (&["g", "gb"], 1_000_000_000),
        (&["t", "tb"], 1_000_000_000_000),
        (&["pb"], 1_000_000_000_000_000),
        (&["kib"], 1 << 10),
        (&["mib"], 1 << 20),
        (&["gib"], 1 << 30),
        (&["tib"], 1 << 40),
    ],
    largest: i64::MAX as i128,
};

pub fn bytes(text: &str) -> Result<u64, QuantityError> {
    u64::try_from(SIZE.parse(text)?).map_err(|_| SIZE.error(text, "is negative"))
}

pub fn frequency(text: &str) -> Result<Hz, QuantityError> {
    if text.contains("mHz") {
        let fix = "write MHz for megahertz, or a decimal such as 0.001 Hz".into();
        return Err(QuantityError { cause: "\"mHz\" could mean millihertz or megahertz".into(), fix });
    }
    let microhertz = FREQUENCY.parse(text)?;
    // Bands are named in whole metres, from 2200 m down, but for the one of 1.25 m.
    let is_band = |metres: &f64| metres.fract() == 0.0 && (1.0..=2200.0).contains(metres) || *metres == 1.25;
    if let Some(metres) = Some(microhertz as f64 / 1e12).filter(is_band).filter(|_| text.trim_end().ends_with('m')) {
        let fix = format!("write the frequency, such as \"7.074 MHz\" on 40 m; or \"{metres} MHz\" if that is meant");
        return Err(QuantityError { cause: format!("\"{text:.60}\" could be a band in metres, or megahertz"), fix });
    }
    Ok(Hz::from_microhertz(microhertz as i64))
}

pub fn duration(text: &str) -> Result<Duration, QuantityError> {
    let negative = |_| TIME.error(text, "is negative");
    u64::try_from(TIME.parse(text)?).map(Duration::from_nanos).map_err(negative)
}

pub fn decibels(text: &str) -> Result<f64, QuantityError> {
    Ok(LEVEL.parse(text)? as f64 / 1e6)
}

pub fn ppm(text: &str) -> Result<f64, QuantityError> {
    Ok(CLOCK_ERROR.parse(text)? as f64 / 1e12)
}

impl Dimension {
    fn error(&self, text: &str, what: &str) -> QuantityError {
        QuantityError { cause: format!("\"{text:.60}\" {what}"), fix: self.advice.into() }
    }

    fn parse(&self, typed: &str) -> Result<i128, QuantityError> {
        if typed.contains(',') {
            let fix = "write a point for decimals and nothing between thousands: 7.074 or 7074".into();
            return Err(QuantityError { fix, ..self.error(typed, "has a comma, which can be read in two ways") });
        }
        let compact: String = typed.chars().filter(|&c| !c.is_whitespace() && c != '_').collect();
        let text = compact.to_lowercase().replace(['−', '–'], "-");
        let (number, unit) = text.split_at(text.rfind(|c: char| c.is_ascii_digit() || c == '.').map_or(0, |at| at + 1));
        let (digits, exponent) =
            decimal(number).ok_or_else(|| self.error(typed, &format!("is not a {}", self.name)))?;
        let Some((_, size)) = self.units.iter().find(|(spellings, _)| spellings.contains(&unit)) else {
            return Err(self.error(typed, &format!("does not have the unit of a {}", self.name)));
        };
        let power = 10i128.checked_pow(exponent.unsigned_abs());
        let steps = digits.checked_mul(*size).and_then(|steps| match power {
            Some(power) if exponent < 0 => Some(steps.checked_add(steps.signum() * power / 2)? / power),
            None if exponent < 0 => Some(0),
            _ => steps.checked_mul(power?),
        });
        let in_range = |steps: &i128| (-self.largest..=self.largest).contains(steps);
        steps.filter(in_range).ok_or_else(|| self.error(typed, &format!("is out of range for a {}", self.name)))
    }
}

/// The digits of a number, and the power of ten that they are to be multiplied by.
fn decimal(text: &str) -> Option<(i128, i32)> {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    let digits = format!("{whole}{fraction}").parse().ok()?;
    fraction.bytes().all(|byte| byte.is_ascii_digit()).then_some((digits, exponent))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::*;

    #[test]
    fn every_spelling_means_the_same() {
        let spellings =
            "7.074 MHz|7.074MHz|7.074 mhz|7.074M|7.074m|7074 khz|7074k|7_074_000|7 074 000 Hz|7.074e6|+.007074 GHz";
        for text in spellings.split('|') {
            assert_eq!(frequency(text), Ok(Hz::new(7_074_000)), "{text}");
        }
        assert_eq!(frequency("10.489550000001 GHz"), Ok(Hz::from_microhertz(10_489_550_000_001_000)));
        assert_eq!(frequency("10M"), Ok(Hz::new(10_000_000)));
        assert_eq!(frequency("−2.5 kHz"), Ok(Hz::new(-2_500)));
        for text in ["90", "90 s", "1.5 min", "90000ms", "0.025 H"] {
            assert_eq!(duration(text), Ok(Duration::from_secs(90)), "{text}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            ("7,074 MHz", "comma"),
            ("7.074.000", "is not a frequency"),
            ("15 s", "unit of a frequency"),
            ("7.074 mHz", "millihertz"),
            ("40m", "band in metres"),
            ("2 m", "band in metres"),
            ("1.25m", "band in metres"),
            ("70cm", "unit of a frequency"),
            ("nan", "is not a frequency"),
            ("", "is not a frequency"),
            ("1e300", "out of range"),
        ] {
            assert!(frequency(text).unwrap_err().cause.contains(cause), "{text}");
        }
        assert!(duration("-1 s").unwrap_err().cause.contains("negative"));
    }

    #[test]
    fn what_is_printed_is_read_back() {
        let mut rng = SmallRng::seed_from_u64(2);
        for _ in 0..20_000 {
            let exact = Hz::from_microhertz(rng.random::<i64>() >> rng.random_range(4..60));
            assert_eq!(frequency(&exact.to_string()), Ok(exact));
        }
    }
}
