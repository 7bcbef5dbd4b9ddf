//! Eight transforms at once: the FFT of a sequence of lines, with one transform to a lane.
//!
//! It decimates in frequency, in place. Lanes never meet, so it needs no transposing and its twiddles are scalars.

use ozyd_dsp::{Complex32, smooth};

use super::Direction;
use super::butterfly::{Butterflies, Dft, RADICES, with_radix};
use crate::cpu::simd::{Lanes, Line, Twiddle, Vector};

/// Lines that stay in the nearest cache from pass to pass.
const NEAR_LINES: usize = 384;

struct Pass {
    radix: usize,
    /// Lines between a butterfly's points.
    stride: usize,
    /// One for each point of each of `stride` butterflies.
    twiddles: Vec<Twiddle>,
}

pub struct LineFft {
    direction: Direction,
    /// The last has a stride of one, and so no twiddles to apply.
    passes: Vec<Pass>,
    /// Where each bin ends up.
    places: Vec<u32>,
    /// The first bin of each of the last pass's butterflies.
    first_bins: Vec<u32>,
}

impl LineFft {
    pub fn new(len: usize, direction: Direction) -> Self {
        let (radices, mut stride) = (smooth::radices(len, &RADICES), len);
        let pass = |&radix: &usize| {
            stride /= radix;
            let twiddle = |i: usize| direction.root(i / radix * (i % radix), radix * stride).into();
            Pass { radix, stride, twiddles: (0..radix * stride).map(twiddle).collect() }
        };
        let passes = radices.iter().map(pass).collect();
        let backwards: Vec<_> = radices.iter().rev().skip(1).copied().collect();
        let table = |radices: &[usize]| smooth::digits_reversed(radices).map(|place| place as u32).collect();
        Self { direction, passes, places: table(&radices), first_bins: table(&backwards) }
    }

    pub fn passes_for(len: usize) -> usize {
        smooth::radices(len, &RADICES).len()
    }

    /// Where [`Self::in_place`] leaves each bin.
    pub fn places(&self) -> &[u32] {
        &self.places
    }

    pub fn in_place<S: Lanes>(&self, simd: S, lines: &mut [Line]) {
        self.run(simd, &self.passes, &mut lines[..self.places.len()]);
    }

    /// Leaves the bins in order in `output`, and spoils `lines`.
    #[inline(always)]
    pub fn sorted<S: Lanes>(&self, simd: S, lines: &mut [Line], output: &mut [Line]) {
        let (last, passes) = self.passes.split_last().expect("a transform has a pass");
        let lines = &mut lines[..self.places.len()];
        self.run(simd, passes, lines);
        with_radix!(last.radix, sorting_pass(simd, self, lines, output));
    }

    /// Depth first, until the lines fit the nearest cache.
    fn run<S: Lanes>(&self, simd: S, passes: &[Pass], lines: &mut [Line]) {
        for (number, pass) in passes.iter().enumerate() {
            if pass.stride == 1 {
                return with_radix!(pass.radix, last_pass(simd, self.direction, lines));
            }
            with_radix!(pass.radix, twiddled_pass(simd, self.direction, pass, lines));
            if lines.len() > NEAR_LINES {
                return lines.chunks_mut(pass.stride).for_each(|part| self.run(simd, &passes[number + 1..], part));
            }
        }
    }
}

/// Slices that the compiler knows to be `len` long, so that it checks an index once for all of them.
#[inline(always)]
fn split_off_rows<'a, const RADIX: usize>(lines: &mut &'a mut [Line], len: usize) -> [&'a mut [Line]; RADIX] {
    const fn empty<'b>() -> &'b mut [Line] {
        &mut []
    }
    let mut rows = [const { empty() }; RADIX];
    for row in &mut rows {
        (*row, *lines) = std::mem::take(lines).split_at_mut(len);
    }
    rows
}

/// The DFT of one part of the lines that `line` picks.
#[inline(always)]
pub(super) fn butterfly<'a, S: Lanes, const RADIX: usize>(
    simd: S,
    direction: Direction,
    part: usize,
    line: impl Fn(usize) -> &'a [Complex32],
) -> [Vector<S>; RADIX]
where
    Butterflies<S>: Dft<S, RADIX>,
{
    let mut points = [Vector::splat(simd, Complex32::ZERO); RADIX];
    for (row, point) in points.iter_mut().enumerate() {
        *point = Vector::load(simd, &line(row)[part * Vector::<S>::LEN..]);
    }
    Butterflies::new(simd, direction).dft(points)
}

#[inline(never)]
fn twiddled_pass<S: Lanes, const RADIX: usize>(simd: S, direction: Direction, pass: &Pass, lines: &mut [Line])
where
    Butterflies<S>: Dft<S, RADIX>,
{
    simd.run(
        #[inline(always)]
        move || {
            let (mut lines, twiddles) = (lines, pass.twiddles.as_chunks::<RADIX>().0);
            while !lines.is_empty() {
                let rows = split_off_rows::<RADIX>(&mut lines, twiddles.len());
                for (at, twiddles) in twiddles.iter().enumerate() {
                    for part in 0..Vector::<S>::PARTS {
                        let mut bins = butterfly::<S, RADIX>(simd, direction, part, |row| &rows[row][at]);
                        for row in 1..RADIX {
                            bins[row] = bins[row].turned(&twiddles[row]);
                        }
                        for row in 0..RADIX {
                            bins[row].store_part(&mut rows[row][at], part);
                        }
                    }
                }
            }
        },
    );
}

#[inline(never)]
fn last_pass<S: Lanes, const RADIX: usize>(simd: S, direction: Direction, lines: &mut [Line])
where
    Butterflies<S>: Dft<S, RADIX>,
{
    simd.run(
        #[inline(always)]
        move || {
            for lines in lines.as_chunks_mut::<RADIX>().0 {
                for part in 0..Vector::<S>::PARTS {
                    let bins = butterfly::<S, RADIX>(simd, direction, part, |row| &lines[row]);
                    for row in 0..RADIX {
                        bins[row].store_part(&mut lines[row], part);
                    }
                }
            }
        },
    );
}

#[inline(never)]
fn sorting_pass<S: Lanes, const RADIX: usize>(simd: S, fft: &LineFft, lines: &[Line], output: &mut [Line])
where
    Butterflies<S>: Dft<S, RADIX>,
{
    simd.run(
        #[inline(always)]
        move || {
            let (direction, rows) = (fft.direction, split_off_rows::<RADIX>(&mut { output }, fft.first_bins.len()));
            for (lines, &bin) in lines.as_chunks::<RADIX>().0.iter().zip(&fft.first_bins) {
                for part in 0..Vector::<S>::PARTS {
                    let bins = butterfly::<S, RADIX>(simd, direction, part, |row| &lines[row]);
                    for row in 0..RADIX {
                        bins[row].store_part(&mut rows[row][bin as usize], part);
                    }
                }
            }
        },
    );
}
