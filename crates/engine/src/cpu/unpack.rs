//! Raw bytes to complex floats.

use ozyd_dsp::{Complex32, Encoding, Layout};

use super::simd::vectorised;
use super::workers::{each_chunk, parts_for};

/// Samples that are gathered and then converted while they are in the nearest cache.
const CHUNK: usize = 1024;
const MOST_PARTS: usize = 16;

/// Fills `samples` with one receiver's rows of `frames`, from row `first` on.
pub fn unpack(layout: &Layout, receiver: usize, frames: &[u8], first: usize, samples: &mut [Complex32]) {
    let parts = &mut [(); MOST_PARTS][..parts_for(samples.len()).min(MOST_PARTS)];
    each_chunk(samples, CHUNK, parts, |chunk, samples, ()| {
        let words: &mut [[u8; 8]] = bytemuck::cast_slice_mut(samples);
        gather(layout, receiver, frames, first + chunk * CHUNK, words);
        vectorised(
            #[inline(always)]
            || convert(layout.encoding, words),
        );
    });
}

/// Copies eight bytes from the start of each sample, whatever its size, so that conversion has a fixed stride.
fn gather(layout: &Layout, receiver: usize, frames: &[u8], mut row: usize, mut words: &mut [[u8; 8]]) {
    while !words.is_empty() {
        let (stride, rows) = match layout.rows {
            1 => (layout.frame_bytes, words.len()),
            rows => (layout.row_stride, words.len().min(rows - row % rows)),
        };
        let bytes = &frames[layout.offset(row, receiver)..];
        let (run, rest) = words.split_at_mut(rows);
        let whole = rows.min(bytes.len().saturating_sub(7).div_ceil(stride));
        match stride {
            6 => gather_run(bytes, 6, &mut run[..whole]),
            8 => gather_run(bytes, 8, &mut run[..whole]),
            _ => gather_run(bytes, stride, &mut run[..whole]),
        }
        for (i, word) in run.iter_mut().enumerate().skip(whole) {
            word[..bytes.len() - i * stride].copy_from_slice(&bytes[i * stride..]);
        }
        (row, words) = (row + rows, rest);
    }
}

/// Inlined, so that a constant stride unrolls.
#[inline(always)]
fn gather_run(bytes: &[u8], stride: usize, words: &mut [[u8; 8]]) {
    let (groups, rest) = words.as_chunks_mut::<8>();
    for (number, group) in groups.iter_mut().enumerate() {
        let bytes = &bytes[8 * number * stride..][..7 * stride + 8];
        group.iter_mut().enumerate().for_each(|(i, word)| word.copy_from_slice(&bytes[i * stride..][..8]));
    }
    for (i, word) in (8 * groups.len()..).zip(rest) {
        word.copy_from_slice(&bytes[i * stride..][..8]);
    }
}

/// Turns gathered words into complex floats in place.
#[inline(always)]
fn convert(encoding: Encoding, words: &mut [[u8; 8]]) {
    const TOP_24: u64 = 0xffff_ff00;
    match encoding {
        Encoding::Hpsdr24 => {
            fractions(words, 0.0, |word| [(word.swap_bytes() >> 8) & TOP_24, (word.swap_bytes() >> 32) & TOP_24])
        }
        Encoding::Cs32 => fractions(words, 0.0, |word| [word, word >> 32]),
        Encoding::Cs24 => fractions(words, 0.0, |word| [word << 8, (word >> 16) & TOP_24]),
        Encoding::Cs16 => fractions(words, 0.0, |word| [word << 16, word & 0xffff_0000]),
        Encoding::Cs8 => fractions(words, 0.0, |word| [word << 24, (word << 16) & 0xff00_0000]),
        Encoding::Cu8 => {
            fractions(words, 0.5 / 128.0, |word| [(word ^ 0x80) << 24, ((word ^ 0x8000) << 16) & 0xff00_0000])
        }
        Encoding::S16 => {
            for word in words {
                *word = bytemuck::cast([f32::from(i16::from_le_bytes([word[0], word[1]])) / 16_384.0, 0.0]);
            }
        }
        Encoding::F32 => {
            words.iter_mut().for_each(|word| *word = bytemuck::cast([2.0 * tamed(word.as_chunks().0[0]), 0.0]))
        }
        Encoding::Cf32 => {
            words.as_flattened_mut().as_chunks_mut().0.iter_mut().for_each(|part| *part = tamed(*part).to_ne_bytes())
        }
    }
}

/// NaN fails the comparison too.
#[inline(always)]
fn tamed(bytes: [u8; 4]) -> f32 {
    let value = f32::from_le_bytes(bytes);
    if value.abs() <= Encoding::FLOAT_LIMIT { value } else { 0.0 }
}

/// `parts` leaves the real and the imaginary part in the low halves of its results, as signed 32-bit fractions.
#[inline(always)]
fn fractions(words: &mut [[u8; 8]], bias: f32, parts: impl Fn(u64) -> [u64; 2]) {
    for word in words.iter_mut() {
        let [re, im] = parts(u64::from_le_bytes(*word));
        *word = (re & 0xffff_ffff | im << 32).to_le_bytes();
    }
    for part in words.as_flattened_mut().as_chunks_mut::<4>().0 {
        *part = (i32::from_le_bytes(*part) as f32 / 2_147_483_648.0 + bias).to_ne_bytes();
    }
}
