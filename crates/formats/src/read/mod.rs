//! What recordings say about themselves, in their headers, their metadata and their names.

mod chunks;
mod kiwi;
mod name;
mod sample;
mod sigmf;
mod wav;

use std::io;
use std::ops::Range;

pub use chunks::Chunks;
use jiff::Timestamp;
pub use name::{Name, NamedTime};
use ozyd_dsp::{Hz, Layout};
pub use sample::{Number, SampleType};
pub use sigmf::read_sigmf;
pub use wav::{is_wav, read_wav};

use crate::sigmf::Event;

/// Metadata is read whole, so it has a limit.
pub const MOST_METADATA_BYTES: u64 = 64 << 20;

/// What a recording states. Positions count the samples of one receiver that the file holds, so gaps take none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stated {
    pub sample: Option<SampleType>,
    pub receivers: Option<usize>,
    pub rate: Option<Hz>,
    /// Samples in a second of UTC, where the recording's time stamps measure it.
    pub clock_rate: Option<f64>,
    /// The bytes are a source's raw frames, whose receivers have these centres.
    pub frames: Option<(Layout, Vec<Hz>)>,
    /// Ascending.
    pub captures: Vec<Capture>,
    pub events: Vec<(Range<u64>, Event)>,
    /// The file that holds the samples, where metadata names it.
    pub dataset: Option<String>,
    /// Bytes after the last sample.
    pub trailing_bytes: u64,
    /// Faults that reading made up for, which the user should hear of.
    pub repairs: Vec<String>,
}

/// The start of a run of samples with nothing missing in it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capture {
    pub position: u64,
    /// A count that takes in missing samples too, from any origin.
    pub index: Option<u64>,
    pub utc: Option<Timestamp>,
    pub center: Option<Hz>,
    /// What full scale in the file stands for; `None` is 1.
    pub scale: Option<f64>,
    /// Bytes before its first sample that are not samples.
    pub header_bytes: u64,
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// The `N` bytes at `offset`, if there are that many.
fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
