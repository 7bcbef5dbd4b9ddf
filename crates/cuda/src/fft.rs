//! Radices, twiddles and output order for `kernels/fft.cuh`, and the steps that transform many lines.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::sync::{Arc, Weak};

use ozyd_dsp::{Complex32, Complex64};

use crate::abi::{self, Address, Step, WARP};
use crate::arena::{Arena, Region};
use crate::{Card, Result};

/// In order of preference for the first pass. Powers of two go first, while strides are long.
const RADICES: [usize; 11] = [16, 8, 12, 10, 4, 15, 9, 6, 5, 3, 2];

/// The shared memory that `points` take: the twin of `SharedPoints` in `fft.cuh`.
pub fn padded(points: usize) -> usize {
    points + points / 16 + points / 256
}

pub fn shared_bytes(points: usize) -> usize {
    padded(points) * size_of::<Complex32>()
}

/// The fewest passes, and of those the most even, since a pass's threads are as many as the points over its radix.
fn radices(size: usize) -> Vec<usize> {
    fn search(size: usize, choices: &[usize]) -> Option<Vec<usize>> {
        if size == 1 {
            return Some(Vec::new());
        }
        let with = |(n, &radix): (usize, &usize)| Some([vec![radix], search(size / radix, &choices[n..])?].concat());
        let options = choices.iter().enumerate().filter(|&(_, &radix)| size.is_multiple_of(radix)).filter_map(with);
        options.min_by_key(|radices| (radices.len(), radices.iter().sum::<usize>()))
    }
    search(size, &RADICES).expect("a size with no prime factor above 5")
}

fn twiddles(size: usize, radices: &[usize]) -> Vec<Complex32> {
    let (mut table, mut span) = (Vec::with_capacity(size), size);
    for radix in radices {
        let stride = span / radix;
        let turns =
            (1..*radix).flat_map(|r| (0..stride).map(move |j| Complex64::cis(-TAU * (r * j) as f64 / span as f64)));
        table.extend(turns.map(|turn| Complex32::new(turn.re as f32, turn.im as f32)));
        span = stride;
    }
    table
}

/// Where each bin ends up: its digits, reversed.
fn order(size: usize, radices: &[usize]) -> Vec<u32> {
    let reversed =
        |bin| radices.iter().fold((bin, 0), |(rest, place), radix| (rest / radix, place * radix + rest % radix)).1;
    (0..size).map(|bin| reversed(bin) as u32).collect()
}

pub struct Fft {
    pub plan: abi::FftPlan,
    _tables: [Region; 2],
}

/// Keeps one copy of the tables for each size in use.
#[derive(Default)]
pub struct Ffts(HashMap<usize, Weak<Fft>>);

impl Ffts {
    pub fn get(&mut self, arena: &Arc<Arena>, size: usize) -> Result<Arc<Fft>> {
        if let Some(fft) = self.0.get(&size).and_then(Weak::upgrade) {
            return Ok(fft);
        }
        let radices = radices(size);
        let tables = [arena.copy_of(&twiddles(size, &radices))?, arena.copy_of(&order(size, &radices))?];
        let plan = abi::FftPlan {
            twiddles: tables[0].address,
            order: tables[1].address,
            radices: radices.iter().rev().fold(0, |packed, &radix| packed << 5 | radix as u64),
            size: size as u32,
            reciprocal: (1u64 << 32).div_ceil(size as u64) as u32,
        };
        let fft = Arc::new(Fft { plan, _tables: tables });
        self.0.insert(size, Arc::downgrade(&fft));
        Ok(fft)
    }
}

/// One pass over some matrices: a transform of each of their lines.
pub struct Pass {
    fft: Arc<Fft>,
    lines: usize,
    tile: usize,
    flags: u32,
}

impl Pass {
    /// Points that keep a thread block busy, and leave room for several on a multiprocessor.
    const TILE_POINTS: usize = 4096;
    /// Adjacent columns that fill a memory sector.
    const SECTOR: usize = 4;

    pub fn new(card: &Card, fft: Arc<Fft>, lines: usize, flags: u32) -> Self {
        let size = fft.plan.size as usize;
        let fewest = if flags & abi::COLUMNS_IN == 0 { 1 } else { Self::SECTOR };
        let wanted = (Self::TILE_POINTS / size).min(lines / (4 * card.multiprocessors)).max(fewest);
        let tiles = (0..=wanted.ilog2()).rev().map(|log2| 1 << log2);
        let tile = tiles.into_iter().find(|tile| shared_bytes(tile * size) <= card.shared_bytes).unwrap_or(1);
        Self { fft, lines, tile, flags }
    }

    /// Each matrix is read from a ring of `input_len`, from `input_start` on.
    pub fn step(&self, matrices: usize, input: Address, input_len: usize, input_start: usize, output: Address) -> Step {
        let transform = abi::Transform {
            fft: self.fft.plan,
            input,
            output,
            input_len: input_len as u32,
            input_start: input_start as u32,
            lines: self.lines as u32,
            tile_log2: self.tile.ilog2(),
            flags: self.flags,
            unused: 0,
        };
        let points = self.tile * self.fft.plan.size as usize;
        let a_thread = if points >= Self::TILE_POINTS { 16 } else { 8 };
        let threads = points.div_ceil(a_thread).next_multiple_of(WARP).min(abi::MOST_THREADS);
        Step::new(transform, matrices * self.lines.div_ceil(self.tile), threads, shared_bytes(points))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The kernel's passes, spelled out on the host.
    #[test]
    fn the_tables_make_a_dft() {
        for size in [2, 30, 162, 320, 1000] {
            let (radices, impulse_at) = (radices(size), size / 2 - 1);
            let mut points: Vec<_> = (0..size).map(|i| Complex32::from(f32::from(i == impulse_at))).collect();
            let (table, mut offset, mut span) = (twiddles(size, &radices), 0, size);
            let turn = |k: usize, n: usize| Complex32::cis(-std::f32::consts::TAU * (k % n) as f32 / n as f32);
            for &radix in &radices {
                let (stride, before) = (span / radix, points.clone());
                for (i, point) in points.iter_mut().enumerate() {
                    let (r, j) = (i % span / stride, i % stride);
                    let sum: Complex32 =
                        (0..radix).map(|q| before[i - r * stride + q * stride] * turn(q * r, radix)).sum();
                    *point = if r == 0 { sum } else { sum * table[offset + (r - 1) * stride + j] };
                }
                (offset, span) = (offset + span - stride, stride);
            }
            for (bin, place) in order(size, &radices).into_iter().enumerate() {
                assert!((points[place as usize] - turn(bin * impulse_at, size)).norm() < 1e-5, "bin {bin} of {size}");
            }
        }
    }
}
