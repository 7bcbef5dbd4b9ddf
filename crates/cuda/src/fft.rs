//! Radices, twiddles and output order for `kernels/fft.cuh`, and the steps that transform many lines.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::sync::{Arc, Weak};

use ozyd_dsp::smooth::{digits_reversed, radices};
use ozyd_dsp::{Complex32, Complex64, narrowed};

use crate::abi::{self, Address, RADIX_BITS, Step, TWIDDLE_GROUP, WARP};
use crate::arena::{Arena, Region, address};
use crate::{Card, Result};

/// In order of preference for the first pass. Powers of two go first, while strides are long.
const RADICES: [usize; 11] = [16, 8, 12, 10, 4, 15, 9, 6, 5, 3, 2];
/// The resident kernel has the registers for one more, which saves a USB read's transform a pass.
const RESIDENT_RADICES: [usize; 12] = [16, 8, 12, 10, 4, 18, 15, 9, 6, 5, 3, 2];

/// Only a transform that could fit shared memory has banks to think of.
const MOST_PADDED: usize = 1 << 15;

fn twiddle(numerator: usize, denominator: usize) -> Complex32 {
    narrowed(Complex64::cis(-TAU * numerator as f64 / denominator as f64))
}

fn twiddles(size: usize, radices: &[usize]) -> Vec<Complex32> {
    let (mut table, mut span) = (Vec::with_capacity(size), size);
    for radix in radices {
        let stride = span / radix;
        for group in (0..stride).step_by(TWIDDLE_GROUP) {
            table.extend((1..*radix).flat_map(|r| (group..group + TWIDDLE_GROUP).map(move |j| twiddle(r * j, span))));
        }
        span = stride;
    }
    table
}

pub struct Fft {
    /// The room that one transform takes, with its padding.
    pub points: usize,
    pub plan: abi::FftPlan,
    _tables: [Region; 2],
}

impl Fft {
    /// For the resident kernel's `transform` step alone.
    pub fn resident(arena: &Arc<Arena>, size: usize) -> Result<Arc<Self>> {
        Self::new(arena, size, &RESIDENT_RADICES)
    }

    fn new(arena: &Arc<Arena>, size: usize, choices: &[usize]) -> Result<Arc<Self>> {
        let radices = radices(size, choices);
        let span = size / radices[0];
        let pad = usize::from(span.is_multiple_of(2) && size <= MOST_PADDED);
        let order: Vec<_> = digits_reversed(&radices).map(|place| (place + place / span * pad) as u32).collect();
        let tables = [arena.copy_of(&twiddles(size, &radices))?, arena.copy_of(&order)?];
        let plan = abi::FftPlan {
            twiddles: tables[0].address,
            order: tables[1].address,
            radices: radices.iter().rev().fold(0, |packed, &radix| packed << RADIX_BITS | radix as u64),
            size: size as u32,
            span: span as u32,
            pitch: (span + pad) as u32,
            padding: ((pad as u64) << 32).div_ceil(span as u64) as u32,
        };
        Ok(Arc::new(Self { points: radices[0] * (span + pad), plan, _tables: tables }))
    }

    pub fn shared_bytes(&self) -> usize {
        self.points * size_of::<Complex32>()
    }
}

/// Keeps one copy of the tables for each size in use.
#[derive(Default)]
pub struct Ffts(HashMap<usize, Weak<Fft>>);

impl Ffts {
    pub fn get(&mut self, arena: &Arc<Arena>, size: usize) -> Result<Arc<Fft>> {
        if let Some(fft) = self.0.get(&size).and_then(Weak::upgrade) {
            return Ok(fft);
        }
        let fft = Fft::new(arena, size, &RADICES)?;
        self.0.insert(size, Arc::downgrade(&fft));
        Ok(fft)
    }
}

/// One pass over some matrices: a transform of each of their lines.
pub struct Pass {
    fft: Arc<Fft>,
    lines: usize,
    tile: usize,
    threads: usize,
    flags: u32,
    twiddles: Option<Region>,
}

impl Pass {
    /// Points that keep a thread block busy, and leave room for several on a multiprocessor.
    const TILE_POINTS: usize = 4096;
    /// In a thread block, and on a multiprocessor: the kernel's launch bounds.
    const MOST_THREADS: usize = 256;
    const THREADS_AT_ONCE: usize = 3 * Self::MOST_THREADS;
    /// Adjacent columns that fill a memory sector.
    const SECTOR: usize = 4;

    pub fn new(card: &Card, fft: Arc<Fft>, lines: usize, flags: u32) -> Self {
        let size = fft.plan.size as usize;
        let fewest = if flags & abi::COLUMNS_IN == 0 { 1 } else { Self::SECTOR };
        let wanted = (Self::TILE_POINTS / size).min(lines / (4 * card.multiprocessors)).max(fewest);
        let tiles = (0..=wanted.ilog2()).rev().map(|log2| 1 << log2);
        let tile = tiles.into_iter().find(|tile| tile * fft.shared_bytes() <= card.shared_bytes).unwrap_or(1);
        assert!(fft.plan.span > 1, "the kernel has a first pass and a last");
        // Fewer points a thread finish sooner, so long as all thread blocks run at once.
        let a_thread = if size * lines / 8 <= card.multiprocessors * Self::THREADS_AT_ONCE { 8 } else { 16 };
        let threads = (tile * size).div_ceil(a_thread).next_multiple_of(WARP).min(Self::MOST_THREADS);
        Self { fft, lines, tile, threads, flags, twiddles: None }
    }

    /// Makes this the first step of a transform of the whole matrix.
    pub fn twiddled(self, arena: &Arc<Arena>) -> Result<Self> {
        let (size, points) = (self.fft.plan.size as usize, self.lines * self.fft.plan.size as usize);
        let twiddles: Vec<_> = (0..points).map(|i| twiddle(i / size * (i % size), points)).collect();
        Ok(Self { twiddles: Some(arena.copy_of(&twiddles)?), ..self })
    }

    /// Each matrix is read from a ring of `input_len`, from `input_start` on.
    pub fn step(&self, matrices: usize, input: Address, input_len: usize, input_start: usize, output: Address) -> Step {
        let transform = abi::Transform {
            fft: self.fft.plan,
            input,
            output,
            twiddles: address(&self.twiddles),
            input_len: input_len as u32,
            input_start: input_start as u32,
            lines: self.lines as u32,
            tile: self.tile as u32,
            tiles: self.lines.div_ceil(self.tile) as u32,
            flags: self.flags,
        };
        Step::new(
            transform,
            matrices * self.lines.div_ceil(self.tile),
            self.threads,
            self.tile * self.fft.shared_bytes(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kernel's passes, spelled out on the host.
    #[test]
    fn the_tables_make_a_dft() {
        for size in [2, 30, 162, 320, 1000] {
            let (radices, impulse_at) = (radices(size, &RESIDENT_RADICES), size / 2 - 1);
            let mut points: Vec<_> = (0..size).map(|i| Complex32::from(f32::from(i == impulse_at))).collect();
            let (table, mut offset, mut span) = (twiddles(size, &radices), 0, size);
            let turn = |k: usize, n: usize| Complex32::cis(-std::f32::consts::TAU * (k % n) as f32 / n as f32);
            for &radix in &radices {
                let (stride, before) = (span / radix, points.clone());
                for (i, point) in points.iter_mut().enumerate() {
                    let (r, j) = (i % span / stride, i % stride);
                    let sum: Complex32 =
                        (0..radix).map(|q| before[i - r * stride + q * stride] * turn(q * r, radix)).sum();
                    *point = if r == 0 {
                        sum
                    } else {
                        sum * table[offset + j / 16 * 16 * (radix - 1) + (r - 1) * 16 + j % 16]
                    };
                }
                (offset, span) = (offset + stride.next_multiple_of(16) * (radix - 1), stride);
            }
            for (bin, place) in digits_reversed(&radices).enumerate() {
                assert!((points[place] - turn(bin * impulse_at, size)).norm() < 1e-5, "bin {bin} of {size}");
            }
        }
    }
}
