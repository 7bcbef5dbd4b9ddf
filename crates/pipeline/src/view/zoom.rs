//! A spectrum of a narrow chain, with the same window and the same rows as the engine's.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ozyd_dsp::{
    ChainPlan, ChainSpec, Complex32, Encoding, Geometry, Hz, Latency, Layout, PlanError, Planner, SpectrumPlan,
    SpectrumSpec, smooth,
};
use rustfft::{Fft, FftPlanner};

/// Rates are this times a power of two, which radios' blocks yield without resampling.
const SLOWEST_RATE: u32 = 1500;

#[derive(Clone)]
pub struct Zoom {
    chain: ChainPlan,
    plan: SpectrumPlan,
    fft: Arc<dyn Fft<f32>>,
    /// The bins on each side of the middle one that the view can show.
    reach: usize,
    /// The chain's samples from index `oldest` on.
    history: Vec<Complex32>,
    oldest: u64,
    /// The row being summed, and its frames so far.
    row: u64,
    frames: u64,
    points: Vec<Complex32>,
    scratch: Vec<Complex32>,
    power: Vec<f32>,
}

impl Zoom {
    pub(super) fn new(
        planner: &mut Planner,
        receiver: usize,
        offset: Hz,
        span: Hz,
        widest_bin_hz: f64,
        interval: Duration,
    ) -> Result<Self, PlanError> {
        let multiple = (1.25 * span.as_f64() / f64::from(SLOWEST_RATE)).ceil() as u32;
        let rate = SLOWEST_RATE.saturating_mul(multiple.next_power_of_two());
        let [low, high] = planner.geometry().coverage();
        let spec = ChainSpec { receiver, ..ChainSpec::iq(offset.clamp(low, high), rate) };
        let chain = planner.chain(&spec.clipped_to(planner.geometry()))?;

        let geometry = Geometry::new(Layout::bare(Encoding::Cf32, 1), chain.rate(), Latency::Normal)?;
        let bins = smooth::at_least(((f64::from(rate) / widest_bin_hz).ceil() as usize).max(16));
        let plan = Planner::new(geometry).spectrum(&SpectrumSpec { receiver: 0, bins, interval })?;
        let reach = ((span.as_f64() / 2.0 / plan.bin_width()) as usize + 1).min((bins - 1) / 2);
        let fft = FftPlanner::new().plan_fft_forward(bins);
        let [points, scratch] = [bins, fft.get_inplace_scratch_len()].map(|len| vec![Complex32::ZERO; len]);
        let (history, power) = (Vec::with_capacity(2 * plan.window.len()), vec![0.0; 2 * reach + 1]);
        Ok(Self { chain, plan, fft, reach, history, oldest: u64::MAX, row: 0, frames: 0, points, scratch, power })
    }

    pub fn chain(&self) -> &ChainPlan {
        &self.chain
    }

    /// The signal that must have come before the first row can.
    pub fn window(&self) -> Duration {
        Duration::from_secs_f64(self.plan.window.len() as f64 / self.chain.rate().as_f64())
    }

    /// The row that holds the chain's sample `index`.
    pub(crate) fn row_at(&self, index: u64) -> u64 {
        self.plan.row_at(index)
    }

    /// The middle of a row's first bin, from the receiver's centre, and a bin's width, in hertz.
    pub(super) fn bins(&self) -> (f64, f64) {
        (self.chain.spec.offset.as_f64() - self.reach as f64 * self.plan.bin_width(), self.plan.bin_width())
    }

    /// Calls `each` with every row that `samples` finish: its index, the chain's samples in it, and its dBFS.
    pub(crate) fn push(&mut self, index: u64, samples: &[Complex32], mut each: impl FnMut(u64, Range<u64>, &[f32])) {
        let length = self.plan.window.len();
        if self.oldest.checked_add(self.history.len() as u64) != Some(index) {
            self.history.clear();
            self.power.fill(0.0);
            (self.oldest, self.row, self.frames) = (index, self.plan.row_at(index + length as u64 / 2) + 1, 0);
        }
        self.history.extend_from_slice(samples);
        loop {
            let start = (self.plan.frame_centre(self.row, self.frames).0 - length as u64 / 2 - self.oldest) as usize;
            if start + length > self.history.len() {
                // Seldom, so that moving the rest costs little.
                if start > length / 2 {
                    self.oldest += self.history.drain(..start.min(self.history.len())).len() as u64;
                }
                return;
            }
            self.add_frame(start);
            if self.frames == self.plan.frames_a_row {
                let frames = self.frames as f32;
                for power in &mut self.power {
                    *power = (10.0 * (*power / frames).log10()).max(SpectrumPlan::FLOOR_DB);
                }
                each(self.row, self.plan.row_start(self.row)..self.plan.row_start(self.row + 1), &self.power);
                self.power.fill(0.0);
                (self.row, self.frames) = (self.row + 1, 0);
            }
        }
    }

    fn add_frame(&mut self, start: usize) {
        let size = self.plan.size;
        self.points.fill(Complex32::ZERO);
        for (samples, weights) in self.history[start..].chunks(size).zip(self.plan.window.chunks(size)) {
            for ((point, sample), weight) in self.points.iter_mut().zip(samples).zip(weights) {
                *point += sample * weight;
            }
        }
        self.fft.process_with_scratch(&mut self.points, &mut self.scratch);
        let (below, above) = self.power.split_at_mut(self.reach);
        for (powers, points) in [(below, &self.points[size - self.reach..]), (above, &self.points[..])] {
            powers.iter_mut().zip(points).for_each(|(power, point)| *power += point.norm_sqr());
        }
        self.frames += 1;
    }
}
