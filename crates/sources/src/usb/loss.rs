//! Tells reads that are late from reads that follow a loss. These radios number nothing, so only the host's clock can.
//!
//! A read's lateness is how far the clock has run ahead of the samples, beyond the least seen so far. After a mere
//! delay it falls back to nothing as the queue drains. After a loss it settles at the length of that loss.

/// Lateness that counts as none, in seconds: when nothing suggests a loss, and when something does.
/// The second is under the least that an Ozy can lose, which is its FIFO.
const TRUSTING: f64 = 0.020;
const WARY: f64 = 0.002;
/// How much slower than the host's clock the radio's may run.
const DRIFT: f64 = 500e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// This read, and any held before it, follow on from what came before.
    Whole,
    /// Hold this read back.
    Unsure,
    /// `seconds` are missing after the first `after_reads` of those held.
    Lost { seconds: f64, after_reads: usize },
}

pub struct LossDetector {
    queued_reads: usize,
    /// Lateness has settled when it has not fallen for this many seconds of samples.
    settling: f64,
    /// The time at which the samples so far would have come with no delay.
    due: Option<f64>,
    suspected: Option<SuspectedLoss>,
}

struct SuspectedLoss {
    first: f64,
    least: f64,
    latest: f64,
    steady_for: f64,
    /// The radio has shown a sign of loss, or the queue of reads ran dry.
    suspicious: bool,
}

impl LossDetector {
    pub fn new(queued_reads: usize, settling: f64) -> Self {
        Self { queued_reads, settling, due: None, suspected: None }
    }

    /// A read with `seconds` of samples has come at `now`, also in seconds.
    pub fn judge(&mut self, now: f64, seconds: f64, damaged: bool) -> Verdict {
        let due = self.due.map_or(now, |due| now.min(due + seconds * (1.0 + DRIFT)));
        let (late, queue) = (now - due, seconds * self.queued_reads as f64);
        self.due = Some(due);
        let fresh = SuspectedLoss { first: late, least: late, latest: late, steady_for: 0.0, suspicious: false };
        let suspected = self.suspected.get_or_insert(fresh);
        suspected.suspicious |= damaged || late >= queue - seconds;
        if late <= if suspected.suspicious { WARY } else { TRUSTING } {
            self.suspected = None;
            return Verdict::Whole;
        }

        // Drift is no excuse while in doubt: it would shorten the estimate.
        self.due = Some(due - seconds * DRIFT);
        let draining = late < suspected.latest - seconds / 2.0;
        suspected.steady_for = if late < suspected.least - WARY { 0.0 } else { suspected.steady_for + seconds };
        (suspected.least, suspected.latest) = (suspected.least.min(late), late);
        if draining || suspected.steady_for < self.settling {
            return Verdict::Unsure;
        }
        // If the host stalled, the queued reads filled before the radio lost anything.
        let after_reads = if suspected.first - suspected.least > queue / 2.0 { self.queued_reads } else { 0 };
        let seconds = suspected.least;
        (self.due, self.suspected) = (Some(due + seconds), None);
        Verdict::Lost { seconds, after_reads }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    const QUEUED_READS: usize = 32;
    const READ: f64 = 0.00525;

    /// The losses found when read `n`, due at `time`, is complete at `arrival(n, time)`, and is seen with jitter.
    fn losses(reads: usize, arrival: impl Fn(usize, f64) -> f64) -> Vec<(f64, usize)> {
        let (mut detector, mut rng) = (LossDetector::new(QUEUED_READS, 0.5), SmallRng::seed_from_u64(6));
        let (mut now, mut first_held, mut losses) = (0.0f64, 0, Vec::new());
        for n in 0..reads {
            now = now.max(arrival(n, n as f64 * READ) + rng.random::<f64>().powi(8) * 0.004);
            match detector.judge(now, READ, false) {
                Verdict::Unsure => continue,
                Verdict::Whole => {}
                Verdict::Lost { seconds, after_reads } => losses.push((seconds, first_held + after_reads)),
            }
            first_held = n + 1;
        }
        assert_eq!(first_held, reads, "reads are still held");
        losses
    }

    #[test]
    fn a_clock_that_is_off_by_200_ppm_loses_nothing_in_an_hour() {
        for scale in [0.9998, 1.0002] {
            assert_eq!(losses(700_000, |_, time| time * scale), []);
        }
    }

    #[test]
    fn stalls_that_the_queue_covers_lose_nothing() {
        assert_eq!(
            losses(2000, |_, time| if time % 1.0 < 0.15 && time > 1.0 { time.floor() + 0.15 } else { time }),
            []
        );
    }

    #[test]
    fn a_longer_stall_loses_what_the_queue_could_not_hold() {
        for lost in [0.003, 0.1, 30.0] {
            let wake = (500 + QUEUED_READS - 1) as f64 * READ + lost;
            let found = losses(1000, |n, time| if n < 500 { time } else { wake.max(time + lost) });
            assert!(matches!(found[..], [(seconds, 532)] if (seconds - lost).abs() < 1e-4), "{lost}: {found:?}");
        }
    }

    #[test]
    fn a_radio_that_pauses_loses_the_pause() {
        let found = losses(1000, |n, time| if n < 500 { time } else { time + 0.05 });
        assert!(matches!(found[..], [(seconds, 500)] if (seconds - 0.05).abs() < 1e-4), "{found:?}");
    }
}
