//! Writes each row into every scale at once, so a kill at any moment leaves no scale behind the others.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use ozyd_outputs::disk::{check_space, naming};
use tracing::warn;

use super::{RowFile, SCALES, Scale, Tuning, finest_scale};
use crate::Overview;
use crate::period::{HOUR, slot};
use crate::row::{Record, Row};

pub struct Writer<'a> {
    overview: &'a Overview,
    keep: Duration,
    min_free_bytes: u64,
    /// By tuning and scale.
    latest: HashMap<(Tuning, usize), Latest>,
    /// The hour of the signal in which old files were last removed.
    tidied: Option<i64>,
}

/// The row that was written last. Going on from this, rather than from its record, rounds each level only once.
struct Latest {
    file: RowFile,
    row: Row,
    record: Vec<u8>,
}

impl<'a> Writer<'a> {
    pub fn new(overview: &'a Overview, keep: Duration, min_free_bytes: u64) -> Self {
        Self { overview, keep, min_free_bytes, latest: HashMap::new(), tidied: None }
    }

    /// `row` lies within one step of the first scale. A scale that fails does not keep it from the others.
    pub fn write(&mut self, tuning: &Tuning, row: &Row) -> io::Result<()> {
        let time = row.facts.period.start;
        if self.tidied.replace(time / HOUR) != Some(time / HOUR) {
            let tidied = self.remove_old_files(time);
            tidied.unwrap_or_else(|error| warn!("source.{}: old overview stays: {error}", self.overview.source));
        }
        check_space(&self.overview.folder, self.min_free_bytes)?;
        let (folder, mut outcome) = (self.overview.folder.join(tuning.name()), Ok(()));
        for (number, scale) in SCALES.iter().enumerate().skip(finest_scale(tuning.bins)) {
            let key = (tuning.clone(), number);
            let latest = self.latest.remove(&key);
            match self.add(&folder, scale, latest, row) {
                Ok(latest) => drop(self.latest.insert(key, latest)),
                Err(error) => outcome = outcome.and(Err(naming(&folder.join(scale.name), error))),
            }
        }
        outcome
    }

    /// Merges `new` with whatever its place holds, which may be from before a restart or from another process.
    fn add(&self, folder: &Path, scale: &Scale, latest: Option<Latest>, new: &Row) -> io::Result<Latest> {
        let (start, bins) = (slot(new.facts.period.start, scale.step).start, new.mean.len());
        let latest = latest.filter(|latest| latest.file.period.contains(&start) && latest.file.path.exists());
        let file = latest.as_ref().map_or_else(|| file_for(folder, scale, start), |latest| Ok(latest.file.clone()))?;
        let offset = ((start - file.period.start) / scale.step) as u64 * Record::size(bins) as u64;

        let mut open = File::options().read(true).write(true).create(true).truncate(false).open(&file.path)?;
        open.lock()?;
        let mut found = Vec::with_capacity(Record::size(bins));
        open.seek(SeekFrom::Start(offset))?;
        (&open).take(Record::size(bins) as u64).read_to_end(&mut found)?;
        let stored = || {
            let record = Record::decode(&found, bins).inspect_err(|cause| self.overview.note_damage(&file.path, cause));
            Some(record.ok()??.to_row())
        };
        let mut earlier = latest.filter(|latest| latest.record == found).map(|latest| latest.row).or_else(stored);
        earlier.iter_mut().for_each(|earlier| earlier.merge(new));
        let row = earlier.unwrap_or_else(|| new.clone());
        let record = row.encode();
        if let Err(error) = open.write_all_at(&record, offset) {
            // Half a record at the end would read as damage.
            if found.is_empty() {
                open.set_len(offset).ok();
            }
            return Err(error);
        }
        Ok(Latest { file, row, record })
    }

    /// Of every tuning, also those that are no longer in use. Only days or hours that have files count towards an age,
    /// so neither a long pause nor a clock that leaps can empty the overview.
    fn remove_old_files(&self, now: i64) -> io::Result<()> {
        let tunings = Tuning::all_in(&self.overview.folder)?;
        let folders = Vec::from_iter(tunings.iter().map(|tuning| self.overview.folder.join(tuning.name())));
        for scale in &SCALES {
            let files = folders.iter().map(|folder| scale.files(folder)).collect::<io::Result<Vec<_>>>()?.concat();
            let earlier =
                files.iter().map(|file| slot(file.period.start, scale.file_time).end).filter(|&end| end <= now);
            let Some(newest_to_go) = BTreeSet::from_iter(earlier).into_iter().nth_back(scale.files_kept(self.keep))
            else {
                continue;
            };
            for file in files.iter().filter(|file| file.period.end <= newest_to_go) {
                fs::remove_file(&file.path)?;
                // The folders of its scale and its tuning go once they are empty.
                file.path.ancestors().skip(1).take(2).for_each(|folder| drop(fs::remove_dir(folder)));
            }
        }
        Ok(())
    }
}

/// The file that has a place for the row at `start`, or else a new one that begins with it.
fn file_for(folder: &Path, scale: &Scale, start: i64) -> io::Result<RowFile> {
    fs::create_dir_all(folder.join(scale.name))?;
    let mut new = scale.file(folder, start);
    match scale.files(folder)?.into_iter().find(|file| start < file.period.end) {
        Some(file) if file.period.start <= start => return Ok(file),
        Some(next) => new.period.end = new.period.end.min(next.period.start),
        None => {}
    }
    Ok(new)
}
