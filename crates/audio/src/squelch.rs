//! Silences a chain while its passband holds too little.

use std::time::Duration;

use crate::mode::Family;
use crate::{StagePlan, Threshold, lanes};

/// Slices whose power is averaged.
const WINDOW: usize = 4;
/// Once open, it stays so down to 2 dB under the threshold.
const HYSTERESIS: f32 = 0.63;
/// A sideband falls silent between words, where a carrier does so only when it ends.
const SIDEBAND_TAIL: Duration = Duration::from_millis(500);
const CARRIER_TAIL: Duration = Duration::from_millis(40);

pub struct Squelch {
    threshold: Threshold,
    /// The threshold's decibels as a ratio of powers.
    ratio: f32,
    /// The hertz of noise that the filter passes.
    bandwidth: f32,
    tail_slices: u32,
    powers: [f32; WINDOW],
    /// Slices until it closes.
    open_for: u32,
    gain: f32,
}

impl Squelch {
    pub fn new(plan: &StagePlan, threshold: Threshold) -> Self {
        let (Threshold::Dbfs(decibels) | Threshold::AboveNoiseDb(decibels)) = threshold;
        let tail = if plan.mode.family() == Family::Sideband { SIDEBAND_TAIL } else { CARRIER_TAIL };
        Self {
            threshold,
            ratio: 10f64.powf(decibels / 10.0) as f32,
            bandwidth: plan.noise_bandwidth(),
            tail_slices: plan.slices(tail + plan.delay()),
            powers: [0.0; WINDOW],
            open_for: 0,
            gain: 0.0,
        }
    }

    /// Takes a slice's mean power, and the noise in a hertz. While that is unknown, any signal may be above it.
    pub fn listen(&mut self, power: f32, noise_density: Option<f32>) {
        self.powers.rotate_left(1);
        self.powers[WINDOW - 1] = power;
        let opens_at = match self.threshold {
            Threshold::Dbfs(_) => self.ratio,
            Threshold::AboveNoiseDb(_) => self.ratio * self.bandwidth * noise_density.unwrap_or(0.0),
        };
        let needed = if self.open_for > 0 { opens_at * HYSTERESIS } else { opens_at };
        let heard = self.powers.iter().sum::<f32>() > needed * WINDOW as f32;
        self.open_for = if heard { self.tail_slices } else { self.open_for.saturating_sub(1) };
    }

    /// What it has heard would have been stronger by this ratio of powers.
    pub fn rescale(&mut self, ratio: f32) {
        self.powers = self.powers.map(|power| power * ratio);
    }

    /// Opens and closes over one slice, so that neither clicks.
    #[inline(always)]
    pub fn gate(&mut self, slice: &mut [f32]) {
        let gain = f32::from(self.open_for > 0);
        lanes::ramp(slice, self.gain, gain);
        self.gain = gain;
    }
}
