//! One spectrum: window, fold, transform, and sum the powers.

use std::sync::Arc;

use ozyd_dsp::{Complex32, SpectrumPlan};
use rustfft::{Fft, FftPlanner};

use super::block_ring::BlockRing;
use super::simd::{Points, add_weighted, vectorised, zeros};
use super::workers::{each_chunk, parts_for};
use crate::{Span, SpectrumEntry};

pub struct Spectrum {
    pub serial: u64,
    plan: Arc<SpectrumPlan>,
    fft: Arc<dyn Fft<f32>>,
    parts: Vec<Part>,
}

/// Takes its share of the frames.
#[derive(Clone)]
struct Part {
    points: Points,
    scratch: Points,
    /// Double precision, since a long row adds up millions of frames.
    power: Vec<f64>,
}

impl Spectrum {
    pub fn new(entry: &SpectrumEntry, ffts: &mut FftPlanner<f32>) -> Self {
        let (plan, fft) = (entry.plan.clone(), ffts.plan_fft_forward(entry.plan.size));
        let part = Part {
            points: zeros(plan.size),
            scratch: zeros(fft.get_inplace_scratch_len()),
            power: vec![0.0; plan.size],
        };
        let parts = vec![part; parts_for(plan.work()).min(plan.work().div_ceil(plan.size))];
        Self { serial: entry.serial, plan, fft, parts }
    }

    pub fn receiver(&self) -> usize {
        self.plan.spec.receiver
    }

    pub fn run(&mut self, span: &Span, ring: &BlockRing, output: &mut [f32]) {
        let Self { plan, fft, parts, .. } = self;
        each_chunk(&mut vec![(); span.frames], 1, parts, |frame, _, part| {
            vectorised(
                #[inline(always)]
                || part.add_frame(plan, &**fft, ring, span.frame_start(frame)),
            );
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
    fn add_frame(&mut self, plan: &SpectrumPlan, fft: &dyn Fft<f32>, ring: &BlockRing, start: i64) {
        self.points.fill(Complex32::ZERO);
        for (fold, weights) in plan.window.chunks(plan.size).enumerate() {
            let [head, tail] = ring.slices(start + (fold * plan.size) as i64, plan.size);
            add_weighted(&mut self.points, head, weights);
            add_weighted(&mut self.points[head.len()..], tail, &weights[head.len()..]);
        }
        fft.process_with_scratch(&mut self.points, &mut self.scratch);
        for (power, point) in self.power.iter_mut().zip(self.points.iter()) {
            *power += f64::from(point.norm_sqr());
        }
    }
}
