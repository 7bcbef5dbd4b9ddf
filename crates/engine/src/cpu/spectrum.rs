//! One spectrum: window, fold, transform, and sum the powers.

use std::sync::Arc;

use ozyd_dsp::{Complex32, SpectrumPlan};

use super::block_ring::BlockRing;
use super::fft::{Direction, Fft, Ffts};
use super::products::weigh;
use super::real::Separator;
use super::simd::{Buffer, InstructionSet, Lanes, dispatch, zeros};
use super::workers::{each_chunk, parts_for};
use crate::{Span, SpectrumEntry};

pub struct Spectrum {
    pub serial: u64,
    plan: Arc<SpectrumPlan>,
    set: InstructionSet,
    fft: Arc<Fft>,
    /// For real input.
    separator: Option<Separator>,
    parts: Vec<Part>,
}

/// Takes its share of the frames.
#[derive(Clone)]
struct Part {
    /// One more than the transform takes, for the mirror image of bin 0.
    points: Buffer,
    scratch: Buffer,
    /// Double precision, since a long row adds up millions of frames.
    power: Vec<f64>,
}

impl Spectrum {
    pub fn new(set: InstructionSet, entry: &SpectrumEntry, ffts: &mut Ffts) -> Self {
        let (plan, points) = (entry.plan.clone(), entry.plan.points());
        let fft = ffts.get(points, Direction::Forward);
        let part =
            Part { points: zeros(points + 1), scratch: zeros(fft.scratch_len().max(points)), power: vec![0.0; points] };
        let parts = vec![part; parts_for(plan.work()).min(plan.work().div_ceil(points))];
        let separator = plan.geometry.is_paired().then(|| Separator::new(set, plan.size));
        Self { serial: entry.serial, plan, set, fft, separator, parts }
    }

    pub fn receiver(&self) -> usize {
        self.plan.spec.receiver
    }

    pub fn run(&mut self, span: &Span, ring: &BlockRing, output: &mut [f32]) {
        let Self { plan, set, fft, separator, parts, .. } = self;
        each_chunk(&mut vec![(); span.frames], 1, parts, |frame, _, part| {
            dispatch!(*set, |simd| part.fold(simd, plan, ring, span.frame_start(frame)));
            part.add_power(*set, fft, separator.as_ref());
        });
        if let Some((at, frames)) = span.finish {
            for (bin, level) in output[at..][..plan.spec.bins].iter_mut().enumerate() {
                let power: f64 = parts.iter().map(|part| part.power[(plan.first_bin + bin) % plan.size]).sum();
                *level = (10.0 * ((power / frames as f64) as f32).log10()).max(SpectrumPlan::FLOOR_DB);
            }
            parts.iter_mut().for_each(|part| part.power.fill(0.0));
        }
    }
}

impl Part {
    #[inline(always)]
    fn fold<S: Lanes>(&mut self, simd: S, plan: &SpectrumPlan, ring: &BlockRing, start: i64) {
        self.points.fill(Complex32::ZERO);
        for (fold, mut weights) in plan.window.chunks(plan.size).enumerate() {
            let mut sums: &mut [f32] = bytemuck::cast_slice_mut(&mut self.points);
            for floats in ring.slices(start + (fold * plan.size) as i64, plan.size) {
                let samples = floats.len() / plan.geometry.floats_a_sample();
                let sums = sums.split_off_mut(..floats.len()).unwrap_or_default();
                let weights = weights.split_off(..samples).unwrap_or_default();
                if samples == floats.len() {
                    for ((sum, sample), weight) in sums.iter_mut().zip(floats).zip(weights) {
                        *sum += sample * weight;
                    }
                } else {
                    weigh::<S, true>(simd, bytemuck::cast_slice_mut(sums), bytemuck::cast_slice(floats), weights);
                }
            }
        }
    }

    fn add_power(&mut self, set: InstructionSet, fft: &Fft, separator: Option<&Separator>) {
        let len = self.power.len();
        fft.run(&mut self.points[..len], &mut self.scratch);
        let bins = if let Some(separator) = separator {
            self.points[len] = self.points[0];
            separator.run(0, &self.points[..len], &self.points[1..], &mut self.scratch[..len]);
            &self.scratch
        } else {
            &self.points
        };
        set.vectorised(
            #[inline(always)]
            || {
                for (power, bin) in self.power.iter_mut().zip(bins.iter()) {
                    *power += f64::from(bin.norm_sqr());
                }
            },
        );
    }
}
