//! A stream as the recorder sees it, whatever its samples are.

use jiff::{SignedDuration, Timestamp};
use ozyd_dsp::Hz;
use ozyd_formats::sigmf::Metadata;
use serde::{Deserialize, Serialize};

use super::Contents;
use super::conditions::Conditions;
use crate::{Shape, StreamInfo};
use ozyd_protocols::Format;
use ozyd_protocols::frame::{Flags, Frame, Header};

/// Steering can part a stream's time from its count of samples by so many seconds, and this share of the time between.
const STEERING: (f64, f64) = (0.1, 500e-6);

/// What stays the same throughout. A unit is the least that can be written: a sample, a row or a raw frame.
pub struct RecordedStream {
    /// Such as `chain.ft8`.
    pub owner: String,
    /// Or rows a second.
    pub samples_per_second: f64,
    pub unit_samples: u64,
    /// A unit that stands in for a missing one. Empty where nothing does.
    pub silence: Vec<u8>,
    /// What each file's starts from.
    pub metadata: Metadata,
}

/// Where a sample lies in its stream.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub index: u64,
    pub utc: Timestamp,
}

impl Position {
    pub fn after(self, samples: u64, track: &RecordedStream) -> Self {
        Self { index: self.index + samples, utc: self.utc.checked_add(track.time_of(samples)).unwrap_or(self.utc) }
    }

    /// The samples from here to `later` by their indices, if their times bear that out.
    pub fn counted_to(self, later: Self, track: &RecordedStream) -> Option<u64> {
        let seconds = later.utc.duration_since(self.utc).as_secs_f64();
        let agrees = |&samples: &u64| (track.seconds(samples) - seconds).abs() < STEERING.0 + STEERING.1 * seconds;
        later.index.checked_sub(self.index).filter(agrees)
    }
}

/// Whole units that follow one another and share their flags.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub index: u64,
    pub utc: Timestamp,
    pub flags: Flags,
    pub frequency: Hz,
    /// The amplitude that the format's full scale stands for.
    pub full_scale: f64,
    pub conditions: Conditions,
    pub samples: u64,
    /// Without any, the samples are silence.
    pub bytes: &'a [u8],
}

impl<'a> Run<'a> {
    pub fn of(frame: &Frame<'a>, samples: u64) -> Self {
        let Header { index, utc, flags, frequency, scale, format, .. } = frame.header;
        let full_scale = f64::from(scale * format.full_scale());
        let (flags, conditions) = (flags - Flags::DBM, Conditions::default());
        Self { index, utc, flags, frequency, full_scale, conditions, samples, bytes: frame.payload }
    }

    pub fn start(&self) -> Position {
        Position { index: self.index, utc: self.utc }
    }
}

impl RecordedStream {
    pub fn of(stream: &StreamInfo, contents: Contents) -> Self {
        let format = contents.format();
        let (samples_per_second, silence) = match stream.shape {
            Shape::Spectrum { interval, .. } => (interval.as_secs_f64().recip(), Vec::new()),
            _ => (stream.rate.as_f64(), vec![format.silence(); format.sample_bytes()]),
        };
        let metadata = Metadata::new(datatype(format), samples_per_second, stream.to_string());
        Self { owner: stream.to_string(), samples_per_second, unit_samples: 1, silence, metadata }
    }

    pub fn seconds(&self, samples: u64) -> f64 {
        samples as f64 / self.samples_per_second
    }

    pub fn time_of(&self, samples: u64) -> SignedDuration {
        SignedDuration::from_secs_f64(self.seconds(samples))
    }

    /// The first `samples` of a run, and the rest.
    pub fn split<'a>(&self, run: Run<'a>, samples: u64) -> (Run<'a>, Run<'a>) {
        if samples == 0 {
            return (Run { samples, bytes: &[], ..run }, run);
        }
        let unit_bytes = run.bytes.len() / (run.samples / self.unit_samples) as usize;
        let (first, bytes) = run.bytes.split_at((samples / self.unit_samples) as usize * unit_bytes);
        let (Position { index, utc }, flags) = (run.start().after(samples, self), run.flags - Flags::AT_START);
        let rest = Run { index, utc, flags, samples: run.samples - samples, bytes, ..run };
        (Run { samples, bytes: first, ..run }, rest)
    }
}

fn datatype(format: Format) -> &'static str {
    match format {
        Format::Cf32 => "cf32_le",
        Format::Cs16 => "ci16_le",
        Format::Cu8 => "cu8",
        Format::F32 => "rf32_le",
        Format::S16 => "ri16_le",
        Format::Ulaw | Format::U8 => "ru8",
    }
}
