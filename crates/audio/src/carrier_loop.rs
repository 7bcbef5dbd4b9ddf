//! Synchronous AM: a phase-locked loop on the carrier.

use std::f32::consts::{SQRT_2, TAU};

use ozyd_dsp::Complex32;

use crate::StagePlan;

/// Natural frequencies: wide to find a carrier, then narrow so that the sidebands do not pull at it.
const SEARCHING_HZ: f32 = 50.0;
const LOCKED_HZ: f32 = 10.0;
/// How far from the chain's frequency it follows a carrier.
const RANGE_HZ: f32 = 500.0;
/// Locked means that this share of the amplitude is in phase.
const LOCKED_SHARE: f32 = 0.4;
const AVERAGE_SECONDS: f32 = 0.1;

pub struct CarrierLoop {
    /// Radians a sample for one hertz; less in a passband too narrow for the figures above.
    per_hertz: f32,
    /// One slice's weight in the averages.
    weight: f32,
    /// Undoes the carrier's phase.
    phasor: Complex32,
    /// Radians a sample.
    frequency: f32,
    amplitude: f32,
    in_phase_share: f32,
}

impl CarrierLoop {
    pub fn new(plan: &StagePlan) -> Self {
        Self {
            per_hertz: TAU / plan.input.rate as f32 * (plan.reach().as_f64() as f32 / (4.0 * RANGE_HZ)).min(1.0),
            weight: 1.0 / (1.0 + AVERAGE_SECONDS * plan.slices_a_second() as f32),
            phasor: Complex32::ONE,
            frequency: 0.0,
            amplitude: 0.0,
            in_phase_share: 0.0,
        }
    }

    /// Writes the part of `samples` that is in phase with the carrier. In a gap it coasts.
    pub fn process(&mut self, samples: &[Complex32], power: f32, in_gap: bool, out: &mut [f32]) {
        let steering = !in_gap && power > 0.0;
        if steering {
            self.amplitude = (self.amplitude + self.weight * (power.sqrt() - self.amplitude)).max(power.sqrt());
        }
        let natural = self.per_hertz * if self.in_phase_share > LOCKED_SHARE { LOCKED_HZ } else { SEARCHING_HZ };
        let (per_amplitude, range) = (if steering { self.amplitude.recip() } else { 0.0 }, self.per_hertz * RANGE_HZ);
        for (sample, out) in samples.iter().zip(&mut *out) {
            let turned = sample * self.phasor;
            // Linear, not an angle: sidebands that outweigh a faded carrier flip the angle, but average out here.
            let error = turned.im * per_amplitude;
            self.frequency = (self.frequency + natural * natural * error).clamp(-range, range);
            let step = self.frequency + SQRT_2 * natural * error;
            let restore_length = 1.5 - 0.5 * self.phasor.norm_sqr();
            self.phasor *= Complex32::new(1.0 - 0.5 * step * step, -step) * restore_length;
            *out = turned.re;
        }
        if steering {
            let share = out.iter().sum::<f32>() / out.len() as f32 * per_amplitude;
            self.in_phase_share += self.weight * (share - self.in_phase_share);
        }
    }
}
