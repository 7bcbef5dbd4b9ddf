//! The pass that splits a large transform: a short FFT down every column of a matrix, and a twiddle.
//!
//! Adjacent columns share the lanes of a vector, so the pass reads and writes memory once, in long runs.

use ozyd_dsp::{Complex32, Turns, narrowed};
use pulp::{Simd, WithSimd};

use super::block_ring::BlockRing;
use super::simd::dispatch;

pub const MOST_ROWS: usize = 64;
/// Columns that are transformed together, in the nearest cache.
const WIDTH: usize = 64;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Run([Complex32; WIDTH]);

pub struct Columns {
    row_len: usize,
    /// Half the roots of unity of a column's length.
    roots: Vec<Complex32>,
    /// An element's twiddle is its row's ramp, times the start of its row in its tile.
    ramps: Vec<Run>,
    starts: Vec<Complex32>,
}

impl Columns {
    /// `rows` is a power of two.
    pub fn new(rows: usize, row_len: usize) -> Self {
        let twiddle = |product: usize| narrowed(Turns::of(-(product as i128), (rows * row_len) as i128).phasor());
        let starts = (0..row_len).step_by(WIDTH).flat_map(|column| (0..rows).map(move |row| twiddle(row * column)));
        Self {
            row_len,
            roots: (0..rows / 2).map(|k| twiddle(k * row_len)).collect(),
            ramps: (0..rows).map(|row| Run(std::array::from_fn(|column| twiddle(row * column)))).collect(),
            starts: starts.collect(),
        }
    }

    /// Fills `output` from the samples at `start`, in `parts` that run at once.
    pub fn run(&self, ring: &BlockRing, start: i64, output: &mut [Complex32], parts: usize) {
        let mut rows = output.chunks_mut(self.row_len);
        let rows = std::array::from_fn(|_| rows.next().unwrap_or_default());
        Strip { columns: self, ring, start, first: 0, rows }.share(parts);
    }
}

/// The columns from `first`, as far as `rows` reach.
struct Strip<'a> {
    columns: &'a Columns,
    ring: &'a BlockRing,
    start: i64,
    first: usize,
    rows: [&'a mut [Complex32]; MOST_ROWS],
}

impl Strip<'_> {
    fn share(mut self, parts: usize) {
        if parts == 1 {
            return dispatch(self);
        }
        let middle = self.rows[0].len() * (parts / 2) / parts / WIDTH * WIDTH;
        let rows = self.rows.each_mut().map(|row| row.split_off_mut(middle..).unwrap_or_default());
        let right = Strip { first: self.first + middle, rows, ..self };
        rayon::join(|| self.share(parts / 2), || right.share(parts - parts / 2));
    }
}

impl WithSimd for Strip<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Columns { row_len, roots, ramps, starts } = self.columns;
        let (height, len) = (ramps.len(), self.rows[0].len());
        let tile = &mut [Run([Complex32::ZERO; WIDTH]); MOST_ROWS][..height];
        for done in (0..len).step_by(WIDTH) {
            let (column, width) = (self.first + done, WIDTH.min(len - done));
            for (row, run) in tile.iter_mut().enumerate() {
                self.ring.copy_to(self.start + (row * row_len + column) as i64, &mut run.0[..width]);
            }
            decimate_in_frequency(simd, tile, roots);
            for (row, (ramp, &start)) in ramps.iter().zip(&starts[column / WIDTH * height..]).enumerate() {
                let run = &mut tile[row.reverse_bits() >> (usize::BITS - height.ilog2())].0;
                for (x, &ramp) in S::as_mut_simd_c32s(run).0.iter_mut().zip(S::as_simd_c32s(&ramp.0).0) {
                    *x = simd.mul_e_c32s(*x, simd.mul_e_c32s(ramp, simd.splat_c32s(start)));
                }
                self.rows[row][done..done + width].copy_from_slice(&run[..width]);
            }
        }
    }
}

/// A radix-2 FFT down the tile, which leaves its rows in bit-reversed order.
#[inline(always)]
fn decimate_in_frequency<S: Simd>(simd: S, tile: &mut [Run], roots: &[Complex32]) {
    for pass in 0..tile.len().ilog2() {
        let half = roots.len() >> pass;
        for span in tile.chunks_mut(2 * half) {
            let (upper, lower) = span.split_at_mut(half);
            for (j, (upper, lower)) in upper.iter_mut().zip(lower).enumerate() {
                let root = simd.splat_c32s(roots[j << pass]);
                for (a, b) in S::as_mut_simd_c32s(&mut upper.0).0.iter_mut().zip(S::as_mut_simd_c32s(&mut lower.0).0) {
                    (*a, *b) = (simd.add_c32s(*a, *b), simd.mul_e_c32s(simd.sub_c32s(*a, *b), root));
                }
            }
        }
    }
}
