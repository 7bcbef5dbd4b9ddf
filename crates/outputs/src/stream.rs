//! What an output is told about its stream.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_dsp::Hz;

use ozyd_protocols::Format;
use ozyd_protocols::frame::Flags;

#[derive(Clone, Debug, PartialEq)]
pub struct StreamInfo {
    pub id: u32,
    pub name: String,
    /// What a chain is tuned to; the centre of a spectrum's bin 0.
    pub frequency: Hz,
    /// A chain's sample rate; the width of all a spectrum's bins together.
    pub rate: Hz,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// With `fixed_gain`, an integer's full scale is 1.0; without, integers scale themselves.
    Iq {
        fixed_gain: bool,
    },
    /// Real samples. An integer's full scale is 1.0: AGC, a fixed gain or the FM limiter has set the level.
    Audio,
    Spectrum {
        bins: u32,
        interval: Duration,
    },
}

/// The name of its table in the configuration: `chain.ft8`.
impl fmt::Display for StreamInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if matches!(self.shape, Shape::Spectrum { .. }) { "spectrum" } else { "chain" };
        write!(f, "{kind}.{}", self.name)
    }
}

impl StreamInfo {
    pub fn bytes_per_second(&self, format: Format) -> f64 {
        let samples = match self.shape {
            Shape::Iq { .. } | Shape::Audio => self.rate.as_f64(),
            Shape::Spectrum { bins, interval } => f64::from(bins) / interval.as_secs_f64(),
        };
        samples * format.sample_bytes() as f64
    }

    /// The frequency in the middle of the stream.
    pub fn center(&self) -> Hz {
        match self.shape {
            Shape::Iq { .. } | Shape::Audio => self.frequency,
            Shape::Spectrum { .. } => self.frequency + self.rate / 2,
        }
    }
}

/// Samples that share their flags, or one row.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    pub index: u64,
    pub utc: Timestamp,
    pub flags: Flags,
    /// I and Q by turns, audio, or dBFS.
    pub values: &'a [f32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Framed,
    /// Bare samples.
    Raw,
    /// VITA-49 data and context packets of `cs16`, over UDP.
    Difi,
    /// Bare samples in ZeroMQ's messages, over TCP.
    Zmq,
    /// The same with GNU Radio's stream tags, which say what is missing.
    TaggedZmq,
}

impl Framing {
    /// Whether it has no way to say that something is missing.
    pub fn is_bare(self) -> bool {
        matches!(self, Self::Raw | Self::Zmq)
    }
}

impl fmt::Display for Framing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Framed => "framed",
            Self::Raw => "raw",
            Self::Difi => "difi",
            Self::Zmq => "zmq",
            Self::TaggedZmq => "tagged zmq",
        })
    }
}

#[cfg(test)]
impl StreamInfo {
    pub(crate) fn example(shape: Shape) -> Self {
        Self { id: 1, name: "ft8".into(), frequency: Hz::new(7_074_000), rate: Hz::new(12_000), shape }
    }
}

#[cfg(test)]
impl<'a> Chunk<'a> {
    pub(crate) fn example(index: u64, values: &'a [f32]) -> Self {
        Self { index, utc: "2026-01-02T03:04:05Z".parse().unwrap(), flags: Flags::empty(), values }
    }
}
