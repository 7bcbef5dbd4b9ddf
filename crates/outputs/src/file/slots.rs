//! The stretches of UTC that `every` cuts a stream into. They count from 1970, and so from each midnight if they
//! divide a day.

use std::time::Duration;

use jiff::Timestamp;

use super::run::RecordedStream;

/// Times are rounded, so a sample that is meant for a boundary may seem this much early, or half a sample if less.
const ROUNDING_NANOSECONDS: f64 = 100.0;
/// A slot may lack this much at its ends, up to a hundredth of it.
const SLACK_SECONDS: f64 = 0.05;
/// How far a radio's clock may be off.
const CLOCK_ERROR: f64 = 200e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

    pub fn is_filled_by(self, samples: u64, track: &RecordedStream) -> bool {
        let every = self.every.as_secs_f64();
        let slack = SLACK_SECONDS.min(every / 100.0) + every * CLOCK_ERROR;
        (track.seconds(samples) - every).abs() < slack.max(track.seconds(track.unit_samples) * 0.999)
    }
}

fn rounded_up(utc: Timestamp, track: &RecordedStream) -> i128 {
    utc.as_nanosecond() + ROUNDING_NANOSECONDS.min(0.5e9 / track.samples_per_second) as i128
}
