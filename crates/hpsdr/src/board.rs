//! The boards, and what each can do.

use std::fmt;

use ozyd_dsp::Hz;
use strum::{Display, EnumString, VariantArray, VariantNames};

use crate::Rate;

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
    /// A Hermes with a smaller FPGA, as in the ANAN-10E and 100B.
    #[strum(to_string = "anan-10e", serialize = "anan-100b")]
    Anan10e,
    Angelia,
    Orion,
    #[strum(to_string = "orion2", serialize = "orion-mkii")]
    Orion2,
    Saturn,
    G2e,
    #[strum(to_string = "hermes-lite2", serialize = "hermes-lite-2", serialize = "hermes-lite", serialize = "hl2")]
    HermesLite2,
    /// A Hermes-Lite 2 with the gateware that trades its sharp filters and its transmitter for ten receivers.
    #[strum(to_string = "hermes-lite2-10rx", serialize = "hl2-10rx")]
    HermesLite2Rx10,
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
    /// The board that this one is a cut-down form of, or else itself.
    pub const fn family(self) -> Self {
        match self {
            Self::Anan10e => Self::Hermes,
            Self::HermesLite2Rx10 => Self::HermesLite2,
            other => other,
        }
    }

    pub const fn is_hermes_lite(self) -> bool {
        matches!(self.family(), Self::HermesLite2)
    }

    /// These receive through band-pass filters, a set for each ADC, where older boards have Alex.
    pub const fn has_band_pass_filters(self) -> bool {
        matches!(self, Self::Orion2 | Self::Saturn | Self::G2e)
    }

    /// The one rate of a board that has no other.
    pub const fn only_rate(self) -> Option<Rate> {
        if matches!(self, Self::HermesLite2Rx10) { Some(Rate::K192) } else { None }
    }

    /// How far from its centre a receiver is free of droop and aliases, where that is well short of half the rate.
    pub const fn usable_offset(self) -> Option<Hz> {
        if matches!(self, Self::HermesLite2Rx10) { Some(Hz::new(35_000)) } else { None }
    }

    /// The packets of 512 samples that make one capture of the bandscope.
    pub const fn capture_packets(self, protocol: Protocol) -> u8 {
        match (self, protocol) {
            (Self::HermesLite2 | Self::HermesLite2Rx10, _) | (Self::Anan10e, Protocol::Two) => 4,
            (Self::Anan10e, Protocol::One) => 16,
            _ => 32,
        }
    }

    pub const fn adc_rate(self) -> Hz {
        Hz::new(if self.is_hermes_lite() { 76_800_000 } else { 122_880_000 })
    }

    pub const fn speaks(self, protocol: Protocol) -> bool {
        !matches!((self.family(), protocol), (Self::HermesLite2 | Self::RedPitaya, Protocol::Two))
    }

    pub const fn adcs(self) -> u8 {
        if matches!(self, Self::Angelia | Self::Orion | Self::Orion2 | Self::Saturn) { 2 } else { 1 }
    }

    pub const fn gains(self) -> Gains {
        match self.family() {
            Self::Atlas => Gains { least: -30, most: 0, step: 10, default: 0 },
            Self::HermesLite2 => Gains { least: -12, most: 48, step: 1, default: 20 },
            _ => Gains { least: -31, most: 0, step: 1, default: 0 },
        }
    }

    /// The most that any firmware has. Discovery may tell of fewer.
    pub const fn receivers(self, protocol: Protocol) -> usize {
        match (protocol, self) {
            (_, Self::Anan10e) => 2,
            (Protocol::Two, _) | (_, Self::HermesLite2Rx10) => 10,
            (_, Self::Atlas | Self::Hermes | Self::G2e) => 4,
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
