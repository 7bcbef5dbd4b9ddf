//! The stretches of UTC that `every` cuts a stream into. They count from 1970, and so from each midnight if they
//! divide a day.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::run::{Position, RecordedStream};

/// Times are rounded, so a sample that is meant for a boundary may seem this much early, or half a sample if less.
const ROUNDING_NANOSECONDS: f64 = 100.0;
/// A slot may lack this much at its ends, up to a hundredth of it.
const SLACK_SECONDS: f64 = 0.05;
/// How far a radio's clock may be off.
pub const CLOCK_ERROR: f64 = 200e-6;
/// Slots of up to WSPR's length are for decoders, which have no use for part of one. Longer ones are for keeping.
pub const LONGEST_SHORT: Duration = Duration::from_secs(120);
/// A file's end may seem this much later than the sample that goes on with it, or a unit if that is more.
const OVERLAP: SignedDuration = SignedDuration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot {
    /// In nanoseconds.
    start: i128,
    every: Duration,
}

impl Slot {
    pub fn at(utc: Timestamp, every: Duration, track: &RecordedStream) -> Self {
        let nanoseconds = rounded_up(utc, track);
        Self { start: nanoseconds - nanoseconds.rem_euclid(every.as_nanos() as i128), every }
    }

    pub fn start(self) -> Timestamp {
        Timestamp::from_nanosecond(self.start).expect("a frame's time is far from the ends of the range")
    }

    pub fn next(self) -> Self {
        Self { start: self.start + self.every.as_nanos() as i128, ..self }
    }

    /// How many samples from `utc` on are in units that start within the slot.
    pub fn samples_left(self, utc: Timestamp, track: &RecordedStream) -> u64 {
        let samples = (self.next().start - rounded_up(utc, track)) as f64 / 1e9 * track.samples_per_second;
        (samples / track.unit_samples as f64).ceil() as u64 * track.unit_samples
    }

    pub fn is_long(self) -> bool {
        self.every > LONGEST_SHORT
    }

    /// How many samples belong between a file's `end` and `next`, which are both in this slot. `None` if `next` is the
    /// earlier by more than the `doubt` about the end. Indices are exact, so they count if they are of `one_timeline`.
    pub fn missing_between(
        self,
        end: Position,
        next: Position,
        one_timeline: bool,
        doubt: SignedDuration,
        track: &RecordedStream,
    ) -> Option<u64> {
        let (unit, room) = (track.unit_samples, self.samples_left(end.utc, track));
        let slack = if track.silence.is_empty() { OVERLAP } else { OVERLAP.max(track.time_of(unit)) };
        // Counted from the slot's end, a slot gets its exact length wherever a restart puts the samples' instants.
        let timed = room.saturating_sub(self.samples_left(next.utc, track));
        let counted = end.counted_to(next, track).filter(|_| one_timeline).map(|samples| samples / unit * unit);
        let missing = counted.or(Some(timed).filter(|_| end.utc.duration_since(next.utc) < slack + doubt))?;
        Some(missing.min(room.saturating_sub(unit)))
    }

    /// The samples that the slot would have had before `first`: where they start, and how many they are.
    pub fn before(self, first: Position, track: &RecordedStream) -> (Position, u64) {
        let samples = (rounded_up(first.utc, track) - self.start) as f64 / 1e9 * track.samples_per_second;
        let samples = samples as u64 / track.unit_samples * track.unit_samples;
        let utc = self.start().max(first.utc - track.time_of(samples));
        (Position { index: first.index.saturating_sub(samples), utc }, samples)
    }

    pub fn is_filled_by(self, samples: u64, track: &RecordedStream) -> bool {
        let every = self.every.as_secs_f64();
        let slack = SLACK_SECONDS.min(every / 100.0) + every * CLOCK_ERROR;
        (track.seconds(samples) - every).abs() < slack.max(track.seconds(track.unit_samples) * 0.999)
    }
}

fn rounded_up(utc: Timestamp, track: &RecordedStream) -> i128 {
    utc.as_nanosecond() + ROUNDING_NANOSECONDS.min(0.5e9 / track.samples_per_second) as i128
}
