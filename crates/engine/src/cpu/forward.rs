//! A receiver's forward transform.
//!
//! One that outgrows the cache is done as a matrix: its columns, a twiddle, then its rows, a tile at a time. Each
//! tile fits the cache, and tiles can run on different cores.

use std::sync::Arc;

use ozyd_dsp::{Complex32, Complex64, Turns, smooth};
use rustfft::{Fft, FftPlanner};

use super::block_ring::BlockRing;
use super::simd::{Rotator, add_weighted, vectorised};
use super::workers::{each_chunk, parts_for};

/// The largest transform that runs whole.
const WHOLE: usize = 65_536;
/// Adjacent columns in a tile: two cache lines.
const TILE: usize = 16;
/// Keeps a tile's lines from all falling into one cache set.
const PAD: usize = 8;

pub struct Forward {
    /// Whole: in order. As a matrix: see [`Matrix::run_at`].
    bins: Vec<Complex32>,
    method: Method,
}

enum Method {
    Whole { fft: Arc<dyn Fft<f32>>, scratch: Vec<Complex32> },
    Matrix(Matrix),
}

/// Sample `a × across + b` is element (a, b); bin `k + down × l` comes out as element (k, l).
struct Matrix {
    down: Arc<dyn Fft<f32>>,
    across: Arc<dyn Fft<f32>>,
    twiddles: Vec<Rotator>,
    /// Between the passes, column after column.
    columns: Vec<Complex32>,
    /// A tile and the transforms' scratch, for each part.
    scratch: Vec<[Vec<Complex32>; 2]>,
}

impl Forward {
    pub fn new(size: usize, ffts: &mut FftPlanner<f32>) -> Self {
        let method = if size <= WHOLE {
            let fft = ffts.plan_fft_forward(size);
            Method::Whole { scratch: vec![Complex32::ZERO; fft.get_inplace_scratch_len()], fft }
        } else {
            Method::Matrix(Matrix::new(size, ffts))
        };
        Self { bins: vec![Complex32::ZERO; size], method }
    }

    /// Transforms the samples from `start`.
    pub fn run(&mut self, ring: &BlockRing, start: i64) {
        let [head, tail] = ring.slices(start, self.bins.len());
        match &mut self.method {
            Method::Whole { fft, scratch } => {
                self.bins[..head.len()].copy_from_slice(head);
                self.bins[head.len()..].copy_from_slice(tail);
                fft.process_with_scratch(&mut self.bins, scratch);
            }
            Method::Matrix(matrix) => matrix.run([head, tail], &mut self.bins),
        }
    }

    /// Adds the bins from `first` on, wrapping, times `weights` to `sums`.
    pub fn add_weighted(&self, first: usize, weights: &[f32], sums: &mut [Complex32]) {
        vectorised(
            #[inline(always)]
            || {
                let mut done = 0;
                while done < weights.len() {
                    let bin = (first + done) % self.bins.len();
                    let run = match &self.method {
                        Method::Whole { .. } => bin..self.bins.len(),
                        Method::Matrix(matrix) => matrix.run_at(bin),
                    };
                    add_weighted(&mut sums[done..], &self.bins[run.clone()], &weights[done..]);
                    done += run.len();
                }
            },
        );
    }
}

impl Matrix {
    fn new(size: usize, ffts: &mut FftPlanner<f32>) -> Self {
        let (down, across) = smooth::split(size);
        let twiddles = (0..across).map(|column| Rotator::new(Turns::of(-(column as i128), size as i128))).collect();
        let (down, across) = (ffts.plan_fft_forward(down), ffts.plan_fft_forward(across));
        let lens = [TILE * (across.len() + PAD), down.get_inplace_scratch_len().max(across.get_inplace_scratch_len())];
        let scratch = vec![lens.map(|len| vec![Complex32::ZERO; len]); parts_for(size)];
        Self { down, across, twiddles, columns: vec![Complex32::ZERO; size], scratch }
    }

    fn run(&mut self, samples: [&[Complex32]; 2], bins: &mut [Complex32]) {
        let (down, across) = (self.down.len(), self.across.len());
        each_chunk(&mut self.columns, TILE * down, &mut self.scratch, |number, columns, [tile, scratch]| {
            load_tile(samples, number * TILE, across, columns.len() / down, down, tile);
            let lines = tile.chunks_mut(down + PAD).zip(columns.chunks_mut(down));
            for ((line, column), twiddle) in lines.zip(&self.twiddles[number * TILE..]) {
                self.down.process_with_scratch(&mut line[..down], scratch);
                twiddle.rotate(Complex64::ONE, &line[..down], column);
            }
        });
        each_chunk(bins, TILE * across, &mut self.scratch, |number, bins, [tile, scratch]| {
            let width = bins.len() / across;
            load_tile([&self.columns, &[]], number * TILE, down, width, across, tile);
            for line in tile.chunks_mut(across + PAD).take(width) {
                self.across.process_with_scratch(&mut line[..across], scratch);
            }
            for (point, run) in bins.chunks_exact_mut(width).enumerate() {
                run.iter_mut().zip(tile.chunks_exact(across + PAD)).for_each(|(bin, line)| *bin = line[point]);
            }
        });
    }

    /// Where `bin` and those that follow it in memory lie. Bins stay in their tiles, in runs as long as one is wide.
    #[inline(always)]
    fn run_at(&self, bin: usize) -> std::ops::Range<usize> {
        let (down, across) = (self.down.len(), self.across.len());
        let (row, point) = (bin % down, bin / down);
        let first_row = row - row % TILE;
        let width = TILE.min(down - first_row);
        let start = first_row * across + point * width;
        start + row % TILE..start + width
    }
}

/// Turns `width` adjacent columns of a matrix with rows of `stride`, from column `first`, into the lines of `tile`.
fn load_tile(
    [head, tail]: [&[Complex32]; 2],
    first: usize,
    stride: usize,
    width: usize,
    len: usize,
    tile: &mut [Complex32],
) {
    for point in 0..len {
        let at = first + point * stride;
        let lines = tile.chunks_exact_mut(len + PAD);
        if let Some(run) = head.get(at..at + width).or_else(|| tail.get(at.checked_sub(head.len())?..)?.get(..width)) {
            lines.zip(run).for_each(|(line, &sample)| line[point] = sample);
        } else {
            lines.zip(head[at..].iter().chain(tail).take(width)).for_each(|(line, &sample)| line[point] = sample);
        }
    }
}
