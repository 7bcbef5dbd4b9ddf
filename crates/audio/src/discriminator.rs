//! FM: the step in phase from each sample to the next, and de-emphasis.

use std::f64::consts::TAU;

use ozyd_dsp::Complex32;

use crate::StagePlan;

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

    pub fn process(&mut self, samples: &[Complex32], out: &mut [f32]) {
        for (&sample, out) in samples.iter().zip(out) {
            let step = sample * self.previous.conj();
            let change = step.arg() * self.per_radian - self.output;
            // Silence has no phase, and decaying towards it would end in slow subnormal numbers.
            self.output = if step == Complex32::ZERO { 0.0 } else { self.output + self.weight * change };
            (*out, self.previous) = (self.output, sample);
        }
    }
}
