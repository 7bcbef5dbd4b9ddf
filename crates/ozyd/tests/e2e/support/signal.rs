//! Test signals, and measuring them.

use std::f64::consts::TAU;

use ozyd_dsp::Complex64;

/// An endless tone whose phase is zero at index 0.
pub fn tone(hertz: f64, dbfs: f64, rate: f64) -> impl Iterator<Item = Complex64> {
    (0u64..).map(move |n| Complex64::from_polar(10f64.powf(dbfs / 20.0), TAU * hertz * n as f64 / rate))
}

pub fn cf32(samples: impl Iterator<Item = Complex64>) -> Vec<u8> {
    samples.flat_map(|sample| [sample.re, sample.im]).flat_map(|part| (part as f32).to_le_bytes()).collect()
}

/// The level at a signed frequency, in I and Q by turns.
pub fn level_dbfs(values: &[f32], hertz: f64, rate: f64) -> f64 {
    let samples = values.chunks_exact(2).map(|pair| Complex64::new(pair[0].into(), pair[1].into()));
    let sum: Complex64 = samples.zip(tone(-hertz, 0.0, rate)).map(|(sample, turn)| sample * turn).sum();
    20.0 * (sum.norm() / (values.len() / 2) as f64).log10()
}
