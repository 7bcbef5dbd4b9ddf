//! Raw bytes to floats.

use std::ops::Range;

use ozyd_dsp::{Encoding, Geometry, Layout};

use super::simd::{InstructionSet, Lanes, dispatch};
use super::workers::{each_chunk, parts_for};

/// Samples that are gathered and then converted while they are in the nearest cache.
const CHUNK: usize = 1024;
/// No sample is longer.
const WORD: usize = 8;
const MOST_PARTS: usize = 16;

/// Fills `floats` with one receiver's rows of `frames`, from row `first` on.
pub fn unpack(
    set: InstructionSet,
    geometry: &Geometry,
    receiver: usize,
    frames: &[u8],
    first: usize,
    floats: &mut [f32],
) {
    let (layout, floats_a_sample) = (&geometry.layout, geometry.floats_a_sample());
    let encoding = layout.encoding;
    // A real sample that is not paired is followed by an imaginary part of zero.
    let pitch = encoding.bytes() * if encoding.is_real() { floats_a_sample } else { 1 };
    let is_packed = layout.rows == 1 && layout.frame_bytes == pitch;
    let parts = &mut [(); MOST_PARTS][..parts_for(floats.len() / 2).min(MOST_PARTS)];
    each_chunk(floats, CHUNK * floats_a_sample, parts, |chunk, floats, ()| {
        let (row, mut gathered) = (first + chunk * CHUNK, None);
        let bytes = if is_packed {
            &frames[row * pitch..]
        } else {
            let rows = row..row + floats.len() / floats_a_sample;
            let gathered = gathered.insert([0; (CHUNK + 1) * WORD]);
            gather(layout, receiver, frames, rows, pitch, gathered);
            gathered
        };
        dispatch!(set, |simd| convert(simd, encoding, bytes, floats));
    });
}

/// Copies the samples of `rows` to `packed`, `pitch` bytes apart, with zeros after each.
fn gather(
    layout: &Layout,
    receiver: usize,
    frames: &[u8],
    mut rows: Range<usize>,
    pitch: usize,
    mut packed: &mut [u8],
) {
    let len = layout.encoding.bytes();
    let mask = u64::MAX >> (8 * (WORD - len));
    while !rows.is_empty() {
        let (stride, count) = match layout.rows {
            1 => (layout.frame_bytes, rows.len()),
            a_frame => (layout.row_stride, rows.len().min(a_frame - rows.start % a_frame)),
        };
        let bytes = &frames[layout.offset(rows.start, receiver)..];
        let whole = count.min(bytes.len().saturating_sub(WORD - 1).div_ceil(stride));
        match (stride, pitch) {
            (8, 6) => gather_words(bytes, 8, whole, u64::MAX, 6, packed),
            _ => gather_words(bytes, stride, whole, mask, pitch, packed),
        }
        for i in whole..count {
            packed[i * pitch..][..len].copy_from_slice(&bytes[i * stride..][..len]);
        }
        (rows.start, packed) = (rows.start + count, &mut packed[count * pitch..]);
    }
}

/// Moves a whole word for each sample, whatever its size. Inlined, so that constant strides unroll.
#[inline(always)]
fn gather_words(bytes: &[u8], stride: usize, count: usize, mask: u64, pitch: usize, packed: &mut [u8]) {
    for first in (0..count / 8).map(|group| 8 * group) {
        let (from, to) =
            (&bytes[first * stride..][..7 * stride + WORD], &mut packed[first * pitch..][..7 * pitch + WORD]);
        for i in 0..8 {
            copy_word(&from[i * stride..], mask, &mut to[i * pitch..]);
        }
    }
    for i in count / 8 * 8..count {
        copy_word(&bytes[i * stride..], mask, &mut packed[i * pitch..]);
    }
}

#[inline(always)]
fn copy_word(from: &[u8], mask: u64, to: &mut [u8]) {
    let word = u64::from_le_bytes(bytemuck::pod_read_unaligned(&from[..WORD]));
    to[..WORD].copy_from_slice(&(word & mask).to_le_bytes());
}

/// Fills `floats` from the start of `bytes`, which holds nothing but samples.
#[inline(always)]
fn convert<S: Lanes>(simd: S, encoding: Encoding, bytes: &[u8], floats: &mut [f32]) {
    const NONE: u8 = 0x80;
    match encoding {
        Encoding::Hpsdr24 => {
            packed_24(simd, [NONE, 5, 4, 3, NONE, 2, 1, 0, NONE, 11, 10, 9, NONE, 8, 7, 6], bytes, floats)
        }
        Encoding::Cs24 => {
            packed_24(simd, [NONE, 0, 1, 2, NONE, 3, 4, 5, NONE, 6, 7, 8, NONE, 9, 10, 11], bytes, floats)
        }
        Encoding::Cs32 => each_word(bytes, floats, |word| i32::from_le_bytes(word) as f32 / 2_147_483_648.0),
        Encoding::Cs16 => each_word(bytes, floats, |word| f32::from(i16::from_le_bytes(word)) / 32_768.0),
        Encoding::S16 => each_word(bytes, floats, |word| f32::from(i16::from_le_bytes(word)) / 16_384.0),
        Encoding::S16Randomized => {
            each_word(bytes, floats, |word| f32::from(Encoding::randomize(i16::from_le_bytes(word))) / 16_384.0)
        }
        Encoding::Cs8 => each_word(bytes, floats, |word| f32::from(i8::from_le_bytes(word)) / 128.0),
        Encoding::Cu8 => each_word(bytes, floats, |[word]| (f32::from(word) - 127.5) / 128.0),
        Encoding::Cf32 => each_word(bytes, floats, tamed),
        Encoding::F32 => each_word(bytes, floats, |word| 2.0 * tamed(word)),
    }
}

#[inline(always)]
fn each_word<const BYTES: usize>(bytes: &[u8], floats: &mut [f32], value: impl Fn([u8; BYTES]) -> f32) {
    for (float, &word) in floats.iter_mut().zip(bytes.as_chunks().0) {
        *float = value(word);
    }
}

/// See [`Lanes::unpack_24`] for `shuffle`.
#[inline(always)]
fn packed_24<S: Lanes>(simd: S, shuffle: [u8; 16], bytes: &[u8], floats: &mut [f32]) {
    let (len, scale) = (S::F32_LANES, simd.splat_f32s(1.0 / 2_147_483_648.0));
    let whole = (floats.len() / len).min(bytes.len().saturating_sub(len) / (3 * len));
    let (head, tail) = floats.split_at_mut(whole * len);
    for (number, floats) in head.chunks_exact_mut(len).enumerate() {
        let values = simd.mul_f32s(simd.unpack_24(&bytes[3 * len * number..], shuffle), scale);
        floats.copy_from_slice(bytemuck::cast_slice(&[values]));
    }
    for (floats, bytes) in tail.chunks_mut(len).zip(bytes[3 * head.len()..].chunks(3 * len)) {
        let mut padded = [0; 64];
        padded[..bytes.len()].copy_from_slice(bytes);
        let values = simd.mul_f32s(simd.unpack_24(&padded, shuffle), scale);
        floats.copy_from_slice(&bytemuck::cast_slice(&[values])[..floats.len()]);
    }
}

/// NaN fails the comparison too.
#[inline(always)]
fn tamed(bytes: [u8; 4]) -> f32 {
    let value = f32::from_le_bytes(bytes);
    if value.abs() <= Encoding::FLOAT_LIMIT { value } else { 0.0 }
}
