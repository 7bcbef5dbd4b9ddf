//! Exact frequencies.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

const MICRO: i64 = 1_000_000;

/// A frequency or a sample rate, held in whole microhertz so that phase follows from an index without drift.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hz(i64);

impl Hz {
    pub const ZERO: Self = Self(0);
    /// Sums of a few frequencies up to this one cannot overflow.
    pub const MAX: Self = Self::new(1_000_000_000_000);

    pub const fn new(hertz: i64) -> Self {
        Self(hertz * MICRO)
    }

    pub const fn from_microhertz(microhertz: i64) -> Self {
        Self(microhertz)
    }

    /// Rounds to the nearest microhertz, within ±[`Hz::MAX`].
    pub fn from_f64(hertz: f64) -> Self {
        Self(((hertz * 1e6).round() as i64).clamp(-Self::MAX.0, Self::MAX.0))
    }

    pub const fn microhertz(self) -> i64 {
        self.0
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / 1e6
    }

    pub const fn abs(self) -> Self {
        Self(self.0.abs())
    }

    /// How many samples at rate `to` lie before sample `index` at this rate.
    pub fn rescale(self, index: u64, to: Self) -> u64 {
        (u128::from(index) * to.0 as u128).div_ceil(self.0 as u128) as u64
    }
}

impl Add for Hz {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Hz {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Neg for Hz {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl Mul<i64> for Hz {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Self(self.0 * factor)
    }
}

impl Div<i64> for Hz {
    type Output = Self;
    fn div(self, divisor: i64) -> Self {
        Self(self.0 / divisor)
    }
}

/// Every digit, in the unit that a person would pick: `7.074 MHz`.
impl fmt::Display for Hz {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.0.unsigned_abs();
        let units = [(15, "GHz"), (12, "MHz"), (9, "kHz")];
        let (places, unit) = units.into_iter().find(|&(places, _)| size >= 10u64.pow(places)).unwrap_or((6, "Hz"));
        let one = 10u64.pow(places);
        let digits = format!("{}.{:0width$}", size / one, size % one, width = places as usize);
        let sign = if self.0 < 0 { "-" } else { "" };
        f.pad(&format!("{sign}{} {unit}", digits.trim_end_matches('0').trim_end_matches('.')))
    }
}

impl fmt::Debug for Hz {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_every_digit_and_no_more() {
        assert_eq!(Hz::new(7_074_000).to_string(), "7.074 MHz");
        assert_eq!(Hz::from_f64(10_000_000.001).to_string(), "10.000000001 MHz");
        assert_eq!(Hz::new(-200).to_string(), "-200 Hz");
        assert_eq!(Hz::new(10_000).to_string(), "10 kHz");
        assert_eq!(Hz::ZERO.to_string(), "0 Hz");
    }

    #[test]
    fn rescaling_counts_the_samples_before_an_instant() {
        assert_eq!(Hz::new(384_000).rescale(384_000, Hz::new(11_025)), 11_025);
        assert_eq!(Hz::new(384_000).rescale(1, Hz::new(10)), 1);
    }
}
