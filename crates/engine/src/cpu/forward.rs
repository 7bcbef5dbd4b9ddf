//! A receiver's forward transform.
//!
//! One that outgrows the cache is split by a single pass down the columns of a flat matrix. That leaves rows that
//! each fit the cache and can run on different cores. Nothing is ever transposed: chains pick their bins from the rows.

use std::sync::Arc;

use ozyd_dsp::Complex32;
use rustfft::{Fft, FftPlanner};

use super::block_ring::BlockRing;
use super::columns::{Columns, MOST_ROWS};
use super::simd::{Points, add_weighted, vectorised, zeros};
use super::workers::{each_chunk, parts_for};

/// The largest transform that runs whole, and the longest row that a split aims for.
const WHOLE: usize = 65_536;
const ROW: usize = 32_768;

pub struct Forward {
    /// Bin `k + rows × l` is element `l` of row `k`.
    bins: Points,
    rows: usize,
    columns: Option<Columns>,
    row_fft: Arc<dyn Fft<f32>>,
    /// One for each part.
    scratch: Vec<Points>,
}

impl Forward {
    pub fn new(size: usize, ffts: &mut FftPlanner<f32>) -> Self {
        let wanted = if size <= WHOLE { 1 } else { size.div_ceil(ROW).next_power_of_two() };
        let rows = wanted.min(MOST_ROWS).min(1 << size.trailing_zeros());
        let row_fft = ffts.plan_fft_forward(size / rows);
        Self {
            bins: zeros(size),
            rows,
            columns: (rows > 1).then(|| Columns::new(rows, size / rows)),
            scratch: vec![zeros(row_fft.get_inplace_scratch_len()); parts_for(size).min(rows)],
            row_fft,
        }
    }

    /// Transforms the samples from `start`.
    pub fn run(&mut self, ring: &BlockRing, start: i64) {
        match &self.columns {
            Some(columns) => columns.run(ring, start, &mut self.bins, self.scratch.len()),
            None => ring.copy_to(start, &mut self.bins),
        }
        each_chunk(&mut self.bins, self.row_fft.len(), &mut self.scratch, |_, row, scratch| {
            self.row_fft.process_with_scratch(row, scratch);
        });
    }

    /// Adds the bins from `first` on, wrapping, times `weights` to `sums`.
    pub fn add_weighted(&self, first: usize, weights: &[f32], sums: &mut [Complex32]) {
        let first = first % self.bins.len();
        let (before, after) = weights.split_at(weights.len().min(self.bins.len() - first));
        self.add_run(first, before, sums);
        self.add_run(0, after, &mut sums[before.len()..]);
    }

    fn add_run(&self, first: usize, weights: &[f32], sums: &mut [Complex32]) {
        if self.rows == 1 {
            return vectorised(
                #[inline(always)]
                || add_weighted(sums, &self.bins[first..], weights),
            );
        }
        let (mask, shift, row_len) = (self.rows - 1, self.rows.ilog2(), self.row_fft.len());
        for (bin, (sum, &weight)) in (first..).zip(sums.iter_mut().zip(weights)) {
            *sum += self.bins[(bin & mask) * row_len + (bin >> shift)] * weight;
        }
    }
}
