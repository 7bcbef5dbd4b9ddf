//! The key `format`.

use ozyd_dsp::{Encoding, Layout};
use ozyd_formats::read::{NamedSamples, Number, SampleType};
use strum::{Display, EnumString, VariantNames};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum FileFormat {
    Ozy,
    #[strum(to_string = "cf32", serialize = "fc32", serialize = "cfile")]
    Cf32,
    Cs32,
    Cs24,
    Cs16,
    Cs8,
    Cu8,
    S16,
    /// Real, as audio is.
    F32,
    Ulaw,
    Wav,
    Sigmf,
    Flac,
    Sdriq,
}

impl FileFormat {
    /// What a file's extension and the style of its name imply.
    pub(super) fn named(extension: &str, samples: Option<NamedSamples>) -> Option<Self> {
        match (&extension.to_ascii_lowercase()[..], samples) {
            (number @ ("u8" | "s8" | "s16" | "s32" | "f32"), Some(NamedSamples::Complex)) => {
                format!("c{number}").parse().ok()
            }
            // Universal Radio Hacker counts the bits of I and Q together.
            ("complex", _) => Some(Self::Cf32),
            ("complex16u", _) => Some(Self::Cu8),
            ("complex16s", _) => Some(Self::Cs8),
            ("complex32s", _) => Some(Self::Cs16),
            (other, _) => other.parse().ok().or((samples == Some(NamedSamples::Cf32)).then_some(Self::Cf32)),
        }
    }

    /// `None` where the format is more than bare samples.
    pub(crate) fn sample(self) -> Option<SampleType> {
        let (complex, number, width) = match self {
            Self::Ozy | Self::Wav | Self::Sigmf | Self::Flac | Self::Sdriq => return None,
            Self::Cf32 => (true, Number::Float, 4),
            Self::Cs32 => (true, Number::Signed, 4),
            Self::Cs24 => (true, Number::Signed, 3),
            Self::Cs16 => (true, Number::Signed, 2),
            Self::Cs8 => (true, Number::Signed, 1),
            Self::Cu8 => (true, Number::Unsigned, 1),
            Self::S16 => (false, Number::Signed, 2),
            Self::F32 => (false, Number::Float, 4),
            Self::Ulaw => (false, Number::MuLaw, 1),
        };
        Some(SampleType::little_endian(complex, number, width))
    }
}

/// How a file's bytes become the ring's.
#[derive(Clone, Copy)]
pub enum Decoding {
    /// Ozy frames, whose sync has to be found.
    Synced(Layout),
    Copied(Layout),
    /// To floats, for this many receivers.
    Converted(SampleType, usize),
    /// Real samples that become complex ones, since a real receiver does not cover its lowest kilohertz.
    Audio(SampleType, usize),
}

impl Decoding {
    /// In the ring.
    pub fn layout(self) -> Layout {
        match self {
            Self::Synced(layout) | Self::Copied(layout) => layout,
            Self::Converted(sample, receivers) => Layout::bare(sample.float_encoding(), receivers),
            Self::Audio(_, receivers) => Layout::bare(Encoding::Cf32, receivers),
        }
    }

    /// In the file.
    pub fn frame_bytes(self) -> usize {
        match self {
            Self::Synced(layout) | Self::Copied(layout) => layout.frame_bytes,
            Self::Converted(sample, receivers) | Self::Audio(sample, receivers) => sample.bytes() * receivers,
        }
    }
}
