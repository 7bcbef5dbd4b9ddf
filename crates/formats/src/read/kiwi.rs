//! KiwiSDR's GPS stamps, one before each block of samples, which give the time, the true rate and any lost blocks.

use jiff::{SignedDuration, Timestamp};

use super::{StatedCapture, field};

const WEEK_SECONDS: f64 = 604_800.0;
/// 6 January 1980, in Unix seconds.
const GPS_EPOCH: i64 = 315_964_800;
/// GPS has been this far ahead of UTC since 2017.
const LEAP_SECONDS: i64 = 18;
/// Stamps agree if they are this close to where the samples put them. A block lasts 25 ms or more.
const AGREEMENT_SECONDS: f64 = 0.002;
/// A stamp that is further from the file's name is from a receiver that has no GPS fix.
const NAME_TOLERANCE_SECONDS: f64 = 600.0;

#[derive(Clone, Copy)]
struct Stamp {
    position: u64,
    /// Of the GPS week.
    seconds: f64,
}

/// Runs of stamps that agree, each as its first and last. A recording opens with stale stamps, which agree with none.
#[derive(Default)]
pub struct Stamps {
    runs: Vec<[Stamp; 2]>,
}

/// The shorter way round the week.
fn seconds_between(from: f64, to: f64) -> f64 {
    (to - from + WEEK_SECONDS / 2.0).rem_euclid(WEEK_SECONDS) - WEEK_SECONDS / 2.0
}

impl Stamps {
    /// Takes a `kiwi` chunk that stands before the sample at `position`.
    pub fn see(&mut self, chunk: &[u8], position: u64, rate: f64) {
        let word = |offset| field(chunk, offset).map_or(0.0, |bytes| f64::from(u32::from_le_bytes(bytes)));
        let stamp = Stamp { position, seconds: word(2) + word(6) / 1e9 };
        let lateness = |last: &Stamp| {
            seconds_between(last.seconds, stamp.seconds) - position.saturating_sub(last.position) as f64 / rate
        };
        match self.runs.last_mut() {
            Some([_, last]) if lateness(last).abs() < AGREEMENT_SECONDS => *last = stamp,
            Some(lone) if lone[0].position == lone[1].position => *lone = [stamp; 2],
            _ => self.runs.push([stamp; 2]),
        }
    }

    /// The captures, and the samples in a true second. Stamps tell no week, so that comes from `near`.
    pub fn timeline(mut self, near: Option<Timestamp>) -> Option<(Vec<StatedCapture>, f64)> {
        self.runs.retain(|[first, last]| last.position > first.position);
        let [first, last] = *self.runs.iter().max_by_key(|[first, last]| last.position - first.position)?;
        let rate = (last.position - first.position) as f64 / seconds_between(first.seconds, last.seconds);
        if !(rate.is_finite() && rate >= 1.0) {
            return None;
        }
        let origin = |stamp: Stamp| stamp.seconds - stamp.position as f64 / rate;
        let start = origin(self.runs[0][0]);
        let utc = near.and_then(|near| {
            let ahead = seconds_between((near.as_second() - GPS_EPOCH + LEAP_SECONDS) as f64 % WEEK_SECONDS, start);
            near.checked_add(SignedDuration::from_secs_f64(ahead)).ok().filter(|_| ahead.abs() < NAME_TOLERANCE_SECONDS)
        });
        let later = self.runs[1..].iter().map(|&[first, _]| {
            let missing = (seconds_between(start, origin(first)) * rate).round() as u64;
            StatedCapture {
                position: first.position,
                index: Some(first.position.saturating_add(missing)),
                ..StatedCapture::default()
            }
        });
        Some((
            [StatedCapture { index: Some(0), utc, ..StatedCapture::default() }].into_iter().chain(later).collect(),
            rate,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_that_lose_more_samples_than_can_be_counted_do_not_wrap() {
        let mut stamps = Stamps::default();
        for (position, seconds, nanoseconds) in
            [(0, 0, 0), (100_000, 0, 1), (100_001, 300_000, 0), (100_002, 300_000, 0)]
        {
            let chunk = [&[0, 0][..], &u32::to_le_bytes(seconds), &u32::to_le_bytes(nanoseconds)].concat();
            stamps.see(&chunk, position, 1e9);
        }
        assert_eq!(stamps.timeline(None).unwrap().0[1].index, Some(u64::MAX));
    }
}
