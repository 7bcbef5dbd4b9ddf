//! The modes that a skimmer decodes.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[serde(into = "&'static str", try_from = "&str")]
pub enum DigitalMode {
    Ft8,
    Ft4,
    Wspr,
    #[strum(serialize = "fst4w-120")]
    Fst4w120,
    #[strum(serialize = "fst4w-300")]
    Fst4w300,
    #[strum(serialize = "fst4w-900")]
    Fst4w900,
    #[strum(serialize = "fst4w-1800")]
    Fst4w1800,
}

impl DigitalMode {
    /// Of the audio that the decoders take.
    pub const SAMPLE_RATE: u32 = 12_000;

    /// Slots count from midnight UTC.
    pub fn slot(self) -> Duration {
        Duration::from_millis(match self {
            Self::Ft8 => 15_000,
            Self::Ft4 => 7_500,
            Self::Wspr | Self::Fst4w120 => 120_000,
            Self::Fst4w300 => 300_000,
            Self::Fst4w900 => 900_000,
            Self::Fst4w1800 => 1_800_000,
        })
    }

    pub fn slot_samples(self) -> usize {
        self.slot().as_millis() as usize * (Self::SAMPLE_RATE as usize / 1000)
    }

    /// Whether its messages are a call, a locator and a power, rather than parts of a contact.
    pub fn is_beacon(self) -> bool {
        !matches!(self, Self::Ft8 | Self::Ft4)
    }

    /// As other programs and the collectors call it.
    pub fn family(self) -> &'static str {
        match self {
            Self::Ft8 => "FT8",
            Self::Ft4 => "FT4",
            Self::Wspr => "WSPR",
            Self::Fst4w120 | Self::Fst4w300 | Self::Fst4w900 | Self::Fst4w1800 => "FST4W",
        }
    }

    /// The hertz above the dial that its decoder needs. What lies outside cannot take up a slot's 16 bits.
    pub fn passband(self) -> [i64; 2] {
        if self.is_beacon() { [1250, 1750] } else { [100, 4100] }
    }
}
