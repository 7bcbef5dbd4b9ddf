//! Measures a program's sample rate against the host's clock. It does no I/O: time is an argument.
//!
//! Samples come late and in bursts, so each second is represented by its least late read.

/// All in seconds.
const WINDOW: f64 = 1.0;
/// How late even a window's best read may be.
const JITTER: f64 = 0.1;
/// A measurement starts again after this long, so that a fault is not diluted by the good hours before it.
const LONGEST: f64 = 600.0;
/// Far beyond any crystal's error.
const TOLERANCE: f64 = 0.001;
/// A stall that is made up for upsets a window or two, not this many in a row.
const CONFIRMATIONS: u32 = 3;

#[derive(Clone, Copy)]
struct Read {
    time: f64,
    samples: f64,
}

pub struct RateMeter {
    nominal: f64,
    origin: Option<Read>,
    /// When it opened, and its best read.
    window: Option<(f64, Read)>,
    disagreements: u32,
}

impl RateMeter {
    pub fn new(nominal: f64) -> Self {
        Self { nominal, origin: None, window: None, disagreements: 0 }
    }

    /// `samples` in all have come by `time`. Gives the true rate when it is found to differ, once a measurement.
    pub fn observe(&mut self, time: f64, samples: u64) -> Option<f64> {
        let read = Read { time, samples: samples as f64 };
        let lateness = |read: Read| read.time - read.samples / self.nominal;
        let (opened, best) = self.window.get_or_insert((time, read));
        if lateness(read) < lateness(*best) {
            *best = read;
        }
        if time - *opened < WINDOW {
            return None;
        }
        let (_, best) = self.window.take()?;
        let origin = *self.origin.get_or_insert(best);
        let elapsed = best.time - origin.time;
        let disagrees = (lateness(best) - lateness(origin)).abs() > JITTER + TOLERANCE * elapsed;
        self.disagreements = if disagrees { self.disagreements + 1 } else { 0 };
        let verdict = (self.disagreements == CONFIRMATIONS).then(|| (best.samples - origin.samples) / elapsed);
        if elapsed > LONGEST {
            *self = Self::new(self.nominal);
        }
        verdict
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// The verdicts in 500 s of bursts like `rtl_sdr`'s, each read in halves, with a stall of 1.5 s on the way.
    fn verdicts(nominal: f64, actual: f64) -> Vec<(f64, f64)> {
        let (mut meter, mut rng, mut now) = (RateMeter::new(nominal), SmallRng::seed_from_u64(3), 0f64);
        let reads = (2..(500.0 * actual) as u64 / 65_536).filter_map(|read| {
            let due = (read.div_ceil(2) * 131_072) as f64 / actual;
            now = now.max(if (200.0..201.5).contains(&due) { 201.5 } else { due } + rng.random::<f64>() * 0.03);
            Some((now, meter.observe(now, read * 65_536)?))
        });
        reads.collect()
    }

    #[test]
    fn bursts_stalls_and_a_poor_crystal_are_no_disagreement() {
        for rate in [250_000.0, 2_048_000.0] {
            assert_eq!(verdicts(rate, rate * 1.0002), []);
        }
    }

    #[test]
    fn a_wrong_rate_is_reported_once_and_the_sooner_the_worse_it_is() {
        for (actual, within) in [(1_024_000.0, 6.0), (2_400_000.0, 6.0), (2_000_000.0, 10.0), (2_054_000.0, 70.0)] {
            let found = verdicts(2_048_000.0, actual);
            assert!(
                matches!(found[..], [(time, rate)] if time < within && (rate / actual - 1.0).abs() < 0.01),
                "{found:?}"
            );
        }
    }
}
