//! The gain that a row was taken at, which may have changed while the row lasted.

use std::ops::Range;

use ozyd_ring::{Gain, Ring};

/// Rows are means of power, so a steady signal keeps its dBm if the gain is averaged as a power too.
#[derive(Default)]
pub struct RowGain {
    /// The source's samples that have been summed.
    samples: Range<u64>,
    power: f64,
}

impl RowGain {
    /// Adds what is new among `samples`, which begin with the row. The ring may forget them before a long row ends.
    pub fn gather(&mut self, ring: &Ring, samples: Range<u64>) {
        if self.samples.start != samples.start {
            *self = Self { samples: samples.start..samples.start, power: 0.0 };
        }
        while self.samples.end < samples.end {
            let (gain, until) = ring.gain(self.samples.end);
            let end = until.min(samples.end);
            self.power += 10f64.powf(gain.db.unwrap_or_default() / 10.0) * (end - self.samples.end) as f64;
            self.samples.end = end;
        }
    }

    pub fn of(&mut self, ring: &Ring, row: Range<u64>) -> Gain {
        let (last, _) = ring.gain(row.end.saturating_sub(1));
        self.gather(ring, row);
        let mean = self.power / (self.samples.end - self.samples.start) as f64;
        Gain { db: if mean.is_normal() { last.db.map(|_| 10.0 * mean.log10()) } else { last.db }, ..last }
    }
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::{Encoding, Hz, Layout};
    use ozyd_ring::Pace;

    use super::*;

    #[test]
    fn a_row_across_a_step_has_the_mean_of_the_powers() {
        let (_writer, ring) = Ring::create(Layout::bare(Encoding::Cs8, 1), Hz::new(1000), 4000, Pace::Live).unwrap();
        for (index, db) in [(0, 20.0), (150, 10.0)] {
            ring.set_gain(index, Gain { db: Some(db), calibration_db: Some(1.0) });
        }
        let mut gain = RowGain::default();
        for (row, power) in [(0..100, 100f64), (100..200, 55.0), (200..300, 10.0)] {
            gain.gather(&ring, row.start..row.start + 70);
            let offset = gain.of(&ring, row).dbm_offset().unwrap();
            assert!((offset - 1.0 + 10.0 * power.log10()).abs() < 1e-9, "{offset} for {power}");
        }
    }
}
