//! What the daemon and the driver's process tell each other. Both are the same program, so there is no version.
//!
//! The daemon writes lines of JSON. The driver writes packets: a [`PacketHeader`], and samples or an [`Event`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The daemon's first line.
#[derive(Serialize, Deserialize)]
pub enum Task {
    List,
    /// Opens a device only to learn what it can do.
    Probe(String),
    Stream(Box<Setup>),
}

/// Frequencies and rates are in hertz by the radio's own clock.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub device: String,
    pub channel: usize,
    /// As SoapySDR names it.
    pub format: String,
    pub sample_bytes: usize,
    pub sample_rate: f64,
    pub bandwidth: Option<f64>,
    pub center: f64,
    /// Another centre will do, if the radio cannot have this one.
    pub roams: bool,
    pub antenna: Option<String>,
    /// Switches the radio's own AGC off.
    pub holds_gain: bool,
    pub gain_db: Option<f64>,
    /// With no `gain_db`, an automatic gain starts in the middle of the range.
    pub auto_gain: bool,
    pub gains: Vec<(String, f64)>,
    pub settings: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub enum Order {
    Tune(f64),
    SetGain(f64),
}

/// What a device can do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceFacts {
    pub name: String,
    /// Each the lowest and the highest of a stretch.
    pub sample_rates: Vec<[f64; 2]>,
    pub frequencies: Option<[f64; 2]>,
    /// `None` if it has no gain to set.
    pub gains_db: Option<[f64; 2]>,
    /// Ascending, for an automatic gain to choose from.
    pub gain_steps_db: Vec<f64>,
    pub antennas: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// Each device's arguments.
    Listed(Vec<BTreeMap<String, String>>),
    Probed(DeviceFacts),
    Opened {
        facts: DeviceFacts,
        center: f64,
        gain_db: Option<f64>,
    },
    /// The answer to each [`Order::Tune`].
    Tuned(Result<(), String>),
    /// The answer to each [`Order::SetGain`], with the gain that the driver says it has.
    GainSet(f64),
    /// Samples were lost before the next ones.
    Overflow,
    Warning(String),
    /// The last word.
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct PacketHeader {
    pub is_samples: bool,
    pub length: u32,
    /// The driver's time for the first sample, from any origin.
    pub nanoseconds: Option<i64>,
}

impl PacketHeader {
    pub const BYTES: usize = 14;

    pub fn encode(self) -> Vec<u8> {
        let flags = [self.is_samples.into(), self.nanoseconds.is_some().into()];
        [&flags[..], &self.length.to_ne_bytes(), &self.nanoseconds.unwrap_or_default().to_ne_bytes()].concat()
    }

    pub fn decode([is_samples, has_time, a, b, c, d, time @ ..]: [u8; Self::BYTES]) -> Self {
        let nanoseconds = (has_time != 0).then_some(i64::from_ne_bytes(time));
        Self { is_samples: is_samples != 0, length: u32::from_ne_bytes([a, b, c, d]), nanoseconds }
    }
}
