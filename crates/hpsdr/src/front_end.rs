//! The choices that a radio's registers offer. Discriminants are the values on the wire.

use ozyd_dsp::Hz;
use serde::Deserialize;
use strum::{Display, EnumString, VariantArray, VariantNames};

/// The sample rate, common to all receivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Rate {
    K48 = 0,
    K96 = 1,
    K192 = 2,
    K384 = 3,
}

impl Rate {
    pub fn from_hz(rate: Hz) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|candidate| candidate.hz() == rate)
    }

    pub const fn hz(self) -> Hz {
        Hz::new(48_000 << self as u8)
    }
}

/// Alex's attenuator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Attenuation {
    Db0 = 0,
    Db10 = 1,
    Db20 = 2,
    Db30 = 3,
}

impl Attenuation {
    pub fn from_gain_db(gain_db: f64) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|&step| f64::from(step as u8) * -10.0 == gain_db)
    }
}

/// A socket on Alex. The last three can only receive, and do not pass through the low-pass filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Display, EnumString, VariantArray, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Antenna {
    #[default]
    Ant1,
    Ant2,
    Ant3,
    Rx1,
    Rx2,
    Xvtr,
}

/// Where an Atlas system takes its 10 MHz from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Display, EnumString, VariantArray, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Reference {
    /// The Atlas bus, driven by Excalibur or another standard.
    External = 0,
    Penelope = 1,
    /// Mercury's own oscillator.
    #[default]
    Internal = 2,
}
