//! A spectrum: overlapping windowed frames, whose powers average into rows.

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::PlanError;
use crate::kaiser::Edge;
use crate::{Geometry, Hz, smooth};

const BINS: RangeInclusive<usize> = 16..=1 << 20;
const INTERVAL: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(86_400);
const MOST_BINS_A_BLOCK: f64 = (1 << 22) as f64;
/// With frames this close together, every sample weighs the same to within 0.1 dB.
const FRAMES_A_TRANSFORM: f64 = 3.0;

/// 0.05 dB of droop at the border between two bins.
static EDGE: LazyLock<Edge> = LazyLock::new(|| Edge::new(126.0, 0.005));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpectrumSpec {
    pub receiver: usize,
    pub bins: usize,
    pub interval: Duration,
}

/// A frame is `FOLDS` transforms long, and is folded onto one. That makes each bin flat across its width and 120 dB
/// down a little over two bins away, where a flat-top window would spread a tone over a dozen.
#[derive(Clone, Debug)]
pub struct SpectrumPlan {
    pub spec: SpectrumSpec,
    pub geometry: Geometry,
    /// Samples in the transform: twice the bins for real input, whose upper half mirrors the lower.
    pub size: usize,
    /// The transform's bin that starts a row. Later ones wrap.
    pub first_bin: usize,
    pub frames_a_row: u64,
    /// `FOLDS` × `size` weights that sum to one.
    pub window: Arc<[f32]>,
}

impl SpectrumPlan {
    pub const FOLDS: usize = 4;
    /// What a bin with no power reads.
    pub const FLOOR_DB: f32 = -240.0;

    pub(super) fn new(geometry: &Geometry, spec: &SpectrumSpec) -> Result<Self, PlanError> {
        let SpectrumSpec { bins, interval, .. } = *spec;
        if !BINS.contains(&bins) {
            let fix = format!("use {} to {}", BINS.start(), BINS.end());
            return Err(PlanError::new("bins", format!("a spectrum cannot have {bins} bins"), fix));
        }
        if !smooth::is_smooth(bins) {
            let fix = format!("use {} or {}", smooth::up_to(bins).last().unwrap_or(&1), smooth::at_least(bins));
            return Err(PlanError::new("bins", format!("{bins} has a prime factor above 5"), fix));
        }
        let rate = geometry.rate.as_f64();
        let shortest = (geometry.block_time().as_secs_f64() * bins as f64 / MOST_BINS_A_BLOCK).max(1.0 / rate);
        let shortest = Duration::from_millis((shortest * 1e3).ceil() as u64).max(*INTERVAL.start());
        if interval < shortest || interval > *INTERVAL.end() {
            let cause = format!("rows of {bins} bins cannot come every {interval:?}");
            return Err(PlanError::new("interval", cause, format!("use {shortest:?} to a day")));
        }

        let (size, first_bin) =
            if geometry.layout.encoding.is_real() { (2 * bins, 0) } else { (bins, bins.div_ceil(2)) };
        let kernel = EDGE.kernel([-0.5, 0.5], EDGE.width() / Self::FOLDS as f64);
        let time = |i: usize| (i as f64 + 0.5) / size as f64 - Self::FOLDS as f64 / 2.0;
        let window = (0..Self::FOLDS * size).map(|i| (kernel.impulse(time(i)).re / size as f64) as f32).collect();
        let frames_a_row = (FRAMES_A_TRANSFORM * interval.as_secs_f64() * rate / size as f64).ceil() as u64;
        Ok(Self { spec: *spec, geometry: *geometry, size, first_bin, frames_a_row, window })
    }

    /// In the transform, which takes real samples in pairs where the source does.
    pub fn points(&self) -> usize {
        self.size * self.geometry.floats_a_sample() / 2
    }

    pub fn bin_width(&self) -> f64 {
        self.geometry.rate.as_f64() / self.size as f64
    }

    /// The middle of a row's first bin, from the receiver's centre.
    pub fn first_offset(&self) -> Hz {
        let bins_below = (self.size - self.first_bin) % self.size;
        -Hz::from_microhertz(
            (i128::from(self.geometry.rate.microhertz()) * bins_below as i128 / self.size as i128) as i64,
        )
    }

    /// The noise that a bin collects is that of this many hertz.
    pub fn noise_bandwidth(&self) -> f64 {
        self.window.iter().map(|&weight| f64::from(weight).powi(2)).sum::<f64>() * self.geometry.rate.as_f64()
    }

    /// The index of the source's first sample in `row`.
    pub fn row_start(&self, row: u64) -> u64 {
        (u128::from(row) * self.row_femtosamples()).div_ceil(10u128.pow(15)) as u64
    }

    /// The row that holds the source's sample `index`.
    pub fn row_at(&self, index: u64) -> u64 {
        (u128::from(index) * 10u128.pow(15) / self.row_femtosamples()) as u64
    }

    fn row_femtosamples(&self) -> u128 {
        self.spec.interval.as_nanos() * self.geometry.rate.microhertz() as u128
    }

    /// A row's frames share it out evenly: they lie this far apart, in samples with 32 fractional bits.
    pub fn frame_spacing(&self, row: u64) -> u64 {
        ((u128::from(self.row_start(row + 1) - self.row_start(row)) << 31) / u128::from(self.frames_a_row)) as u64 * 2
    }

    /// The sample in the middle of a frame, and the 32 fractional bits that were dropped from it.
    pub fn frame_centre(&self, row: u64, frame: u64) -> (u64, u32) {
        let centre = u128::from(2 * frame + 1) * u128::from(self.frame_spacing(row) / 2);
        (self.row_start(row) + (centre >> 32) as u64, centre as u32)
    }

    /// How many of a row's frames have their centre before sample `index`.
    pub fn frames_before(&self, row: u64, index: u64) -> u64 {
        let into_row = u128::from(index.saturating_sub(self.row_start(row))) << 32;
        (into_row.div_ceil((self.frame_spacing(row) / 2).into()) / 2).min(self.frames_a_row.into()) as u64
    }

    /// A block's work on average, in transform points.
    pub fn work(&self) -> usize {
        let rows = self.geometry.block_time().as_secs_f64() / self.spec.interval.as_secs_f64();
        (rows * self.frames_a_row as f64 * self.points() as f64).ceil() as usize
    }

    /// The most rows that one block finishes.
    pub fn most_rows(&self) -> usize {
        self.geometry.hop.div_ceil((self.row_femtosamples() / 10u128.pow(15)) as usize) + 2
    }
}
