//! A stream as the recorder sees it, whatever its samples are.

use jiff::{SignedDuration, Timestamp};
use ozyd_dsp::Hz;
use ozyd_formats::sigmf::Metadata;

use super::Contents;
use crate::{Shape, StreamInfo};
use ozyd_protocols::Format;
use ozyd_protocols::frame::{Flags, Frame, Header};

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

/// Whole units that follow one another and share their flags.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub index: u64,
    pub utc: Timestamp,
    pub flags: Flags,
    pub frequency: Hz,
    /// The amplitude that the format's full scale stands for.
    pub full_scale: f64,
    pub samples: u64,
    pub bytes: &'a [u8],
}

impl<'a> Run<'a> {
    pub fn of(frame: &Frame<'a>, samples: u64) -> Self {
        let Header { index, utc, flags, frequency, scale, format, .. } = frame.header;
        let full_scale = f64::from(scale * format.full_scale());
        Self { index, utc, flags: flags - Flags::DBM, frequency, full_scale, samples, bytes: frame.payload }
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
        let unit_bytes = run.bytes.len() / (run.samples / self.unit_samples) as usize;
        let (first, bytes) = run.bytes.split_at((samples / self.unit_samples) as usize * unit_bytes);
        let rest = Run {
            index: run.index + samples,
            utc: run.utc.checked_add(self.time_of(samples)).unwrap_or(run.utc),
            flags: run.flags - Flags::AT_START,
            samples: run.samples - samples,
            bytes,
            ..run
        };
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
