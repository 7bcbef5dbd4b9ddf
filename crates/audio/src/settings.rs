//! A chain's keys, wherever they were typed.

use std::fmt;
use std::time::Duration;

use ozyd_dsp::Hz;

use crate::Mode;

/// What is `None` takes the mode's default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    pub mode: Mode,
    pub sample_rate: Option<u32>,
    pub passband: Option<[Hz; 2]>,
    pub transition: Option<Hz>,
    pub stopband_db: Option<f64>,
    pub gain: Option<Gain>,
    pub squelch: Option<Threshold>,
    /// A time constant; zero for none.
    pub deemphasis: Option<Duration>,
    pub pitch: Option<Hz>,
}

impl Settings {
    pub fn rate(&self) -> u32 {
        self.sample_rate.unwrap_or(self.mode.default_rate())
    }

    /// What a receiver must cover, from the chain's frequency. The default of `iq` gives way to any receiver.
    pub fn needs(&self) -> [Hz; 2] {
        let default = if self.mode == Mode::Iq { [Hz::ZERO; 2] } else { self.mode.default_filter(self.rate()).0 };
        self.passband.unwrap_or(default)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gain {
    Auto,
    Decibels(f64),
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => write!(f, "auto"),
            Self::Decibels(decibels) => write!(f, "{decibels} dB"),
        }
    }
}

/// The level in the passband at which a squelch opens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    Dbfs(f64),
    AboveNoiseDb(f64),
}

impl Threshold {
    /// No signal is above full scale and none is under the noise, so the sign says which is meant.
    pub fn from_decibels(decibels: f64) -> Self {
        if decibels < 0.0 { Self::Dbfs(decibels) } else { Self::AboveNoiseDb(decibels) }
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dbfs(level) => write!(f, "{level} dBFS"),
            Self::AboveNoiseDb(margin) => write!(f, "{margin} dB above the noise"),
        }
    }
}
