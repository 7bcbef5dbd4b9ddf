//! Steers a stream's UTC by the host's clock. It does no I/O: time is an argument.
//!
//! Samples can arrive late but never early, so the least lateness of each second is the stream's error.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// All in seconds. An error decays over `RESPONSE`, so a radio that is 100 ppm off settles 3 ms from the host.
const WINDOW: f64 = 1.0;
const RESPONSE: f64 = 30.0;
const STEP_BEYOND: f64 = 0.5;
const MOST_SLEW: f64 = 500e-6;

#[derive(Clone, Copy)]
pub struct HostTime {
    /// Since any fixed moment. It neither steps nor counts a suspend, which is how those are told from a late read.
    pub monotonic: Duration,
    pub utc: Timestamp,
}

impl HostTime {
    fn epoch(self) -> Timestamp {
        self.utc - self.monotonic
    }
}

/// How UTC runs on from the index just observed.
#[derive(Clone, Copy, Debug)]
pub struct ClockEstimate {
    pub utc: Timestamp,
    pub samples_per_second: f64,
    /// The seconds by which it was set anew, if it was.
    pub step: Option<f64>,
}

pub struct Clock {
    nominal_rate: f64,
    /// Where `course` starts.
    index: u64,
    estimate: ClockEstimate,
    /// The host's UTC at monotonic zero, when last seen.
    epoch: Timestamp,
    /// The host's UTC less the stream's, in seconds.
    error: f64,
    window: Option<ClockWindow>,
}

struct ClockWindow {
    index: u64,
    opened: Duration,
    least: f64,
}

impl Clock {
    /// Index 0 is at `start`.
    pub fn new(start: Timestamp, rate: f64, now: HostTime) -> Self {
        let estimate = ClockEstimate { utc: start, samples_per_second: rate, step: None };
        Self { nominal_rate: rate, index: 0, estimate, epoch: now.epoch(), error: 0.0, window: None }
    }

    /// Has come as far as `index` by `now`.
    pub fn reaching(index: u64, rate: f64, now: HostTime) -> Self {
        Self::resuming(index, now.utc, rate, now)
    }

    /// Goes on from `index`, which was at `utc`.
    pub fn resuming(index: u64, utc: Timestamp, rate: f64, now: HostTime) -> Self {
        Self { index, ..Self::new(utc, rate, now) }
    }

    /// The samples before `index` have all arrived by `now`.
    pub fn observe(&mut self, index: u64, now: HostTime) -> Option<ClockEstimate> {
        let (utc, jump) = (self.utc(index), now.epoch().duration_since(self.epoch).as_secs_f64());
        let late = now.utc.duration_since(utc).as_secs_f64();
        self.epoch = now.epoch();
        self.error = late.min(self.error + jump);
        let window = self.window.get_or_insert(ClockWindow { index, opened: now.monotonic, least: f64::INFINITY });
        window.least = late.min(window.least + jump);
        let is_over = (now.monotonic - window.opened).as_secs_f64() >= WINDOW
            && (index - window.index) as f64 >= WINDOW * self.nominal_rate;
        if is_over {
            self.error = window.least;
        }

        let step = (self.error.abs() > STEP_BEYOND).then(|| std::mem::take(&mut self.error));
        if !is_over && step.is_none() {
            return None;
        }
        let samples_per_second = self.nominal_rate / (1.0 + (self.error / RESPONSE).clamp(-MOST_SLEW, MOST_SLEW));
        let utc = utc + SignedDuration::from_secs_f64(step.unwrap_or_default());
        (self.index, self.estimate, self.window) = (index, ClockEstimate { utc, samples_per_second, step }, None);
        Some(self.estimate)
    }

    /// How far a source that had kept going would have come.
    pub fn index_at(&self, monotonic: Duration) -> u64 {
        let seconds = (self.epoch + monotonic).duration_since(self.estimate.utc).as_secs_f64() - self.error;
        self.index.saturating_add_signed((seconds * self.estimate.samples_per_second) as i64)
    }

    fn utc(&self, index: u64) -> Timestamp {
        self.estimate.utc
            + SignedDuration::from_secs_f64((index - self.index) as f64 / self.estimate.samples_per_second)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    const RATE: f64 = 384_000.0;
    const READ: u64 = 38_400;

    fn host(monotonic: f64, offset: f64) -> HostTime {
        let utc = Timestamp::constant(1_800_000_000, 0) + SignedDuration::from_secs_f64(monotonic + offset);
        HostTime { monotonic: Duration::from_secs_f64(monotonic), utc }
    }

    /// Each step with its time, and the worst error outside them. `offset` and `arrival` take the true time.
    fn run(seconds: u64, ppm: f64, offset: fn(f64) -> f64, arrival: fn(f64) -> f64) -> (Vec<(f64, f64)>, f64) {
        let (mut clock, mut rng) = (Clock::new(host(0.0, 0.0).utc, RATE, host(0.0, 0.0)), SmallRng::seed_from_u64(4));
        let (mut steps, mut worst, mut now) = (Vec::new(), 0f64, 0f64);
        for index in (1..=seconds * 10).map(|read| read * READ) {
            let time = index as f64 / (RATE * (1.0 + ppm * 1e-6));
            now = now.max(arrival(time) + rng.random::<f64>().powi(4) * 0.03);
            let estimate = clock.observe(index, host(now, offset(time)));
            steps.extend(estimate.and_then(|estimate| estimate.step).map(|step| (time, step)));
            worst = worst.max(clock.utc(index).duration_since(host(time, offset(time)).utc).as_secs_f64().abs());
        }
        (steps, worst)
    }

    #[test]
    fn a_radio_that_is_100_ppm_off_stays_within_20_ms_for_a_day() {
        for ppm in [-100.0, 100.0] {
            let (steps, worst) = run(86_400, ppm, |_| 0.0, |time| time);
            assert!(steps.is_empty() && worst < 0.005, "{steps:?}, {worst} s");
        }
    }

    #[test]
    fn a_step_either_way_and_a_suspend_are_followed_at_once() {
        let offset = |time| match time {
            ..10.05 => 0.0,
            ..20.05 => 0.7,
            ..30.05 => -0.1,
            _ => 3600.0,
        };
        let (steps, worst) = run(60, 0.0, offset, |time| time);
        let rounded: Vec<_> = steps.iter().map(|(time, step)| ((time * 10.0).round(), (step * 10.0).round())).collect();
        assert_eq!(rounded, [(101.0, 7.0), (201.0, -8.0), (301.0, 36_001.0)]);
        assert!(worst < 0.005, "{worst} s");
    }

    #[test]
    fn a_small_step_is_slewed_and_reads_that_are_merely_late_change_nothing() {
        let (steps, worst) = run(60, 0.0, |time| if time > 10.0 { 0.3 } else { 0.0 }, |time| time);
        assert!(steps.is_empty() && worst < 0.305, "{steps:?}, {worst} s");
        let (steps, worst) = run(60, 0.0, |_| 0.0, |time| if (20.0..20.9).contains(&time) { 20.9 } else { time });
        assert!(steps.is_empty() && worst < 0.005, "{steps:?}, {worst} s");
    }
}
