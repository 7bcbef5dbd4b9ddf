//! The ways in which files store a sample. The engine reads the common ones; the rest become floats first.

use std::fmt;
use std::str::FromStr;

use ozyd_dsp::Encoding;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    /// Zero is half way up.
    Unsigned,
    Float,
    /// G.711.
    MuLaw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleType {
    pub complex: bool,
    pub number: Number,
    /// Of one number: 1 to 4, or for a float 4 or 8.
    pub width: usize,
    pub big_endian: bool,
}

impl SampleType {
    pub const fn little_endian(complex: bool, number: Number, width: usize) -> Self {
        Self { complex, number, width, big_endian: false }
    }

    pub const fn bytes(self) -> usize {
        if self.complex { 2 * self.width } else { self.width }
    }

    /// The engine's name for these very bytes.
    pub fn encoding(self) -> Option<Encoding> {
        match (self.complex, self.number, self.width) {
            (true, Number::Signed, 1) => Some(Encoding::Cs8),
            (true, Number::Unsigned, 1) => Some(Encoding::Cu8),
            _ if self.big_endian => None,
            (true, Number::Signed, 2) => Some(Encoding::Cs16),
            (true, Number::Signed, 3) => Some(Encoding::Cs24),
            (true, Number::Signed, 4) => Some(Encoding::Cs32),
            (true, Number::Float, 4) => Some(Encoding::Cf32),
            (false, Number::Signed, 2) => Some(Encoding::S16),
            (false, Number::Float, 4) => Some(Encoding::F32),
            _ => None,
        }
    }

    /// What [`Self::to_floats`] makes.
    pub fn float_encoding(self) -> Encoding {
        if self.complex { Encoding::Cf32 } else { Encoding::F32 }
    }

    /// Appends whole samples.
    pub fn to_floats(self, samples: &[u8], scale: f64, floats: &mut Vec<u8>) {
        floats.extend(
            samples.chunks_exact(self.width).flat_map(|bytes| ((self.value(bytes) * scale) as f32).to_le_bytes()),
        );
    }

    fn value(self, bytes: &[u8]) -> f64 {
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        let word = if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
        let half = 1u64 << (8 * self.width - 1);
        match self.number {
            Number::Float if self.width == 4 => f32::from_bits(word as u32).into(),
            Number::Float => f64::from_bits(word),
            Number::MuLaw => f64::from(audio_codec_algorithms::decode_ulaw(word as u8)) / 32_768.0,
            Number::Signed => (word ^ half) as f64 / half as f64 - 1.0,
            Number::Unsigned => (word as f64 + 0.5) / half as f64 - 1.0,
        }
    }
}

/// SigMF's spelling: `ci16_le`.
impl FromStr for SampleType {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (kind, order) = text.split_once('_').unwrap_or((text, "le"));
        let (complex, kind) = kind
            .strip_prefix('c')
            .map(|rest| (true, rest))
            .or(kind.strip_prefix('r').map(|rest| (false, rest)))
            .ok_or(())?;
        let (number, width) = match kind {
            "f64" => (Number::Float, 8),
            "f32" => (Number::Float, 4),
            "i32" => (Number::Signed, 4),
            "i16" => (Number::Signed, 2),
            "i8" => (Number::Signed, 1),
            "u32" => (Number::Unsigned, 4),
            "u16" => (Number::Unsigned, 2),
            "u8" => (Number::Unsigned, 1),
            _ => return Err(()),
        };
        matches!(order, "le" | "be").then_some(Self { complex, number, width, big_endian: order == "be" }).ok_or(())
    }
}

impl fmt::Display for SampleType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.big_endian { " big-endian" } else { "" };
        let number = match self.number {
            Number::Signed => "",
            Number::Unsigned => " unsigned",
            Number::Float => " float",
            Number::MuLaw => " µ-law",
        };
        write!(f, "{}-bit{order}{number} {}", 8 * self.width, if self.complex { "I/Q" } else { "real" })
    }
}
