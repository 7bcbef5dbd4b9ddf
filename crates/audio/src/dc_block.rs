//! Takes the carrier out of demodulated AM.

use std::f64::consts::TAU;

const CORNER_HZ: f64 = 12.0;
/// At a low rate, the corner is this share of it instead.
const HIGHEST_CORNER: f64 = 0.001;

pub struct DcBlock {
    weight: f64,
    mean: Option<f64>,
    /// Rises from 0 to 1 after a blank, while the mean catches up.
    fade: f64,
}

impl DcBlock {
    pub fn new(rate: u32) -> Self {
        Self { weight: TAU * (CORNER_HZ / f64::from(rate)).min(HIGHEST_CORNER), mean: None, fade: 0.0 }
    }

    /// In place of [`Self::process`], for values that say nothing of the carrier.
    pub fn blank(&mut self, values: &mut [f32]) {
        values.fill(0.0);
        self.fade = 0.0;
    }

    pub fn process(&mut self, values: &mut [f32]) {
        // Starting from the first slice's mean spares a listener the thump of the carrier.
        let mean = self.mean.get_or_insert_with(|| f64::from(values.iter().sum::<f32>()) / values.len() as f64);
        for value in values {
            let step = self.weight * (f64::from(*value) - *mean);
            self.fade = (self.fade + self.weight / 2.0).min(1.0);
            // The mean halfway through its step, which makes the gain exactly one above the corner.
            *value = ((f64::from(*value) - *mean - step / 2.0) * self.fade) as f32;
            *mean += step;
        }
    }
}
