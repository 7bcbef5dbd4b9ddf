//! The choices that a radio's registers offer. Discriminants are the values on the wire.

use ozyd_dsp::Hz;
use strum::{Display, EnumString, VariantArray, VariantNames};

use crate::Board;

/// The sample rate, common to all receivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Rate {
    K48 = 0,
    K96 = 1,
    K192 = 2,
    K384 = 3,
    /// Protocol 2 only, like the next.
    K768 = 4,
    K1536 = 5,
}

impl Rate {
    pub fn from_hz(rate: Hz) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|candidate| candidate.hz() == rate)
    }

    pub const fn hz(self) -> Hz {
        Hz::new(48_000 << self as u8)
    }
}

/// A socket on Alex. The last three can only receive, and do not pass through the low-pass filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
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

impl Antenna {
    /// Which of ANT1 to ANT3 is connected, from 0.
    pub(crate) fn socket(self) -> u8 {
        if self.is_receive_only() { 0 } else { self as u8 }
    }

    /// Its bits in C3 of register 0.
    pub(crate) fn input(self, board: Board) -> u8 {
        // Alex needs its RX OUT relay switched too, which the later filter boards do not have.
        let rx_out = if board.has_band_pass_filters() { 0 } else { 0x80 };
        if self.is_receive_only() { rx_out | (self as u8 - 2) << 5 } else { 0 }
    }

    pub fn is_receive_only(self) -> bool {
        matches!(self, Self::Rx1 | Self::Rx2 | Self::Xvtr)
    }
}

/// Where an Atlas system takes its 10 MHz from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Reference {
    /// The Atlas bus, driven by Excalibur or another standard.
    External = 0,
    Penelope = 1,
    /// Mercury's own oscillator.
    #[default]
    Internal = 2,
}
