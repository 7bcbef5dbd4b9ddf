//! Judges the host's clock by when other stations begin to send. Most of them keep good time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ozyd_spots::Spot;

/// A few stations with bad clocks must not make the median.
const LEAST_STATIONS: usize = 8;
const MOST_STATIONS: usize = 50;
pub const MEMORY: Duration = Duration::from_secs(600);
/// Stations are about 0.2 s late on the whole, and FT4 stops decoding at 1 s.
const WRONG_FROM_SECONDS: f64 = 0.7;

/// The last offset of each station that was heard lately, the oldest first.
#[derive(Default)]
pub struct ClockCheck(VecDeque<(String, f64, Instant)>);

impl ClockCheck {
    /// The seconds by which the clock is ahead, if it is wrong.
    pub fn judge(&mut self, spots: &[Spot], now: Instant) -> Option<f64> {
        for (call, dt) in spots.iter().filter(|it| !it.is_doubtful).filter_map(|it| Some((it.call.clone()?, it.dt))) {
            self.0.retain(|(other, ..)| *other != call);
            self.0.push_back((call, dt, now));
        }
        self.0.retain(|&(.., heard)| now - heard < MEMORY);
        self.0.drain(..self.0.len().saturating_sub(MOST_STATIONS));
        let mut offsets = Vec::from_iter(self.0.iter().map(|&(_, dt, _)| dt));
        offsets.sort_by(f64::total_cmp);
        let median = *offsets.get(offsets.len() / 2).filter(|_| offsets.len() >= LEAST_STATIONS)?;
        (median.abs() >= WRONG_FROM_SECONDS).then_some(median)
    }
}
