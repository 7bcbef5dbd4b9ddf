//! A chain's level and noise, for any thread to read.

use std::sync::atomic::{AtomicU32, Ordering};

/// Powers, as the bits of floats. Zero until one is known.
#[derive(Debug, Default)]
pub struct Meter {
    power: AtomicU32,
    noise_density: AtomicU32,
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
