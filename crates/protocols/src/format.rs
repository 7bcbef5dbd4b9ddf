//! Sample formats.

use std::fmt;

/// How a frame's payload is stored, always little-endian. The numbers are those of the frame's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Cf32 = 1,
    Cs16 = 2,
    /// Offset binary, zero at 127.5.
    Cu8 = 3,
    F32 = 4,
    S16 = 5,
    /// G.711 µ-law, whose codes stand for 16-bit numbers.
    Ulaw = 6,
    /// Rows only: steps of [`Format::U8_STEP_DB`] from 0 dB.
    U8 = 7,
}

impl Format {
    pub const ALL: [Self; 7] = [Self::Cf32, Self::Cs16, Self::Cu8, Self::F32, Self::S16, Self::Ulaw, Self::U8];
    /// Reaches -191 dB, which is under the noise of 24 bits in one hertz.
    pub const U8_STEP_DB: f32 = -0.75;

    pub const fn name(self) -> &'static str {
        match self {
            Self::Cf32 => "cf32",
            Self::Cs16 => "cs16",
            Self::Cu8 => "cu8",
            Self::F32 => "f32",
            Self::S16 => "s16",
            Self::Ulaw => "ulaw",
            Self::U8 => "u8",
        }
    }

    pub const fn is_complex(self) -> bool {
        matches!(self, Self::Cf32 | Self::Cs16 | Self::Cu8)
    }

    /// The numbers that make one sample.
    pub const fn parts(self) -> usize {
        if self.is_complex() { 2 } else { 1 }
    }

    pub const fn sample_bytes(self) -> usize {
        match self {
            Self::Cf32 => 8,
            Self::Cs16 | Self::F32 => 4,
            Self::Cu8 | Self::S16 => 2,
            Self::Ulaw | Self::U8 => 1,
        }
    }

    /// The stored number that stands for 1.0 at a fixed gain.
    pub const fn full_scale(self) -> f32 {
        match self {
            Self::Cf32 | Self::F32 => 1.0,
            Self::Cs16 | Self::S16 | Self::Ulaw => 32768.0,
            Self::Cu8 => 128.0,
            Self::U8 => Self::U8_STEP_DB.recip(),
        }
    }

    /// The byte that silence is made of.
    pub const fn silence(self) -> u8 {
        match self {
            Self::Cu8 => 128,
            Self::Ulaw | Self::U8 => 255,
            _ => 0,
        }
    }

    /// The stored numbers in `payload`, before any scale.
    pub fn numbers(self, payload: &[u8]) -> impl Iterator<Item = f32> {
        payload.chunks_exact(self.sample_bytes() / self.parts()).map(move |b| match self {
            Self::Cf32 | Self::F32 => f32::from_le_bytes([b[0], b[1], b[2], b[3]]),
            Self::Cs16 | Self::S16 => f32::from(i16::from_le_bytes([b[0], b[1]])),
            Self::Cu8 => f32::from(b[0]) - 127.5,
            Self::U8 => b[0].into(),
            Self::Ulaw => audio_codec_algorithms::decode_ulaw(b[0]).into(),
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
