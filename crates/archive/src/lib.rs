//! A source's input on disk: recordings of its raw frames, and an index that finds any moment in them.
//!
//! A [`Recorder`] copies a ring into an [`Archive`]. A [`Cursor`] reads a [`Run`] of the source again, from the ring
//! where that still holds it, and else from the disk. `docs/archive.md` describes the files.

mod archive;
mod cursor;
mod excerpt;
mod index;
mod keep;
mod open_file;
mod reconcile;
mod recorder;
mod recording;

use std::path::PathBuf;
use std::time::Duration;

pub use archive::Archive;
pub use cursor::{Cursor, Read};
pub use excerpt::Excerpt;
use jiff::Timestamp;
use ozyd_outputs::file::Keep;
pub use recorder::Recorder;
pub use recording::Place;

/// Of the `ozyd:archive` metadata and of the index.
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// It holds the index, and a folder of recordings for each day.
    pub folder: PathBuf,
    /// Its age is a length of signal, so neither a wrong clock nor a week with the daemon stopped empties the archive.
    pub keep: Keep,
    pub min_free_bytes: u64,
}

/// One start of a source, up to its end or its next restart. Indices count within a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run(i64);

impl Run {
    pub fn fresh() -> Self {
        Self(Timestamp::now().as_microsecond())
    }
}

/// How much of the input one file holds: a minute, or less where that would be over a gigabyte.
pub fn file_time(bytes_per_second: f64) -> Duration {
    Duration::from_secs((1e9 / bytes_per_second).clamp(1.0, 60.0) as u64)
}
