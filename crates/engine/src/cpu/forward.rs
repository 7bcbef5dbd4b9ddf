//! A receiver's forward transform.
//!
//! The block is a matrix. [`Columns`] leaves it as strips that each fit the cache, and can be transformed on different
//! cores. The bins are never put in order: each chain gathers its own, a cache line at a time.

use ozyd_dsp::{Complex32, Geometry, smooth};

use super::block_ring::BlockRing;
use super::columns::{Columns, MOST_STRIPS};
use super::fft::{Direction, LineFft};
use super::real::Separator;
use super::simd::{Buffer, InstructionSet, LINE, Line, dispatch, zeros};
use super::workers::{each_chunk, parts_for};

/// The longest strip that stays in a core's own cache.
const ROW: usize = 4096;
/// Gathering writes whole lines, so it may start and end this far outside the bins that are wanted.
const SLACK: usize = 2 * LINE;

pub struct Forward {
    set: InstructionSet,
    rows: usize,
    columns: Columns,
    row_fft: LineFft,
    /// Bin `k + rows × l` is in row `k`, at `row_fft`'s place for `l`.
    strips: Buffer<Line>,
    /// One for each part.
    tiles: Vec<Buffer<Line>>,
    /// For real input.
    separator: Option<Separator>,
}

impl Forward {
    pub fn new(set: InstructionSet, geometry: &Geometry) -> Self {
        let (points, rows) = (geometry.points(), rows_for(geometry.points()));
        let columns = Columns::new(set, rows, points / rows);
        Self {
            set,
            rows,
            row_fft: LineFft::new(points / rows, Direction::Forward),
            strips: zeros(rows.div_ceil(LINE) * columns.pitch()),
            tiles: vec![columns.tile(); parts_for(points)],
            separator: geometry.is_paired().then(|| Separator::new(set, geometry.size)),
            columns,
        }
    }

    /// Transforms the samples from `start`.
    pub fn run(&mut self, ring: &BlockRing, start: i64) {
        let (points, start) = ring.points(start);
        self.columns.run(points, start, &mut self.strips, &mut self.tiles);
        each_chunk(&mut self.strips, self.columns.pitch(), &mut self.tiles, |_, strip, _| {
            dispatch!(self.set, |simd| self.row_fft.in_place(simd, strip));
        });
    }

    /// The scratch that [`Self::bins`] needs for `len` of them.
    pub fn scratch_len(len: usize) -> usize {
        3 * (len + SLACK)
    }

    /// `len` bins from `first` on, wrapping.
    pub fn bins<'a>(&self, first: usize, len: usize, scratch: &'a mut [Complex32]) -> &'a [Complex32] {
        let Some(separator) = &self.separator else { return self.gather(first, len, scratch) };
        let (bins, rest) = scratch.split_at_mut(len);
        let (direct, mirrored) = rest.split_at_mut(len + SLACK);
        let first_mirrored = (1 - (first + len) as i64).rem_euclid((self.rows * self.row_fft.places().len()) as i64);
        separator.run(
            first,
            self.gather(first, len, direct),
            self.gather(first_mirrored as usize, len, mirrored),
            bins,
        );
        bins
    }

    fn gather<'a>(&self, first: usize, len: usize, scratch: &'a mut [Complex32]) -> &'a [Complex32] {
        let (rows, places, pitch) = (self.rows, self.row_fft.places(), self.columns.pitch());
        let (skip, strips) = (first % rows % LINE, &*self.strips);
        self.set.vectorised(
            #[inline(always)]
            move || {
                let (mut row, mut column, mut done) = (first % rows - skip, first / rows % places.len(), 0);
                while done < skip + len {
                    let (count, mut from) =
                        ((rows - row).min(skip + len - done), row / LINE * pitch + places[column] as usize);
                    for line in scratch[done..][..count.next_multiple_of(LINE)].as_chunks_mut().0 {
                        *line = strips[from];
                        from += pitch;
                    }
                    (row, column, done) = (0, if column + 1 == places.len() { 0 } else { column + 1 }, done + count);
                }
                &scratch[skip..][..len]
            },
        )
    }
}

/// The shape with the fewest passes over the data, counting lanes that a strip or a line leaves empty.
fn rows_for(points: usize) -> usize {
    let shapes = smooth::up_to(MOST_STRIPS * LINE)
        .into_iter()
        .filter(|&rows| rows > 1 && rows < points && points.is_multiple_of(rows));
    let cost = |&rows: &usize| {
        let row_len = points / rows;
        let passes =
            2 + LineFft::passes_for(rows) + LineFft::passes_for(row_len) + row_len.div_ceil(ROW).ilog2() as usize;
        (passes * rows.next_multiple_of(LINE) * row_len.next_multiple_of(LINE), rows.abs_diff(points.isqrt() / 4))
    };
    shapes.min_by_key(cost).expect("a block's size is smooth, and not prime")
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::{Encoding, Hz, Latency, Layout};

    use super::super::fft::tests::{assert_is_transform, chirp};
    use super::*;

    #[test]
    fn every_shape_agrees_with_double_precision() {
        let sizes = smooth::up_to(2000).into_iter().filter(|&size| size > 48).chain([15_625, 40_960, 67_500]);
        for (size, encoding) in sizes.flat_map(|size| [(size, Encoding::Cf32), (2 * size, Encoding::F32)]) {
            let geometry = Geometry::new(Layout::bare(encoding, 1), Hz::new(48_000), Latency::Normal).unwrap();
            let geometry = Geometry { size, ..geometry };
            let input: Vec<_> = chirp(size).iter().map(|x| if encoding.is_real() { x.re.into() } else { *x }).collect();
            let (mut ring, start) = (BlockRing::new(&geometry), size as i64 / 6 * 2);
            let floats = input.iter().flat_map(|x| [x.re, x.im].into_iter().take(geometry.floats_a_sample()));
            ring.slices_mut(start, size).into_iter().flatten().zip(floats).for_each(|(to, from)| *to = from);
            for set in InstructionSet::available() {
                let (mut forward, mut scratch) = (Forward::new(set, &geometry), zeros(Forward::scratch_len(size)));
                forward.run(&ring, start);
                let mut bins = forward.bins(size - 13, size, &mut scratch).to_vec();
                bins.rotate_left(13);
                assert_is_transform(&bins, &input, rustfft::FftDirection::Forward, &format!("{encoding:?}, {set:?}"));
            }
        }
    }
}
