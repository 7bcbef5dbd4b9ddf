//! Keeps a lasting fault from flooding the log.

use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// Counts something bad. The first is due at once, and sums follow ever more rarely while it lasts.
#[derive(Debug, Default)]
pub struct Tally {
    unreported: u64,
    reported_at: Option<Instant>,
    pause: Duration,
}

impl Tally {
    /// Adds `count`, which may be zero, and returns the sum since the last report if another is due.
    pub fn add(&mut self, count: u64, now: Instant) -> Option<u64> {
        self.unreported += count;
        let since = self.reported_at.map_or(Duration::MAX, |then| now - then);
        if self.unreported == 0 || since < self.pause {
            return None;
        }
        self.pause = if since > LONGEST_PAUSE * 2 { FIRST_PAUSE } else { (self.pause * 4).min(LONGEST_PAUSE) };
        self.reported_at = Some(now);
        self.rest()
    }

    /// What has not been reported yet, for a last word.
    pub fn rest(&mut self) -> Option<u64> {
        Some(std::mem::take(&mut self.unreported)).filter(|&sum| sum > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_of_faults_makes_a_few_reports_that_add_up() {
        let (mut tally, start) = (Tally::default(), Instant::now());
        let reports: Vec<u64> =
            (0..36_000).filter_map(|n| tally.add(1, start + Duration::from_millis(100 * n))).collect();
        assert_eq!((reports[0], reports.len()), (1, 11));
        assert_eq!(reports.iter().sum::<u64>() + tally.rest().unwrap(), 36_000);
    }
}
