//! What lies where in an output's folder, and the steps in which a day's recordings become its dataset.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use ozyd_dsp::{Complex32, Hz};
use serde::{Deserialize, Serialize};

use super::day::Subchannel;
use super::digital_rf::Dataset;
use super::{SeriesSettings, midnight, names_in};
use crate::StreamInfo;
use crate::disk::naming;
use crate::file::create::{prefixed, refusal, replace};
use crate::file::{IfExists, PathTemplate, STATE_FOLDER, TemplateError};

const DATASET_NAME: &str = "OBS%Y-%m-%dT00-00";
/// A day's folder gets this ending once it holds the whole dataset, so that a crash can neither lose nor repeat it.
const WHOLE: &str = ".whole";
const DRAFT: &str = "dataset";
const RECEIPT_VERSION: u32 = 1;

/// What is known about a dataset that ozyd has written. Without one, it is never uploaded.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    version: u32,
    /// Every sample in it is from a live radio.
    pub on_air: bool,
    /// The servers that have taken it.
    pub sent_to: Vec<String>,
}

#[derive(Clone)]
pub struct Folder {
    pub root: PathBuf,
    /// It has a folder of recordings for each day.
    unfinished: PathBuf,
}

impl Folder {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), unfinished: root.join("unfinished") }
    }

    /// What one `run` of `ozyd process` records stays apart from a daemon's, and from any other's.
    pub fn for_batch(root: &Path, run: u64) -> Self {
        Self { root: root.into(), unfinished: root.join(STATE_FOLDER).join(format!("process.{run:x}")) }
    }

    pub fn template(&self, stream: &StreamInfo) -> Result<PathTemplate, TemplateError> {
        PathTemplate::new(&self.unfinished, "%Y-%m-%d/{frequency}.sigmf-data", stream)
    }

    pub fn dataset_name(date: Date) -> String {
        date.strftime(DATASET_NAME).to_string()
    }

    pub fn days(&self) -> Vec<Date> {
        let finished = names_in(&self.root).filter_map(|name| Date::strptime(DATASET_NAME, name).ok());
        sorted(finished.chain(self.unfinished_days()))
    }

    pub fn unfinished_days(&self) -> Vec<Date> {
        sorted(names_in(&self.unfinished).filter_map(|name| name.trim_end_matches(WHOLE).parse().ok()))
    }

    pub fn samples(&self, date: Date, frequency: Hz) -> io::Result<Option<Vec<Complex32>>> {
        let (dataset, start) = (self.root.join(Self::dataset_name(date)), midnight(date));
        if dataset.exists() {
            return Dataset::at(&dataset, start).read(frequency);
        }
        let recorded = Subchannel::read_all(&self.unfinished.join(date.to_string()), start, Some(frequency))?;
        Ok(recorded.into_iter().next().map(|subchannel| subchannel.samples))
    }

    /// Keeps other outputs and other daemons from doing `job` here meanwhile. Unless it `waits`, this is `None` while
    /// one of them is at it.
    pub fn lock(&self, job: &str, waits: bool) -> io::Result<Option<File>> {
        let path = self.root.join(STATE_FOLDER).join(format!("{job}.lock"));
        let made = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(&path));
        let file = made.map_err(|error| naming(&path, error))?;
        // Some network file systems have no locks.
        let locked = if waits { file.lock().map_err(TryLockError::Error) } else { file.try_lock() };
        Ok((!matches!(locked, Err(TryLockError::WouldBlock))).then_some(file))
    }

    /// Makes the dataset, and removes the recordings. Returns its path, unless the day had no signal at all.
    pub fn finish(&self, date: Date, series: &SeriesSettings, if_exists: IfExists) -> io::Result<Option<PathBuf>> {
        let (day, whole) = (self.unfinished.join(date.to_string()), self.unfinished.join(format!("{date}{WHOLE}")));
        if !whole.exists() {
            let subchannels = Subchannel::read_all(&day, midnight(date), None)?;
            let captures = Vec::from_iter(subchannels.iter().flat_map(|subchannel| &subchannel.captures));
            fs::remove_dir_all(day.join(DRAFT)).ok();
            if !captures.is_empty() {
                Dataset::at(&day.join(DRAFT), midnight(date)).write(&subchannels, series)?;
                let on_air = captures.iter().all(|(_, capture)| capture.on_air == Some(true));
                write_receipt(
                    &day.join("receipt"),
                    &Receipt { version: RECEIPT_VERSION, on_air, sent_to: Vec::new() },
                )?;
            }
            fs::rename(&day, &whole).map_err(|error| naming(&whole, error))?;
        }
        let placed = whole.join(DRAFT).exists().then(|| self.place(&whole, date, if_exists)).transpose()?;
        fs::remove_dir_all(&whole).map_err(|error| naming(&whole, error)).map(|()| placed)
    }

    /// A dataset with a number before its name gets no receipt, since the server would take it for the first.
    fn place(&self, whole: &Path, date: Date, if_exists: IfExists) -> io::Result<PathBuf> {
        let mut path = self.root.join(Self::dataset_name(date));
        match if_exists {
            // The daemon's own dataset would find its name taken, and never be uploaded.
            _ if self.is_left_to_a_daemon(date) => {
                let cause = "`ozyd run` has yet to finish that day here; give this output another `path`";
                return Err(naming(&path, io::Error::other(cause)));
            }
            _ if !path.exists() => {}
            IfExists::Refuse => return Err(naming(&path, refusal())),
            IfExists::Replace => fs::remove_dir_all(&path).map_err(|error| naming(&path, error))?,
            IfExists::Renumber => {
                let mut numbered = (2..).map(|number| prefixed(&path, &format!("{number}_")));
                path = numbered.find(|path| !path.exists()).expect("the numbers have no end");
                fs::remove_file(whole.join("receipt")).ok();
            }
        }
        if whole.join("receipt").exists() {
            let receipt = self.receipt_path(date);
            let moved = fs::create_dir_all(self.receipts()).and_then(|()| fs::rename(whole.join("receipt"), &receipt));
            moved.map_err(|error| naming(&receipt, error))?;
        }
        fs::rename(whole.join(DRAFT), &path).map_err(|error| naming(&path, error)).map(|()| path)
    }

    fn is_left_to_a_daemon(&self, date: Date) -> bool {
        let daemons = Self::new(&self.root);
        self.unfinished != daemons.unfinished && daemons.unfinished_days().contains(&date)
    }

    /// Of the datasets that are still here, the earliest first.
    pub fn finished(&self) -> Vec<(Date, Receipt)> {
        let dates = sorted(names_in(&self.receipts()).filter_map(|name| name.strip_suffix(".json")?.parse().ok()));
        let read = |date| {
            let receipt: Receipt = serde_json::from_slice(&fs::read(self.receipt_path(date)).ok()?).ok()?;
            (receipt.version == RECEIPT_VERSION).then_some((date, receipt))
        };
        dates.into_iter().filter(|&date| self.root.join(Self::dataset_name(date)).exists()).filter_map(read).collect()
    }

    pub fn note(&self, date: Date, receipt: &Receipt) -> io::Result<()> {
        write_receipt(&self.receipt_path(date), receipt)
    }

    /// For `ozyd process`, whose recordings can be made again.
    pub fn remove_unfinished(&self) -> io::Result<()> {
        fs::remove_dir_all(&self.unfinished)
            .or_else(|error| (error.kind() == ErrorKind::NotFound).then_some(()).ok_or(error))
    }

    fn receipts(&self) -> PathBuf {
        self.root.join(STATE_FOLDER).join("days")
    }

    fn receipt_path(&self, date: Date) -> PathBuf {
        self.receipts().join(format!("{date}.json"))
    }
}

fn write_receipt(path: &Path, receipt: &Receipt) -> io::Result<()> {
    let fill = |file: &mut File| file.write_all(&serde_json::to_vec(receipt)?).and_then(|()| file.sync_all());
    replace(path, fill).map(drop).map_err(|error| naming(path, error))
}

fn sorted(dates: impl Iterator<Item = Date>) -> Vec<Date> {
    std::collections::BTreeSet::from_iter(dates).into_iter().collect()
}
