//! The files: a folder for each tuning, in that one for each scale, and in those a row's place follows from its time.

mod reader;
mod writer;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use ozyd_dsp::Hz;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
pub use reader::Series;
pub use writer::Writer;

use crate::period::{DAY, HOUR, MINUTE, Period, SECOND, slot, timestamp};
use crate::row::ZONE_BINS;
use crate::summer::USUAL_BINS;

const FILE_NAME: &str = "%Y%m%dT%H%M%SZ.rows";
const MOST_BINS: usize = 1 << 16;
const CENTURY: i64 = 36_525 * DAY;

pub struct Scale {
    name: &'static str,
    /// From one row to the next.
    pub step: i64,
    /// A file ends at a multiple of this.
    pub file_time: i64,
    longest_kept: i64,
}

/// Each step divides the next.
pub const SCALES: [Scale; 6] = [
    Scale { name: "5s", step: 5 * SECOND, file_time: HOUR, longest_kept: 7 * DAY },
    Scale { name: "20s", step: 20 * SECOND, file_time: DAY, longest_kept: 30 * DAY },
    Scale { name: "2min", step: 2 * MINUTE, file_time: DAY, longest_kept: CENTURY },
    Scale { name: "10min", step: 10 * MINUTE, file_time: DAY, longest_kept: CENTURY },
    Scale { name: "1h", step: HOUR, file_time: DAY, longest_kept: CENTURY },
    Scale { name: "6h", step: 6 * HOUR, file_time: DAY, longest_kept: CENTURY },
];

/// Wide rows do without the first scale, so that they take no more of the disk.
pub fn finest_scale(bins: usize) -> usize {
    usize::from(bins > USUAL_BINS)
}

/// Where a receiver was, and how it was divided.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    pub receiver: String,
    /// The middle of bin 0.
    pub first: Hz,
    /// Of all bins together.
    pub width: Hz,
    pub bins: usize,
}

#[derive(Clone)]
struct RowFile {
    path: PathBuf,
    /// Its rows belong in this, and the first starts with it.
    period: Period,
}

impl Scale {
    /// The days or hours that stay, besides the one that is being written.
    pub fn files_kept(&self, keep: Duration) -> usize {
        keep.as_millis().min(self.longest_kept as u128).div_ceil(self.file_time as u128) as usize
    }

    /// Whether coarser scales outlast it.
    fn ages_first(&self) -> bool {
        self.longest_kept < CENTURY
    }

    fn file(&self, tuning: &Path, start: i64) -> RowFile {
        let path = tuning.join(self.name).join(timestamp(start).strftime(FILE_NAME).to_string());
        RowFile { path, period: start..slot(start, self.file_time).end }
    }

    /// In the folder of a tuning, the oldest first.
    fn files(&self, tuning: &Path) -> io::Result<Vec<RowFile>> {
        let start = |name: &String| {
            let time = TimeZone::UTC.to_timestamp(DateTime::strptime(FILE_NAME, name).ok()?).ok()?;
            Some(time.as_millisecond()).filter(|start| start % self.step == 0)
        };
        let names = names_in(&tuning.join(self.name))?;
        let mut files = Vec::from_iter(names.iter().filter_map(start).map(|start| self.file(tuning, start)));
        for next in 1..files.len() {
            files[next - 1].period.end = files[next - 1].period.end.min(files[next].period.start);
        }
        Ok(files)
    }
}

impl Tuning {
    /// Those that an overview has folders for.
    pub fn all_in(overview: &Path) -> io::Result<Vec<Self>> {
        Ok(names_in(overview)?.iter().filter_map(|name| Self::from_name(name)).collect())
    }

    pub fn bin_hz(&self) -> f64 {
        self.width.as_f64() / self.bins as f64
    }

    /// Where a frequency is, in bins from the lower edge of bin 0.
    pub fn place_of(&self, hertz: f64) -> f64 {
        (hertz - self.first.as_f64()) / self.bin_hz() + 0.5
    }

    fn name(&self) -> String {
        let receiver = utf8_percent_encode(&self.receiver, NON_ALPHANUMERIC);
        format!("{receiver}_{}_{}_{}", self.first.as_f64(), self.width.as_f64(), self.bins)
    }

    fn from_name(name: &str) -> Option<Self> {
        let [receiver, first, width, bins] = Vec::from_iter(name.split('_')).try_into().ok()?;
        let tuning = Self {
            receiver: percent_decode_str(receiver).decode_utf8().ok()?.into(),
            first: Hz::from_f64(first.parse().ok()?),
            width: Some(Hz::from_f64(width.parse().ok()?)).filter(|&width| width > Hz::ZERO)?,
            bins: bins.parse().ok().filter(|bins| (ZONE_BINS..=MOST_BINS).contains(bins) && bins % ZONE_BINS == 0)?,
        };
        Some(tuning)
    }
}

/// In order. A folder that is yet to be made has none.
fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names: Vec<_> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect::<io::Result<_>>()?,
    };
    names.sort();
    Ok(names)
}
