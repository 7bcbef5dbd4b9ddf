//! The modes, and the defaults of each. Every match here names every mode, so that a new one must be decided on.

use std::time::Duration;

use ozyd_dsp::{ChainSpec, Hz};
use strum::{Display, EnumString, VariantNames};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Mode {
    #[default]
    Iq,
    Usb,
    Lsb,
    Cw,
    Am,
    /// Synchronous AM.
    Sam,
    Fm,
    /// Broadcast FM, in mono.
    Wfm,
}

/// How a mode's output comes from the I/Q.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Iq,
    /// The audio is the real part of the I/Q, at the same rate.
    Sideband,
    Am,
    Fm,
}

/// Under this rate, the defaults of the sideband modes shrink with it.
const FULL_SIZE_RATE: u32 = 8_000;

impl Mode {
    pub(crate) fn family(self) -> Family {
        match self {
            Self::Iq => Family::Iq,
            Self::Usb | Self::Lsb | Self::Cw => Family::Sideband,
            Self::Am | Self::Sam => Family::Am,
            Self::Fm | Self::Wfm => Family::Fm,
        }
    }

    pub(crate) fn default_rate(self) -> u32 {
        match self {
            Self::Wfm => 48_000,
            Self::Iq | Self::Usb | Self::Lsb | Self::Cw | Self::Am | Self::Sam | Self::Fm => 12_000,
        }
    }

    pub(crate) fn default_deemphasis(self) -> Option<Duration> {
        match self {
            Self::Wfm => Some(Duration::from_micros(50)),
            Self::Iq | Self::Usb | Self::Lsb | Self::Cw | Self::Am | Self::Sam | Self::Fm => None,
        }
    }

    /// The passband and the transition.
    pub(crate) fn default_filter(self, rate: u32) -> ([Hz; 2], Hz) {
        let (low, high, transition) = match self {
            Self::Iq => {
                let spec = ChainSpec::iq(Hz::ZERO, rate);
                return (spec.passband, spec.transition);
            }
            Self::Usb => (200, 3_000, 200),
            Self::Lsb => (-3_000, -200, 200),
            Self::Cw => (-250, 250, 100),
            Self::Am | Self::Sam => (-4_500, 4_500, 500),
            Self::Fm => (-8_000, 8_000, 4_000),
            Self::Wfm => (-100_000, 100_000, 40_000),
        };
        ([self.fitted(low, rate), self.fitted(high, rate)], self.fitted(transition, rate))
    }

    /// The tone that a carrier on the chain's frequency makes.
    pub(crate) fn default_pitch(self, rate: u32) -> Hz {
        match self {
            Self::Cw => self.fitted(700, rate),
            Self::Iq | Self::Usb | Self::Lsb | Self::Am | Self::Sam | Self::Fm | Self::Wfm => Hz::ZERO,
        }
    }

    fn fitted(self, hertz: i64, rate: u32) -> Hz {
        let room = if self.family() == Family::Sideband { rate.min(FULL_SIZE_RATE) } else { FULL_SIZE_RATE };
        Hz::new(hertz) * room.into() / FULL_SIZE_RATE.into()
    }
}
