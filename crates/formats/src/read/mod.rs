//! What recordings say about themselves, in their headers, their metadata and their names.

mod chunks;
mod flac;
mod foreign;
mod kiwi;
mod name;
mod sample;
mod sdriq;
mod sigmf;
mod tuning_chunks;
mod wav;

use std::io;
use std::ops::Range;

pub use chunks::RiffChunks;
pub use flac::{Flac, is_flac, read_flac};
pub use foreign::foreign_kind;
use jiff::Timestamp;
pub use name::{Name, NamedSamples, NamedTime};
use ozyd_dsp::{Hz, Layout};
pub use sample::{Number, SampleType};
pub use sdriq::{SDRIQ_HEADER_BYTES, read_sdriq};
pub(crate) use sigmf::whole;
pub use sigmf::{read_frames, read_sigmf};
pub use wav::{is_wav, read_own_wav, read_wav};

use crate::sigmf::SampleEvent;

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
    /// How far from their centres they are good, if that is well short of half the rate.
    pub usable_offset: Option<Hz>,
    /// Ascending.
    pub captures: Vec<StatedCapture>,
    /// The first capture's time is from a header that names no zone. Most recorders mean UTC there.
    pub is_zone_unstated: bool,
    /// ozyd wrote it, so its name adds nothing.
    pub is_own: bool,
    /// Where the receiver was tuned whose audio this is.
    pub dial: Option<Hz>,
    pub events: Vec<(Range<u64>, SampleEvent)>,
    /// The file that holds the samples, where metadata names it.
    pub dataset: Option<String>,
    /// Bytes after the last sample.
    pub trailing_bytes: u64,
    /// Faults that reading made up for, which the user should hear of.
    pub repairs: Vec<String>,
}

/// The start of a run of samples with nothing missing in it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StatedCapture {
    pub position: u64,
    /// A count that takes in missing samples too, from any origin.
    pub index: Option<u64>,
    pub utc: Option<Timestamp>,
    pub center: Option<Hz>,
    /// What full scale in the file stands for; `None` is 1.
    pub scale: Option<f64>,
    /// The radio's, as `ozyd:gain_db` and `ozyd:calibration_db` give them.
    pub gain_db: Option<f64>,
    pub calibration_db: Option<f64>,
    /// Bytes before its first sample that are not samples.
    pub header_bytes: u64,
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

/// One channel is a real receiver, and each pair is I and Q.
fn receivers_in(channels: usize) -> io::Result<usize> {
    if channels == 0 || channels > 1 && channels % 2 == 1 {
        return Err(invalid(format!("its {channels} channels are neither mono nor pairs of I and Q")));
    }
    Ok(channels.div_ceil(2))
}

/// The `N` bytes at `offset`, if there are that many.
fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
