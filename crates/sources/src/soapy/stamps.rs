//! Finds the length of a loss from a driver's time stamps, where it has any that follow its samples.

/// Some drivers stamp a read with the host's clock. Stamps are trusted once so many in a row have agreed with the count.
const EVIDENCE: u32 = 4;
/// How far a stamp may be from where the last one and the count put it: samples, and a part of those between them.
const TOLERANCE: (f64, f64) = (1.5, 0.001);

pub struct Stamps {
    samples_a_nanosecond: f64,
    /// The latest, and the samples that have come from there on.
    last: Option<(i64, u64)>,
    agreements: u32,
}

impl Stamps {
    pub fn new(samples_per_second: f64) -> Self {
        Self { samples_a_nanosecond: samples_per_second * 1e-9, last: None, agreements: 0 }
    }

    /// The samples that are missing before a read of `samples`, if its stamp can tell.
    pub fn missing_before(&mut self, nanoseconds: Option<i64>, samples: u64) -> Option<u64> {
        let Some(stamp) = nanoseconds else {
            self.last.iter_mut().for_each(|(_, since)| *since += samples);
            return None;
        };
        let (last, since) = self.last.replace((stamp, samples))?;
        let jump = stamp.saturating_sub(last) as f64 * self.samples_a_nanosecond - since as f64;
        let is_trusted = self.agreements >= EVIDENCE;
        if jump.abs() <= TOLERANCE.0 + TOLERANCE.1 * since as f64 {
            self.agreements = self.agreements.saturating_add(1);
            return is_trusted.then_some(0);
        } else if !is_trusted || jump < 0.0 {
            self.agreements = 0;
            return None;
        }
        Some(jump.round() as u64)
    }

    /// The stamps so far are of no use for the next, as when they have missed a loss.
    pub fn distrust(&mut self) {
        (self.last, self.agreements) = (None, 0);
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn stamps_that_count_give_a_loss_exactly_and_those_from_a_clock_give_none() {
        let (mut counted, mut clocked, mut rng) = (Stamps::new(2.4e6), Stamps::new(2.4e6), SmallRng::seed_from_u64(2));
        for read in 0..1000 {
            let index = read * 16_384 + if read >= 500 { 12_345 } else { 0 };
            let stamp = 1_800_000_000_000_000_000 + index * 1_000_000_000 / 2_400_000;
            let expected = (read > 10 && read % 2 == 0).then_some(if read == 500 { 12_345 } else { 0 });
            let found = counted.missing_before((read % 2 == 0).then_some(stamp), 16_384);
            assert!(read <= 10 || found == expected, "{found:?} at {read}");
            assert_eq!(clocked.missing_before(Some(stamp + rng.random_range(0..500_000)), 16_384), None);
        }
    }
}
