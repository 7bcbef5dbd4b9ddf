//! One recording, ready to play, and the trimming of it to a stretch of time.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use ozyd_dsp::Hz;

use super::format::Decoding;
use super::samples::Location;
use super::stretches::{Boundary, Stretch};

pub(super) struct Part {
    pub location: Location,
    /// Those that are played, of the bytes at that location.
    pub bytes: Range<u64>,
    pub decoding: Decoding,
    /// In words.
    pub format: String,
    /// Never empty, unless it has been trimmed away.
    pub stretches: Vec<Stretch>,
    pub rate: Hz,
    /// Samples in a second of UTC.
    pub clock_rate: f64,
    pub centers: Vec<Hz>,
    /// The rate and the centres that it states itself, whatever the configuration says.
    pub stated: (Option<Hz>, Vec<Hz>),
    pub usable_offset: Option<Hz>,
    /// Of its first sample.
    pub start_time: Option<Timestamp>,
    pub first_index: Option<u64>,
    pub warnings: Vec<String>,
    /// What to say if it has no start time, and plays alone.
    pub undated: Option<String>,
}

impl Part {
    /// Its gaps included.
    pub fn samples(&self) -> u64 {
        let rows = self.decoding.layout().rows as u64;
        self.stretches
            .iter()
            .fold(0, |sum, stretch| sum.saturating_add(stretch.boundary.missing + stretch.frames * rows))
    }

    /// The time after its last sample, if it starts at `start`.
    pub fn end_time(&self, start: Timestamp) -> Timestamp {
        self.stretches.iter().fold(start, |time, stretch| self.times(time, stretch).end)
    }

    /// Leaves out what lies before `from`, and from `to` on. It must have a start time.
    pub fn trim(&mut self, from: Option<Timestamp>, to: Option<Timestamp>) {
        let Some(mut time) = self.start_time else { return };
        let (rows, frame_bytes) = (self.decoding.layout().rows as u64, self.decoding.frame_bytes() as u64);
        let (mut kept, mut passed, mut length) = (Vec::<Stretch>::new(), 0, 0);
        for stretch in std::mem::take(&mut self.stretches) {
            let times = self.times(time, &stretch);
            time = times.end;
            // The nearest sample, so that a time which a rounded clock gives for it does not miss it.
            let frames_before = |limit: Timestamp| {
                let samples = (limit.duration_since(times.start).as_secs_f64() * self.clock_rate).round() as u64;
                samples.div_ceil(rows).min(stretch.frames)
            };
            let first = from.filter(|_| kept.is_empty()).map_or(0, frames_before);
            let (end, Boundary { header_bytes, missing, flags, .. }) =
                (to.map_or(stretch.frames, frames_before).max(first), stretch.boundary);
            if kept.is_empty() {
                self.bytes.start += header_bytes + first * frame_bytes;
                passed += missing + first * rows;
                if first < end {
                    let utc = self.later(times.start, first * rows);
                    let flags = if first == 0 { flags } else { Default::default() };
                    let boundary = Boundary { flags, ..Boundary::default() };
                    kept.push(Stretch { boundary, frames: end - first, ..stretch });
                    (self.start_time, length) = (Some(utc), (end - first) * frame_bytes);
                }
            } else if end > 0 || stretch.frames == 0 {
                kept.push(Stretch { frames: end, ..stretch });
                length += header_bytes + end * frame_bytes;
            }
            if end < stretch.frames {
                self.bytes.end = self.bytes.start + length;
                break;
            }
        }
        (self.stretches, self.first_index) = (kept, self.first_index.map(|index| index.saturating_add(passed)));
    }

    /// Those of a stretch's samples, where the stretch before it ends at `before`.
    fn times(&self, before: Timestamp, Stretch { boundary, frames, .. }: &Stretch) -> Range<Timestamp> {
        let start = boundary.utc.unwrap_or_else(|| self.later(before, boundary.missing));
        start..self.later(start, frames * self.decoding.layout().rows as u64)
    }

    pub fn later(&self, time: Timestamp, samples: u64) -> Timestamp {
        let length = SignedDuration::try_from_secs_f64(samples as f64 / self.clock_rate).ok();
        length.and_then(|length| time.checked_add(length).ok()).unwrap_or(Timestamp::MAX)
    }
}

/// From the first sample to the last, of dated parts.
pub(super) fn span<'a>(parts: impl IntoIterator<Item = &'a Part>) -> [Timestamp; 2] {
    parts.into_iter().fold([Timestamp::MAX, Timestamp::MIN], |[from, to], part| {
        let start = part.start_time.unwrap_or_default();
        [from.min(start), to.max(part.end_time(start))]
    })
}
