//! Test signals, and what is measured of them. Every modulation is a cosine that peaks at time zero.

use std::f64::consts::TAU;
use std::ops::{Range, RangeBounds};

use ozyd_dsp::Complex64;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::rig::Audio;

pub fn db(ratio: f64) -> f64 {
    20.0 * ratio.log10()
}

pub fn tone(hertz: f64, dbfs: f64, time: f64) -> Complex64 {
    Complex64::from_polar(10f64.powf(dbfs / 20.0), TAU * hertz * time)
}

pub fn am(hertz: f64, depth: f64, time: f64) -> f64 {
    1.0 + depth * (TAU * hertz * time).cos()
}

pub fn fm(hertz: f64, deviation: f64, time: f64) -> Complex64 {
    Complex64::cis(deviation / hertz * (TAU * hertz * time).sin())
}

/// White, at `rate`.
pub fn noise(dbfs_per_hz: f64, rate: f64) -> impl FnMut() -> Complex64 {
    let (mut random, power) = (SmallRng::seed_from_u64(1), 10f64.powf(dbfs_per_hz / 10.0) * rate);
    move || Complex64::from_polar((-power * (1.0 - random.random::<f64>()).ln()).sqrt(), TAU * random.random::<f64>())
}

impl Audio {
    /// The amplitude and phase at `hertz`, over whole cycles of it.
    pub fn phasor(&self, hertz: f64, seconds: Range<f64>) -> Complex64 {
        let samples = self.during(seconds);
        let count = samples.clone().count() as f64;
        samples.map(|(time, value)| tone(-hertz, 0.0, time) * value).sum::<Complex64>() * 2.0 / count
    }

    /// Everything but the tone, over the tone, in percent.
    pub fn distortion(&self, hertz: f64, seconds: Range<f64>) -> f64 {
        let (phasor, samples) = (self.phasor(hertz, seconds.clone()), self.during(seconds));
        let count = samples.clone().count() as f64;
        let rest: f64 = samples.map(|(time, value)| (value - (phasor * tone(hertz, 0.0, time)).re).powi(2)).sum();
        100.0 * (2.0 * rest / count).sqrt() / phasor.norm()
    }
}

#[track_caller]
pub fn expect(what: &str, figure: f64, limits: impl RangeBounds<f64> + std::fmt::Debug) {
    println!("{what}: {figure:.4}");
    assert!(limits.contains(&figure), "{what}: {figure} is outside {limits:?}");
}
