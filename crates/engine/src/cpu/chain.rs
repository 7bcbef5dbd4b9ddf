//! One chain's stages.

use std::sync::Arc;

use ozyd_dsp::{Complex32, FilterPlan, Mixer, Resampler, Sharp};
use rustfft::{Fft, FftPlanner};

use super::forward::Forward;
use super::simd::{Points, Rotator, add_products, vectorised, zeros};
use crate::ChainEntry;

const TAPS: usize = Resampler::TAPS;

pub struct Chain {
    pub serial: u64,
    /// Where its samples start in a block's output.
    pub output: usize,
    pub is_priming: bool,
    // Copied out of the plan, which would be one more cache miss for each of thousands of chains.
    pub receiver: usize,
    tuning: Mixer,
    filter: Arc<FilterPlan>,
    inverse: Arc<dyn Fft<f32>>,
    rotator: Rotator,
    sharp: Option<SharpState>,
    /// The resampler's input: the end of the previous block, then this one.
    resampling: Points,
}

struct SharpState {
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    /// The previous block's samples.
    previous: Points,
    /// Block *k*'s is number *k* modulo the partitions.
    spectra: Points,
}

/// Working memory, enough for any of a set of chains.
pub struct ChainScratch {
    points: Points,
    fft: Points,
}

impl ChainScratch {
    pub fn new(chains: &[Chain]) -> Self {
        let ffts = || {
            chains.iter().flat_map(|chain| {
                chain.sharp.iter().flat_map(|sharp| [&sharp.forward, &sharp.inverse]).chain([&chain.inverse])
            })
        };
        let points = ffts().map(|fft| fft.len()).max().unwrap_or(0);
        let fft = ffts().map(|fft| fft.get_inplace_scratch_len()).fold(points, usize::max);
        Self { points: zeros(points), fft: zeros(fft) }
    }
}

impl Chain {
    pub fn new(entry: &ChainEntry, ffts: &mut FftPlanner<f32>) -> Self {
        let filter = &entry.plan.filter;
        let sharp = filter.sharp.as_ref().map(|sharp| SharpState {
            forward: ffts.plan_fft_forward(sharp.size),
            inverse: ffts.plan_fft_inverse(sharp.size),
            previous: zeros(filter.coarse.hop),
            spectra: zeros(sharp.responses.len()),
        });
        Self {
            serial: entry.serial,
            output: 0,
            is_priming: false,
            receiver: entry.plan.spec.receiver,
            tuning: entry.plan.tuning,
            filter: filter.clone(),
            inverse: ffts.plan_fft_inverse(filter.coarse.size),
            rotator: Rotator::new(entry.plan.tuning.per_sample),
            sharp,
            resampling: zeros(filter.resampler.map_or(0, |_| TAPS + filter.coarse.hop)),
        }
    }

    /// A block's work, in transform points or the like.
    pub fn points(&self) -> usize {
        self.filter.work()
    }

    pub fn silence(&mut self) {
        let sharp = self.sharp.iter_mut().flat_map(|sharp| [&mut sharp.previous, &mut sharp.spectra]);
        sharp.chain([&mut self.resampling]).for_each(|state| state.fill(Complex32::ZERO));
    }

    pub fn run(&mut self, block: u64, bins: &Forward, scratch: &mut ChainScratch, output: &mut [Complex32]) {
        let (filter, tuning) = (&*self.filter, &self.tuning);
        let (size, hop) = (filter.coarse.size, filter.coarse.hop);
        let points = &mut scratch.points[..size];
        points.fill(Complex32::ZERO);
        for (fold, weights) in filter.coarse.weights.chunks(size).enumerate() {
            bins.add_weighted(tuning.first_bin + fold * size, weights, points);
        }
        self.inverse.process_with_scratch(points, &mut scratch.fft);

        let (valid, phasor) =
            (&points[filter.coarse.skip()..][..hop], (tuning.start + tuning.per_block * block).phasor());
        let filtered = if filter.resampler.is_some() { &mut self.resampling[TAPS..] } else { &mut output[..hop] };
        if let Some((sharp, state)) = filter.sharp.as_ref().zip(self.sharp.as_mut()) {
            self.rotator.rotate(phasor, valid, &mut state.spectrum_of(sharp, block)[hop..2 * hop]);
            state.run(sharp, block, scratch, filtered);
        } else {
            self.rotator.rotate(phasor, valid, filtered);
        }

        if let Some(resampler) = filter.resampler {
            let (outputs, origin) = (filter.outputs(block), filter.first_filtered(block) - TAPS as i64);
            let position = (outputs.start as u128 * resampler.step).wrapping_sub((origin as u128) << 64);
            resample(&self.resampling, position, resampler.step, &mut output[..(outputs.end - outputs.start) as usize]);
            self.resampling.copy_within(hop.., 0);
        }
    }
}

impl SharpState {
    fn spectrum_of(&mut self, sharp: &Sharp, block: u64) -> &mut [Complex32] {
        &mut self.spectra[(block % sharp.partitions as u64) as usize * sharp.size..][..sharp.size]
    }

    /// The block's samples are already in place in its spectrum.
    fn run(&mut self, sharp: &Sharp, block: u64, scratch: &mut ChainScratch, output: &mut [Complex32]) {
        let (size, hop) = (sharp.size, output.len());
        let newest = (block % sharp.partitions as u64) as usize;
        let spectrum = &mut self.spectra[newest * size..][..size];
        spectrum[..hop].copy_from_slice(&self.previous);
        self.previous.copy_from_slice(&spectrum[hop..2 * hop]);
        spectrum[2 * hop..].fill(Complex32::ZERO);
        self.forward.process_with_scratch(spectrum, &mut scratch.fft);

        let (newer, older) = self.spectra.split_at((newest + 1) * size);
        let mut products = newer.rchunks(size).chain(older.rchunks(size)).zip(sharp.responses.chunks(size));
        let mut sum_run = |sums: &mut [Complex32]| {
            sums.fill(Complex32::ZERO);
            products.by_ref().take(Sharp::RUN).for_each(|(spectrum, response)| add_products(sums, spectrum, response));
        };
        let (total, run) = (&mut scratch.points[..size], &mut scratch.fft[..size]);
        sum_run(total);
        for _ in 1..sharp.partitions.div_ceil(Sharp::RUN) {
            sum_run(run);
            total.iter_mut().zip(&*run).for_each(|(total, run)| *total += run);
        }
        self.inverse.process_with_scratch(total, &mut scratch.fft);
        output.copy_from_slice(&total[hop..2 * hop]);
    }
}

/// Interpolates `input` from `position` on. Positions have 64 fractional bits.
fn resample(input: &[Complex32], mut position: u128, step: u128, output: &mut [Complex32]) {
    let table = Resampler::table();
    vectorised(
        #[inline(always)]
        || {
            for output in output {
                let phase = u128::from(position as u64) * Resampler::PHASES as u128;
                let ([a, b, c], x) =
                    (&table[(phase >> 64) as usize], ((phase as u64) >> 40) as f32 / 16_777_216.0 - 0.5);
                let samples = &input[(position >> 64) as usize - Resampler::BEHIND..][..TAPS];
                let mut terms: [Complex32; TAPS] = std::array::from_fn(|i| samples[i] * (a[i] + x * (b[i] + x * c[i])));
                // Halving keeps the sum in vector registers.
                for half in [8, 4, 2, 1] {
                    let (low, high) = terms.split_at_mut(half);
                    low.iter_mut().zip(&*high).for_each(|(low, high)| *low += high);
                }
                *output = terms[0];
                position += step;
            }
        },
    );
}
