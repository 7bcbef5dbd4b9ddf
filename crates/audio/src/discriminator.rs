//! FM: the step in phase from each sample to the next, and de-emphasis.

use std::f64::consts::TAU;

use ozyd_dsp::Complex32;

use crate::{StagePlan, lanes};

/// Samples that are worked on at a time. It is one slice of the default `fm`.
const RUN: usize = 96;
/// An output that has decayed this far is silence, long before it would reach the slow subnormal numbers.
const SILENCE: f32 = 1e-15;

pub struct Discriminator {
    /// Makes a deviation to the passband's farther end 1.0.
    per_radian: f32,
    /// A new sample's weight: 1 without de-emphasis.
    weight: f32,
    previous: Complex32,
    output: f32,
}

impl Discriminator {
    pub fn new(plan: &StagePlan) -> Self {
        let rate = f64::from(plan.input.rate);
        // A step of phase is the mean frequency over a sample, for which this recursion is an RC network's own.
        let weight = plan.deemphasis.map_or(1.0, |time| -(-1.0 / (rate * time.as_secs_f64())).exp_m1());
        let per_radian = rate / (TAU * plan.reach().as_f64());
        Self { per_radian: per_radian as f32, weight: weight as f32, previous: Complex32::ZERO, output: 0.0 }
    }

    #[inline(always)]
    pub fn process(&mut self, samples: &[Complex32], out: &mut [f32]) {
        let mut earlier = [Complex32::ZERO; RUN + 1];
        for (samples, out) in samples.chunks(RUN).zip(out.chunks_mut(RUN)) {
            earlier[1..=samples.len()].copy_from_slice(samples);
            earlier[0] = std::mem::replace(&mut self.previous, samples[samples.len() - 1]);
            let scale = self.per_radian * self.weight;
            for ((out, sample), previous) in out.iter_mut().zip(samples).zip(&earlier) {
                let step = sample * previous.conj();
                *out = lanes::angle(step.re, step.im) * scale;
            }
            if self.weight < 1.0 {
                self.deemphasise(out);
            }
        }
    }

    /// `values` have their weight already.
    fn deemphasise(&mut self, values: &mut [f32]) {
        let (mut output, kept) = (self.output, 1.0 - self.weight);
        for value in values {
            output = output * kept + *value;
            *value = output;
        }
        self.output = if output.abs() < SILENCE { 0.0 } else { output };
    }
}
