//! The boards, and what each can do.

use std::fmt;

use ozyd_dsp::Hz;
use strum::{Display, EnumString, VariantArray, VariantNames};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
pub enum Protocol {
    /// The frames of Ozy, over USB or UDP.
    #[strum(serialize = "1")]
    One,
    #[strum(serialize = "2")]
    Two,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Board {
    /// Mercury on the Atlas bus, behind Metis or Ozy.
    #[strum(to_string = "atlas", serialize = "metis")]
    Atlas,
    Hermes,
    Angelia,
    Orion,
    #[strum(to_string = "orion2", serialize = "orion-mkii")]
    Orion2,
    Saturn,
    #[strum(to_string = "hermes-lite2", serialize = "hermes-lite-2", serialize = "hermes-lite", serialize = "hl2")]
    HermesLite2,
    RedPitaya,
}

/// The gains that a board offers, in dB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gains {
    pub least: i8,
    pub most: i8,
    pub step: i8,
    pub default: i8,
}

impl Gains {
    pub fn find(self, gain_db: f64) -> Option<i8> {
        (self.least..=self.most).step_by(self.step as usize).find(|&gain| f64::from(gain) == gain_db)
    }
}

impl fmt::Display for Gains {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {} in steps of {}", self.least, self.most, self.step)
    }
}

impl Board {
    pub const fn adc_rate(self) -> Hz {
        Hz::new(if matches!(self, Self::HermesLite2) { 76_800_000 } else { 122_880_000 })
    }

    pub const fn speaks(self, protocol: Protocol) -> bool {
        !matches!((self, protocol), (Self::HermesLite2 | Self::RedPitaya, Protocol::Two))
    }

    pub const fn adcs(self) -> u8 {
        if matches!(self, Self::Angelia | Self::Orion | Self::Orion2 | Self::Saturn) { 2 } else { 1 }
    }

    pub const fn gains(self) -> Gains {
        match self {
            Self::Atlas => Gains { least: -30, most: 0, step: 10, default: 0 },
            Self::HermesLite2 => Gains { least: -12, most: 48, step: 1, default: 20 },
            _ => Gains { least: -31, most: 0, step: 1, default: 0 },
        }
    }

    /// The most that any firmware has. Discovery may tell of fewer.
    pub const fn receivers(self, protocol: Protocol) -> usize {
        match (protocol, self) {
            (Protocol::Two, _) => 10,
            (_, Self::Atlas | Self::Hermes) => 4,
            (_, Self::RedPitaya) => 8,
            (_, Self::HermesLite2) => 12,
            _ => 7,
        }
    }

    /// The step of its oscillator, in 2^-32 turns an ADC sample, when it is asked for `hertz`.
    pub fn phase_word(self, hertz: u32) -> u32 {
        // The FPGA multiplies by the clock's period in 57 bits. Mercury cuts the fraction off, and later boards round.
        let period = (1u64 << 57).div_ceil(self.adc_rate().as_f64() as u64);
        let half = if self == Self::Atlas { 0 } else { 1 << 24 };
        ((u64::from(hertz) * period + half) >> 25) as u32
    }

    /// Where it really tunes when it is asked for `hertz`, by its own clock.
    pub fn tuned(self, hertz: u32) -> Hz {
        let scaled = i128::from(self.phase_word(hertz)) * i128::from(self.adc_rate().microhertz());
        Hz::from_microhertz(((scaled + (1 << 31)) >> 32) as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tuning_leaves_a_remainder_except_on_multiples_of_9375_hz() {
        assert_eq!(Board::Hermes.phase_word(10_000_000), 349_525_333);
        assert_eq!(Board::Hermes.tuned(10_000_000), Hz::from_microhertz(9_999_999_990_463));
        for board in <Board as VariantArray>::VARIANTS {
            assert_eq!(board.tuned(757 * 9375), Hz::new(757 * 9375), "{board}");
        }
    }
}
