//! A chain's level and noise, for any thread to read.

use std::sync::atomic::{AtomicU32, Ordering};

/// Powers, as the bits of floats. Zero until one is known.
#[derive(Debug, Default)]
pub struct Meter {
    power: AtomicU32,
    noise_density: AtomicU32,
    /// Not a power, but decibels.
    input_gain_db: AtomicU32,
}

impl Meter {
    /// The power in the passband, before any gain, over the last 50 ms or so. It holds still in a gap.
    pub fn level_dbfs(&self) -> Option<f32> {
        self.power().map(decibels)
    }

    /// The noise near the chain's frequency.
    pub fn noise_dbfs_per_hz(&self) -> Option<f32> {
        self.noise_density().map(decibels)
    }

    /// The gain of the front end at which those two were measured.
    pub fn input_gain_db(&self) -> f32 {
        f32::from_bits(self.input_gain_db.load(Ordering::Relaxed))
    }

    /// Restates what has been measured for another gain, and returns the ratio of powers that this took.
    pub(crate) fn follow_input_gain(&self, gain_db: f32) -> f32 {
        let ratio = 10f32.powf((gain_db - self.input_gain_db()) / 10.0);
        self.input_gain_db.store(gain_db.to_bits(), Ordering::Relaxed);
        self.power().into_iter().for_each(|power| self.set_power(power * ratio));
        self.noise_density().into_iter().for_each(|density| self.set_noise_density(density * ratio));
        ratio
    }

    #[inline]
    pub(crate) fn power(&self) -> Option<f32> {
        load(&self.power)
    }

    #[inline]
    pub(crate) fn noise_density(&self) -> Option<f32> {
        load(&self.noise_density)
    }

    #[inline]
    pub(crate) fn set_power(&self, power: f32) {
        self.power.store(power.to_bits(), Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn set_noise_density(&self, density: f32) {
        self.noise_density.store(density.to_bits(), Ordering::Relaxed);
    }
}

fn load(bits: &AtomicU32) -> Option<f32> {
    Some(f32::from_bits(bits.load(Ordering::Relaxed))).filter(|power| power.is_normal())
}

fn decibels(power: f32) -> f32 {
    10.0 * power.log10()
}
