//! How near raw samples come to full scale, which is all that tells of overload where the ADC has no flag.

use crate::Encoding;

/// An 8-bit converter's highest code, 127/128 of full scale. A driver may hand that on in any wider format.
const RAIL: i16 = 127 << 8;
/// Samples that are counted in 16 bits, which doubles the width of the vectors.
const GROUP: usize = 1 << 15;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peak {
    /// The largest real or imaginary part, as a fraction of full scale, up to 1.
    pub largest: f32,
    /// The samples of which a part lies within 0.07 dB of full scale, or beyond it.
    pub at_rails: u64,
}

impl Peak {
    /// `bytes` holds nothing but samples.
    pub fn of(encoding: Encoding, bytes: &[u8]) -> Self {
        let float = |word| (f32::from_le_bytes(word).abs() * 32_768.0) as i16;
        match encoding {
            // The randomiser turns a sample into its complement, which is as large.
            Encoding::S16 | Encoding::S16Randomized => scan::<2, 1>(bytes, i16::from_le_bytes),
            Encoding::Cs16 => scan::<2, 2>(bytes, i16::from_le_bytes),
            Encoding::Cs8 => scan::<1, 2>(bytes, |[byte]| i16::from_le_bytes([0, byte])),
            Encoding::Cu8 => scan::<1, 2>(bytes, |[byte]| i16::from_le_bytes([0, byte ^ 0x80])),
            Encoding::Hpsdr24 => scan::<3, 2>(bytes, |[high, low, _]| i16::from_le_bytes([low, high])),
            Encoding::Cs24 => scan::<3, 2>(bytes, |[_, low, high]| i16::from_le_bytes([low, high])),
            Encoding::Cs32 => scan::<4, 2>(bytes, |[.., low, high]| i16::from_le_bytes([low, high])),
            Encoding::Cf32 => scan::<4, 2>(bytes, float),
            Encoding::F32 => scan::<4, 1>(bytes, float),
        }
    }
}

/// `top` gives the highest 16 bits of a part.
fn scan<const BYTES: usize, const PARTS: usize>(bytes: &[u8], top: impl Fn([u8; BYTES]) -> i16) -> Peak {
    let size = |&part: &[u8; BYTES]| top(part) ^ (top(part) >> 15);
    let parts = bytes.as_chunks::<BYTES>().0;
    let largest = parts.iter().map(size).fold(0, i16::max);
    let is_at_rail = |sample: &[[u8; BYTES]; PARTS]| u16::from(sample.iter().map(size).fold(0, i16::max) >= RAIL);
    let count = |group: &[[[u8; BYTES]; PARTS]]| u64::from(group.iter().map(is_at_rail).fold(0, u16::wrapping_add));
    let at_rails = if largest < RAIL { 0 } else { parts.as_chunks().0.chunks(GROUP).map(count).sum() };
    Peak { largest: f32::from(largest) / 32_768.0, at_rails }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Complex64;

    #[test]
    fn every_encoding_counts_the_samples_that_clipped_and_no_others() {
        for encoding in Encoding::ALL {
            let peak = |samples: &[(f64, f64)]| {
                let mut bytes = vec![0; samples.len() * encoding.bytes()];
                for (&(re, im), bytes) in samples.iter().zip(bytes.chunks_mut(encoding.bytes())) {
                    encoding.encode(Complex64::new(re, im), bytes);
                }
                Peak::of(encoding, &bytes)
            };
            let quiet = peak(&[(0.1, 0.2), (-0.5, 0.0), (0.3001, -0.4)]);
            assert!(quiet.at_rails == 0 && (quiet.largest - 0.5).abs() < 0.01, "{encoding:?}: {quiet:?}");
            let loud = [(1.5, 1.5), (-1.0, 0.0), (0.98, -0.98), (0.0, 1.0)].repeat(40_000);
            assert_eq!(peak(&loud).at_rails, if encoding.is_real() { 80_000 } else { 120_000 }, "{encoding:?}");
        }
    }
}
