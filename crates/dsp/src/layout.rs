//! Where samples lie in a source's bytes, and how to read and write one.

use num_complex::Complex64;

/// How one sample is stored. The numbers are shared with `kernels/unpack.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The HPSDR wire: two big-endian 24-bit words, the imaginary part first.
    Hpsdr24 = 0,
    Cf32 = 1,
    Cs24 = 2,
    Cs16 = 3,
    Cs8 = 4,
    /// Offset binary, zero at 127.5.
    Cu8 = 5,
    /// Real ADC samples. They read doubled, which puts a full-scale sine at 0 dBFS.
    S16 = 6,
    Cs32 = 7,
    /// Real floats, doubled likewise.
    F32 = 8,
    /// As `S16`, from an ADC whose randomiser is on: where bit 0 is set, the other bits are inverted.
    S16Randomized = 9,
}

impl Encoding {
    pub const ALL: [Self; 10] = {
        use Encoding::*;
        [Hpsdr24, Cf32, Cs32, Cs24, Cs16, Cs8, Cu8, S16, F32, S16Randomized]
    };
    /// Float input beyond this size, like NaN, reads as zero: its square would overflow in a spectrum.
    pub const FLOAT_LIMIT: f32 = 1e12;

    pub const fn bytes(self) -> usize {
        match self {
            Self::Cf32 | Self::Cs32 => 8,
            Self::Hpsdr24 | Self::Cs24 => 6,
            Self::Cs16 | Self::F32 => 4,
            Self::Cs8 | Self::Cu8 | Self::S16 | Self::S16Randomized => 2,
        }
    }

    pub const fn is_real(self) -> bool {
        matches!(self, Self::S16 | Self::F32 | Self::S16Randomized)
    }

    /// Applies the ADC's randomiser to a sample, or undoes it, which is the same.
    #[inline(always)]
    pub const fn randomize(word: i16) -> i16 {
        word ^ (-(word & 1) << 1)
    }

    /// Reads the sample that `bytes` starts with; full scale is 1.0. The back ends have fast twins of this.
    pub fn decode(self, bytes: &[u8]) -> Complex64 {
        let (first, second) = bytes[..self.bytes()].split_at(self.bytes() / 2);
        let part = |b: &[u8]| match self {
            Self::Hpsdr24 => fraction(b.iter()),
            Self::Cu8 => (f64::from(b[0]) - 127.5) / 128.0,
            Self::Cf32 | Self::F32 => {
                let value = f32::from_le_bytes([b[0], b[1], b[2], b[3]]);
                if value.abs() <= Self::FLOAT_LIMIT { f64::from(value) } else { 0.0 }
            }
            Self::S16Randomized => f64::from(Self::randomize(i16::from_le_bytes([b[0], b[1]]))) / 32_768.0,
            _ => fraction(b.iter().rev()),
        };
        match self {
            Self::Hpsdr24 => Complex64::new(part(second), part(first)),
            _ if self.is_real() => Complex64::new(2.0 * part(&bytes[..self.bytes()]), 0.0),
            _ => Complex64::new(part(first), part(second)),
        }
    }

    /// Writes `sample` at the start of `bytes`, rounded and clipped. A real encoding keeps its real part.
    pub fn encode(self, sample: Complex64, bytes: &mut [u8]) {
        let bytes = &mut bytes[..self.bytes()];
        let word_bytes = if self.is_real() { self.bytes() } else { self.bytes() / 2 };
        let parts = if self == Self::Hpsdr24 { [sample.im, sample.re] } else { [sample.re, sample.im] };
        for (value, word) in parts.into_iter().zip(bytes.chunks_exact_mut(word_bytes)) {
            match self {
                Self::Cf32 | Self::F32 => word.copy_from_slice(&(value as f32).to_le_bytes()),
                Self::Cu8 => word[0] = (value * 128.0 + 127.5).round() as u8,
                _ => put_fraction(value, word),
            }
            if self == Self::Hpsdr24 {
                word.reverse();
            } else if self == Self::S16Randomized {
                let randomized = Self::randomize(i16::from_le_bytes([word[0], word[1]]));
                word.copy_from_slice(&randomized.to_le_bytes());
            }
        }
    }
}

/// A signed fraction of full scale, from its bytes, most significant first.
fn fraction<'a>(bytes: impl Iterator<Item = &'a u8>) -> f64 {
    let word = bytes.zip([24, 16, 8, 0]).fold(0u32, |word, (&byte, shift)| word | u32::from(byte) << shift);
    f64::from(word as i32) / 2f64.powi(31)
}

fn put_fraction(value: f64, little_endian: &mut [u8]) {
    let full_scale = (1u64 << (8 * little_endian.len() - 1)) as f64;
    let word = (value * full_scale).round().clamp(-full_scale, full_scale - 1.0) as i32;
    little_endian.copy_from_slice(&word.to_le_bytes()[..little_endian.len()]);
}

/// A source's bytes are a run of equal frames. A frame holds `rows` instants, each with a sample for every receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub encoding: Encoding,
    pub receivers: usize,
    pub frame_bytes: usize,
    pub rows: usize,
    /// Bytes before a frame's first sample.
    pub header_bytes: usize,
    pub row_stride: usize,
    pub receiver_stride: usize,
}

impl Layout {
    /// A frame must fit the GPU unpacker's tile of shared memory.
    pub const MAX_FRAME_BYTES: usize = 16_000;

    /// Bare interleaved samples: each row is a frame.
    pub const fn bare(encoding: Encoding, receivers: usize) -> Self {
        let row = encoding.bytes() * receivers;
        Self {
            encoding,
            receivers,
            frame_bytes: row,
            rows: 1,
            header_bytes: 0,
            row_stride: row,
            receiver_stride: encoding.bytes(),
        }
    }

    /// The 512-byte frame of Ozy and Protocol 1: sync and status, then rows that end in a microphone sample.
    pub const fn ozy(receivers: usize) -> Self {
        let row = 6 * receivers + 2;
        Self {
            encoding: Encoding::Hpsdr24,
            receivers,
            frame_bytes: 512,
            rows: 504 / row,
            header_bytes: 8,
            row_stride: row,
            receiver_stride: 6,
        }
    }

    /// The byte at which a receiver's sample starts, counting rows and bytes from the start of a frame.
    pub const fn offset(&self, row: usize, receiver: usize) -> usize {
        row / self.rows * self.frame_bytes
            + self.header_bytes
            + row % self.rows * self.row_stride
            + receiver * self.receiver_stride
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wire_carries_the_imaginary_part_first() {
        assert_eq!(Encoding::Hpsdr24.decode(&[0x40, 0, 0, 0x80, 0, 0]), Complex64::new(-1.0, 0.5));
    }

    #[test]
    fn known_bytes_are_written_and_read() {
        let sample = Complex64::new(0.5, -0.25);
        for (encoding, expected) in [
            (Encoding::Hpsdr24, &[0xe0, 0, 0, 0x40, 0, 0][..]),
            (Encoding::Cf32, &[0, 0, 0, 0x3f, 0, 0, 0x80, 0xbe]),
            (Encoding::Cs32, &[0, 0, 0, 0x40, 0, 0, 0, 0xe0]),
            (Encoding::Cs24, &[0, 0, 0x40, 0, 0, 0xe0]),
            (Encoding::Cs16, &[0, 0x40, 0, 0xe0]),
            (Encoding::Cs8, &[0x40, 0xe0]),
        ] {
            let mut bytes = vec![0; encoding.bytes()];
            encoding.encode(sample, &mut bytes);
            assert_eq!(bytes, expected, "{encoding:?}");
            assert_eq!(encoding.decode(expected), sample, "{encoding:?}");
        }
        assert_eq!(Encoding::Cu8.decode(&[128, 127]), Complex64::new(0.5, -0.5) / 128.0);
        assert_eq!(Encoding::S16.decode(&[0, 0x40]), Complex64::new(1.0, 0.0));
    }

    #[test]
    fn the_randomiser_inverts_all_other_bits_of_odd_samples() {
        for (sample, bytes) in
            [(0x4000, [0x00, 0x40]), (0x4001, [0xff, 0xbf]), (-1, [0x01, 0x00]), (32_767, [0x01, 0x80])]
        {
            let (value, mut written) = (Complex64::new(f64::from(sample) / 32_768.0, 0.0), [0; 2]);
            Encoding::S16Randomized.encode(value, &mut written);
            assert_eq!((written, Encoding::S16Randomized.decode(&bytes)), (bytes, 2.0 * value));
        }
    }

    #[test]
    fn rows_in_an_ozy_frame_follow_the_receiver_count() {
        let rows: Vec<_> = (1..=12).map(|receivers| Layout::ozy(receivers).rows).collect();
        assert_eq!(rows, [63, 36, 25, 19, 15, 13, 11, 10, 9, 8, 7, 6]);
    }
}
