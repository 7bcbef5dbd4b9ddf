//! One slice of I/Q to one slice of output, before any gain.

use ozyd_dsp::Complex32;
use pulp::Simd;

use crate::carrier_loop::CarrierLoop;
use crate::decimator::Decimator;
use crate::discriminator::Discriminator;
use crate::{Mode, StagePlan};

pub enum Demodulator {
    Iq,
    /// The engine's filter has left one sideband.
    RealPart,
    /// AM keeps its carrier here, as an offset, so that the AGC holds on to it through a pause.
    Envelope(Decimator),
    Synchronous(CarrierLoop, Decimator),
    Frequency(Discriminator, Decimator),
}

impl Demodulator {
    pub fn new(plan: &StagePlan) -> Self {
        let decimator = || {
            let (low_pass, factor) = (plan.low_pass.clone().expect("this mode has an audio band"), plan.decimation());
            Decimator::new(low_pass, factor, plan.slice() * factor, plan.filter_slices())
        };
        match plan.mode {
            Mode::Iq => Self::Iq,
            Mode::Usb | Mode::Lsb | Mode::Cw => Self::RealPart,
            Mode::Am => Self::Envelope(decimator()),
            Mode::Sam => Self::Synchronous(CarrierLoop::new(plan), decimator()),
            Mode::Fm | Mode::Wfm => Self::Frequency(Discriminator::new(plan), decimator()),
        }
    }

    /// `out` trails `samples` by [`StagePlan::filter_slices`].
    #[inline(always)]
    pub fn process<S: Simd>(&mut self, simd: S, samples: &[Complex32], power: f32, in_gap: bool, out: &mut [f32]) {
        match self {
            Self::Iq => out.copy_from_slice(bytemuck::cast_slice(samples)),
            Self::RealPart => out.iter_mut().zip(samples).for_each(|(out, sample)| *out = sample.re),
            Self::Envelope(decimator) => {
                decimator.input().iter_mut().zip(samples).for_each(|(out, sample)| *out = sample.norm_sqr().sqrt());
                decimator.process(simd, out);
            }
            Self::Synchronous(carrier, decimator) => {
                carrier.process(samples, power, in_gap, decimator.input());
                decimator.process(simd, out);
            }
            Self::Frequency(discriminator, decimator) => {
                discriminator.process(samples, decimator.input());
                decimator.process(simd, out);
                // No signal in the passband deviates further; only the clicks of noise do.
                out.iter_mut().for_each(|value| *value = value.clamp(-1.0, 1.0));
            }
        }
    }
}
