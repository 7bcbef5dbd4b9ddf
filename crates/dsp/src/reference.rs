//! What a chain and a spectrum should yield, worked out the slow, obvious way in double precision.
//!
//! It shares the filters' formulas with the engine, and nothing else: no blocks, transforms, tables or fixed point.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex64;

use crate::{ChainPlan, Hz, Resampler, SpectrumPlan};

/// A tone of amplitude 1 and phase 0 at index 0, at sample `index` of a stream at `rate`.
pub fn tone(frequency: Hz, rate: Hz, index: i64) -> Complex64 {
    let turns = (i128::from(frequency.microhertz()) * i128::from(index)).rem_euclid(rate.microhertz().into());
    Complex64::cis(TAU * turns as f64 / rate.microhertz() as f64)
}

/// The chain's samples `outputs`, for a receiver whose sample at each index is `input`: mix down, filter, sample.
pub fn chain(plan: &ChainPlan, input: impl Fn(i64) -> Complex64, outputs: Range<i64>) -> Vec<Complex64> {
    let Some(_) = plan.filter.resampler else { return filtered(plan, input, outputs) };
    let numerator = i128::from(plan.geometry.rate.microhertz()) * plan.filter.coarse.size as i128;
    let denominator = i128::from(plan.rate().microhertz()) * plan.geometry.size as i128;
    let position = |n: i64| divide(i128::from(n) * numerator, denominator);
    let reach = Resampler::TAPS as i64;
    let first = position(outputs.start).0 - reach;
    let samples = filtered(plan, input, first..position(outputs.end).0 + reach + 1);
    let interpolate = |(whole, fraction): (i64, f64)| {
        let term = |j: i64| samples[(whole + j - first) as usize] * Resampler::kernel().impulse(fraction - j as f64);
        (-reach..=reach).map(term).sum()
    };
    outputs.map(position).map(interpolate).collect()
}

/// Samples at the coarse stage's rate, after both filters.
fn filtered(plan: &ChainPlan, input: impl Fn(i64) -> Complex64, outputs: Range<i64>) -> Vec<Complex64> {
    let Some(sharp) = &plan.filter.sharp else { return decimated(plan, input, outputs) };
    let (half, rate) = (sharp.delay as i64, plan.coarse_rate());
    let taps: Vec<_> = (-half..=half).map(|j| sharp.kernel.impulse(-j as f64 / rate) / rate).collect();
    let samples = decimated(plan, input, outputs.start - half..outputs.end + half);
    samples.windows(taps.len()).map(|window| dot(window, &taps)).collect()
}

fn decimated(plan: &ChainPlan, input: impl Fn(i64) -> Complex64, outputs: Range<i64>) -> Vec<Complex64> {
    let (geometry, coarse, rate) = (&plan.geometry, &plan.filter.coarse, plan.geometry.rate.as_f64());
    let position = |m: i64| divide(i128::from(m) * geometry.size as i128, coarse.size as i128);
    let half = (coarse.kernel.duration * rate / 2.0) as i64 + 1;
    let inputs = position(outputs.start).0 - half..position(outputs.end).0 + half + 1;
    let mixed: Vec<_> = inputs.clone().map(|t| input(t) * tone(-plan.spec.offset, geometry.rate, t)).collect();

    let off_centre = plan.tuning.nearest_bin as f64 * geometry.bin_width() - plan.spec.offset.as_f64();
    let tap = |time: f64| coarse.kernel.impulse(time) * Complex64::cis(TAU * off_centre * time) / rate;
    let mut taps_at: HashMap<u64, Vec<Complex64>> = HashMap::new();
    let convolve = |(whole, fraction): (i64, f64)| {
        let sample_taps = || (-half..=half).map(|j| tap((fraction - j as f64) / rate)).collect();
        dot(
            &mixed[(whole - half - inputs.start) as usize..],
            taps_at.entry(fraction.to_bits()).or_insert_with(sample_taps),
        )
    };
    outputs.map(position).map(convolve).collect()
}

/// The mean power in one bin of a row, 1.0 being full scale.
pub fn spectrum_bin(plan: &SpectrumPlan, input: impl Fn(i64) -> Complex64, row: u64, bin: usize) -> f64 {
    let cycles = plan.first_bin + bin;
    let power = |frame: u64| {
        let start = plan.frame_centre(row, frame).0 as i64 - plan.window.len() as i64 / 2;
        let term = |(i, &weight): (usize, &f32)| {
            let angle = -TAU * (cycles * i % plan.size) as f64 / plan.size as f64;
            input(start + i as i64) * Complex64::from_polar(weight.into(), angle)
        };
        plan.window.iter().enumerate().map(term).sum::<Complex64>().norm_sqr()
    };
    (0..plan.frames_a_row).map(power).sum::<f64>() / plan.frames_a_row as f64
}

/// The whole and the fractional part of a quotient.
fn divide(numerator: i128, denominator: i128) -> (i64, f64) {
    (numerator.div_euclid(denominator) as i64, numerator.rem_euclid(denominator) as f64 / denominator as f64)
}

fn dot(samples: &[Complex64], taps: &[Complex64]) -> Complex64 {
    samples.iter().zip(taps).map(|(sample, tap)| sample * tap).sum()
}
