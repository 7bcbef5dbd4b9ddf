//! What a file holds.

use std::fmt;
use std::path::{Path, PathBuf};

use ozyd_formats::sigmf::{DATA_EXTENSION, META_EXTENSION};

use ozyd_protocols::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Contents {
    /// Bare, with no metadata.
    Samples(Format),
    Wav(Format),
    Sigmf(Format),
    Csv,
    /// A waterfall.
    Png,
    /// A source's bytes as they came, with SigMF's metadata beside them.
    Frames,
}

impl Contents {
    /// That of the frames from which the file is written.
    pub const fn format(self) -> Format {
        match self {
            Self::Samples(format) | Self::Wav(format) | Self::Sigmf(format) => format,
            Self::Csv | Self::Png => Format::F32,
            Self::Frames => Format::Cu8,
        }
    }

    /// The files of the recording named `path`: its samples, and its metadata if that lies apart.
    pub fn files(self, path: &Path) -> Vec<PathBuf> {
        let metadata = path.with_extension(META_EXTENSION);
        match self {
            Self::Sigmf(_) | Self::Frames if metadata == path => vec![path.with_extension(DATA_EXTENSION), metadata],
            Self::Sigmf(_) | Self::Frames => vec![path.to_owned(), metadata],
            Self::Samples(_) | Self::Wav(_) | Self::Csv | Self::Png => vec![path.to_owned()],
        }
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Samples(format) => format.fmt(f),
            Self::Wav(format) => write!(f, "{format} in WAV"),
            Self::Sigmf(format) => write!(f, "{format} in SigMF"),
            Self::Csv => f.pad("csv"),
            Self::Png => f.pad("a waterfall"),
            Self::Frames => f.pad("raw frames"),
        }
    }
}
