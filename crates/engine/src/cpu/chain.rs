//! One chain's stages.

use std::sync::Arc;

use ozyd_dsp::{Complex32, FilterPlan, Mixer, Resampler, Sharp};

use super::fft::{Direction, Fft, Ffts};
use super::forward::Forward;
use super::products::{multiply, multiply_and_replace, weigh};
use super::rotator::Rotator;
use super::simd::{Buffer, Lanes, zeros};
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
    inverse: Arc<Fft>,
    rotator: Rotator,
    sharp: Option<SharpState>,
    /// The resampler's input: the end of the previous block, then this one.
    resampling: Buffer,
}

struct SharpState {
    forward: Arc<Fft>,
    inverse: Arc<Fft>,
    /// The previous block's samples.
    previous: Buffer,
    /// Those of the earlier blocks that the filter reaches. Block *k*'s is number *k* modulo their count.
    spectra: Buffer,
}

/// Working memory, enough for any of a set of chains.
pub struct ChainScratch {
    /// The forward transform's bins, and later the sharp stage's spectrum.
    bins: Buffer,
    points: Buffer,
    fft: Buffer,
}

impl ChainScratch {
    pub fn new(chains: &[Chain]) -> Self {
        let (mut bins, mut points, mut fft) = (0, 0, 0);
        for Chain { filter, inverse, sharp, .. } in chains {
            bins = bins.max(Forward::scratch_len(filter.coarse.weights.len()));
            points = points.max(filter.coarse.size).max(filter.sharp.as_ref().map_or(0, |sharp| sharp.size));
            let ffts = sharp.iter().flat_map(|sharp| [&sharp.forward, &sharp.inverse]).chain([inverse]);
            fft = ffts.map(|fft| fft.scratch_len()).fold(fft, usize::max);
        }
        Self { bins: zeros(bins.max(points)), points: zeros(points), fft: zeros(fft.max(points)) }
    }
}

impl Chain {
    pub fn new(entry: &ChainEntry, ffts: &mut Ffts) -> Self {
        let filter = &entry.plan.filter;
        let sharp = filter.sharp.as_ref().map(|sharp| SharpState {
            forward: ffts.get(sharp.size, Direction::Forward),
            inverse: ffts.get(sharp.size, Direction::Inverse),
            previous: zeros(filter.coarse.hop),
            spectra: zeros(sharp.responses.len() - sharp.size),
        });
        Self {
            serial: entry.serial,
            output: 0,
            is_priming: false,
            receiver: entry.plan.spec.receiver,
            tuning: entry.plan.tuning,
            filter: filter.clone(),
            inverse: ffts.get(filter.coarse.size, Direction::Inverse),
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

    #[inline(always)]
    pub fn run<S: Lanes>(
        &mut self,
        simd: S,
        block: u64,
        forward: &Forward,
        scratch: &mut ChainScratch,
        output: &mut [Complex32],
    ) {
        let (filter, tuning) = (&*self.filter, &self.tuning);
        let (size, hop, weights) = (filter.coarse.size, filter.coarse.hop, &filter.coarse.weights);
        // The state of hundreds of chains outgrows a core's own cache, so each part is asked for a stage early.
        simd.prefetch(&self.rotator.ramp);
        simd.prefetch(self.sharp.as_ref().map_or(&[][..], |state| &state.previous));
        let phasor = (tuning.start + tuning.per_block * block).phasor();
        let (bins, points) =
            (forward.bins(tuning.first_bin, weights.len(), &mut scratch.bins), &mut scratch.points[..size]);
        let unfolded = weights.len().min(size);
        weigh::<S, false>(simd, points, bins, &weights[..unfolded]);
        points[unfolded..].fill(Complex32::ZERO);
        for (bins, weights) in bins[unfolded..].chunks(size).zip(weights[unfolded..].chunks(size)) {
            weigh::<S, true>(simd, points, bins, weights);
        }
        self.inverse.run(points, &mut scratch.fft);

        let valid = &points[filter.coarse.skip()..][..hop];
        let filtered = if filter.resampler.is_some() { &mut self.resampling[TAPS..] } else { &mut output[..hop] };
        if let Some((sharp, state)) = filter.sharp.as_ref().zip(self.sharp.as_mut()) {
            self.rotator.rotate(simd, phasor, valid, &mut scratch.bins[hop..2 * hop]);
            state.run(simd, sharp, block, scratch, filtered);
        } else {
            self.rotator.rotate(simd, phasor, valid, filtered);
        }

        if let Some(resampler) = filter.resampler {
            let (outputs, origin) = (filter.outputs(block), filter.first_filtered(block) - TAPS as i64);
            let position = (outputs.start as u128 * resampler.step).wrapping_sub((origin as u128) << 64);
            resample(
                simd,
                &self.resampling,
                position,
                resampler.step,
                &mut output[..(outputs.end - outputs.start) as usize],
            );
            self.resampling.copy_within(hop.., 0);
        }
    }
}

impl SharpState {
    /// The block's samples are already in place in the scratch's bins.
    #[inline(always)]
    fn run<S: Lanes>(
        &mut self,
        simd: S,
        sharp: &Sharp,
        block: u64,
        scratch: &mut ChainScratch,
        output: &mut [Complex32],
    ) {
        let (size, hop) = (sharp.size, output.len());
        let (newest, total) = (&mut scratch.bins[..size], &mut scratch.points[..size]);
        let oldest = block.checked_rem(sharp.partitions as u64 - 1).map(|number| number as usize * size);
        simd.prefetch(oldest.map_or(&[][..], |at| &self.spectra[at..][..size]));
        newest[..hop].copy_from_slice(&self.previous);
        self.previous.copy_from_slice(&newest[hop..2 * hop]);
        newest[2 * hop..].fill(Complex32::ZERO);
        self.forward.run(newest, &mut scratch.fft);

        let (first, later) = sharp.responses.split_at(size);
        if let Some(oldest) = oldest {
            let (newer, older) = self.spectra.split_at_mut(oldest);
            let ((oldest, older), (between, last)) = (older.split_at_mut(size), later.split_at(later.len() - size));
            multiply_and_replace(simd, total, newest, oldest, [first, last]);
            let mut products = newer.rchunks(size).chain(older.rchunks(size)).zip(between.chunks(size));
            for (spectrum, response) in products.by_ref().take(Sharp::RUN - 2) {
                multiply::<S, true>(simd, total, spectrum, response);
            }
            while let Some((spectrum, response)) = products.next() {
                let run = &mut scratch.fft[..size];
                multiply::<S, false>(simd, run, spectrum, response);
                for (spectrum, response) in products.by_ref().take(Sharp::RUN - 1) {
                    multiply::<S, true>(simd, run, spectrum, response);
                }
                total.iter_mut().zip(&*run).for_each(|(total, run)| *total += run);
            }
        } else {
            multiply::<S, false>(simd, total, newest, first);
        }
        self.inverse.run(total, &mut scratch.fft);
        output.copy_from_slice(&total[hop..2 * hop]);
    }
}

/// Interpolates `input` from `position` on. Positions have 64 fractional bits.
fn resample<S: Lanes>(simd: S, input: &[Complex32], mut position: u128, step: u128, output: &mut [Complex32]) {
    let table = Resampler::table();
    simd.run(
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
