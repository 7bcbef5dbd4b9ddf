//! The transforms of chains and spectra.
//!
//! The points are a matrix of eight rows. One pass transforms its columns, applies a twiddle and transposes it, which
//! leaves the eight rows' transforms in the lanes of a [`LineFft`], and their bins in order.

mod butterfly;
mod lines;

use std::collections::HashMap;
use std::sync::Arc;

use ozyd_dsp::{Complex32, Complex64, Turns, narrowed};

pub use self::lines::LineFft;
use self::lines::butterfly;
use super::simd::{Buffer, InstructionSet, LINE, Lanes, Line, Vector, dispatch, zeros};

/// The sign of the exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(i8)]
pub enum Direction {
    Forward = -1,
    Inverse = 1,
}

impl Direction {
    /// A power of the root of unity of a transform of `size`.
    pub fn root(self, power: usize, size: usize) -> Complex64 {
        (Turns::of(self as i128, size as i128) * power as u64).phasor()
    }
}

pub enum Fft {
    Matrix(Matrix),
    /// For sizes that do not make eight rows of at least a line, and for old processors, where it can still use SSE.
    Library(Arc<dyn rustfft::Fft<f32>>),
}

pub struct Matrix {
    set: InstructionSet,
    direction: Direction,
    /// For each line of columns, those of the rows after the first.
    twiddles: Buffer<[Line; LINE - 1]>,
    rows: LineFft,
}

impl Fft {
    fn new(set: InstructionSet, size: usize, direction: Direction) -> Self {
        let row_len = size / LINE;
        if !size.is_multiple_of(LINE) || row_len < LINE || matches!(set, InstructionSet::Scalar) {
            let mut planner = rustfft::FftPlanner::new();
            return Self::Library(match direction {
                Direction::Forward => planner.plan_fft_forward(size),
                Direction::Inverse => planner.plan_fft_inverse(size),
            });
        }
        let mut twiddles: Buffer<[Line; LINE - 1]> = zeros(row_len.div_ceil(LINE));
        for (number, lines) in twiddles.iter_mut().enumerate() {
            for (row, line) in (1..).zip(lines) {
                *line =
                    std::array::from_fn(|i| narrowed(direction.root(row * (first_column(number, row_len) + i), size)));
            }
        }
        Self::Matrix(Matrix { set, direction, twiddles, rows: LineFft::new(row_len, direction) })
    }

    pub fn scratch_len(&self) -> usize {
        match self {
            Self::Matrix(matrix) => LINE * matrix.rows.places().len(),
            Self::Library(fft) => fft.get_inplace_scratch_len(),
        }
    }

    pub fn run(&self, points: &mut [Complex32], scratch: &mut [Complex32]) {
        match self {
            Self::Matrix(matrix) => dispatch!(matrix.set, |simd| matrix.run(simd, points, scratch.as_chunks_mut().0)),
            Self::Library(fft) => fft.process_with_scratch(points, scratch),
        }
    }
}

/// Where a row is no whole number of lines, its last line overlaps the one before.
#[inline(always)]
fn first_column(line: usize, row_len: usize) -> usize {
    (line * LINE).min(row_len - LINE)
}

impl Matrix {
    #[inline(always)]
    fn run<S: Lanes>(&self, simd: S, points: &mut [Complex32], lines: &mut [Line]) {
        let (direction, row_len) = (self.direction, self.rows.places().len());
        let mut rows: [&[Complex32]; LINE] = [&[]; LINE];
        for (number, row) in rows.iter_mut().enumerate() {
            *row = &points[number * row_len..][..row_len];
        }
        for (number, twiddles) in self.twiddles.iter().enumerate() {
            let column = first_column(number, row_len);
            let lines = &mut lines[column..][..LINE];
            for part in 0..Vector::<S>::PARTS {
                let mut bins = butterfly::<S, LINE>(simd, direction, part, |row| &rows[row][column..][..LINE]);
                for row in 1..LINE {
                    bins[row] = Vector::load_part(simd, &twiddles[row - 1], part) * bins[row];
                }
                Vector::store_transposed(bins, &mut lines[part * Vector::<S>::LEN..]);
            }
        }
        self.rows.sorted(simd, lines, points.as_chunks_mut().0);
    }
}

/// Keeps one copy of the tables for each transform in use.
pub struct Ffts {
    set: InstructionSet,
    planned: HashMap<(usize, Direction), Arc<Fft>>,
}

impl Ffts {
    pub fn new(set: InstructionSet) -> Self {
        Self { set, planned: HashMap::new() }
    }

    pub fn get(&mut self, size: usize, direction: Direction) -> Arc<Fft> {
        self.planned.entry((size, direction)).or_insert_with(|| Arc::new(Fft::new(self.set, size, direction))).clone()
    }

    pub fn forget_unused(&mut self) {
        self.planned.retain(|_, fft| Arc::strong_count(fft) > 1);
    }
}

#[cfg(test)]
pub(super) mod tests {
    use ozyd_dsp::{smooth, widened};

    use super::*;

    /// No two alike, and with a spectrum that is about flat.
    pub fn chirp(len: usize) -> Vec<Complex32> {
        (0..len).map(|i| narrowed(Complex64::cis(0.618 * (i * i) as f64))).collect()
    }

    pub fn assert_is_transform(bins: &[Complex32], input: &[Complex32], direction: rustfft::FftDirection, case: &str) {
        let mut expected: Vec<_> = input.iter().copied().map(widened).collect();
        rustfft::FftPlanner::new().plan_fft(input.len(), direction).process(&mut expected);
        let error: f64 = expected.iter().zip(bins).map(|(expected, &bin)| (expected - widened(bin)).norm_sqr()).sum();
        let db = 10.0 * (error / (input.len() as f64).powi(2)).log10();
        assert!(bins.len() == input.len() && db < -132.0, "{db:.1} dB at {} points, {case}", input.len());
    }

    #[test]
    fn every_size_agrees_with_double_precision() {
        let directions = [
            (Direction::Forward, rustfft::FftDirection::Forward),
            (Direction::Inverse, rustfft::FftDirection::Inverse),
        ];
        for (size, set) in
            smooth::up_to(8000).into_iter().flat_map(|n| InstructionSet::available().map(move |set| (n, set)))
        {
            for (ours, theirs) in directions {
                let (fft, mut points) = (Fft::new(set, size, ours), chirp(size));
                fft.run(&mut points, &mut zeros(fft.scratch_len()));
                assert_is_transform(&points, &chirp(size), theirs, set.name());
            }
        }
    }
}
