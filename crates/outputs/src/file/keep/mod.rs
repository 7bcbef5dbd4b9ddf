//! `keep`: removes an output's oldest recordings, and only those that are on its list.

mod clock;
mod earlier;
mod entry;
mod list;
mod owner;
mod removal;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

pub use clock::Now;
use entry::{FileState, ListEntry};
use jiff::Timestamp;
use list::{List, ListHeader};
use ozyd_dsp::Hz;
use removal::{Reason, Remover};
use serde::{Deserialize, Serialize};

use super::{Settings, resolve};
use crate::Supervisor;
use crate::counts::Counters;
use crate::decoder::then::DecodeOutcome;
use crate::owners::FileOutputs;

/// So many of the newest files that were not decoded outlast a shorter age, for so long.
const UNDECODED: (usize, Duration) = (100, Duration::from_secs(7 * 86_400));
/// Some file systems take this long to show the room that a removal has made.
const SETTLING: Duration = Duration::from_secs(10);
/// For metadata and the list.
const SPARE_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keep {
    /// Since a recording was finished. Under `ozyd process`, since its last sample if that is longer.
    pub age: Option<Duration>,
    /// Of all recordings together, the open one included.
    pub bytes: Option<u64>,
}

/// A finished recording.
struct Kept {
    entry: ListEntry,
    /// The [`Now::elapsed`] at which it came on the list.
    listed: Duration,
    /// For one from an earlier life, whose age only the host's clock can tell: from when that is believed.
    dated_from: Option<Duration>,
    /// While its decoder has yet to finish with it.
    awaited: Option<DecodeOutcome>,
}

pub struct KeptFiles {
    settings: Settings,
    header: ListHeader,
    supervisor: Supervisor,
    file_outputs: Arc<FileOutputs>,
    folder: PathBuf,
    list: List,
    /// Lists that fall to this one as soon as their outputs have ended.
    earlier: Vec<PathBuf>,
    open: Option<ListEntry>,
    /// Oldest first.
    kept: VecDeque<Kept>,
    bytes: u64,
    most_bytes: u64,
    /// When files last went for want of room, and how much of that room has yet to be written to.
    freed: (Duration, u64),
    remover: Remover,
}

impl KeptFiles {
    pub fn load(
        settings: &Settings,
        keep: Keep,
        live: bool,
        supervisor: &Supervisor,
        counters: Counters,
        now: Now,
    ) -> io::Result<Self> {
        let (file_outputs, folder) = (supervisor.file_outputs(), settings.path.root());
        let header = file_outputs.header(settings, keep, live);
        let mut kept_files = Self {
            earlier: file_outputs.lists_for(&header, &folder, &settings.owner.state),
            list: List::new(&folder, header.clone()),
            remover: Remover::new(settings.path.clone(), counters),
            settings: settings.clone(),
            supervisor: supervisor.clone(),
            header,
            file_outputs,
            folder,
            open: None,
            kept: VecDeque::new(),
            bytes: 0,
            most_bytes: 0,
            freed: Default::default(),
        };
        kept_files.take_over_version_1(now)?;
        kept_files.take_over_earlier(now);
        // Even an empty list tells the next start that this output is not new. A failure shows with the first file.
        kept_files.refresh_list().ok();
        owner::note_folder(&kept_files.header, &kept_files.folder, &settings.owner.state);
        Ok(kept_files)
    }

    pub fn retune(&mut self, frequency: Hz) {
        self.remover.retune(frequency);
    }

    /// Also when another file has taken the place of the open one, and when one that was left is taken up.
    pub fn opened(&mut self, files: &[PathBuf]) -> io::Result<()> {
        self.refresh_list()?;
        let entry = self.entry(files, FileState::open(&fs::metadata(&files[0])?));
        if let Some(left) = self.position_of(&entry.path(&self.folder)).and_then(|position| self.kept.remove(position))
        {
            self.bytes -= left.entry.bytes();
        }
        self.list.append(self.open.insert(entry))
    }

    /// The recording with its samples in `file`, which was left unfinished, has now gone to the decoder.
    pub fn await_decoder(&mut self, file: &Path, outcome: &DecodeOutcome, now: Now) {
        self.take_over_earlier(now);
        if let Some(position) = self.position_of(&resolve(file)) {
            self.kept[position].awaited = Some(outcome.clone());
        }
    }

    fn position_of(&self, path: &Path) -> Option<usize> {
        let is_it = |entry: &ListEntry| path.ends_with(&entry.files[0]) && entry.path(&self.folder) == path;
        self.kept.iter().rposition(|kept| is_it(&kept.entry))
    }

    /// `end` is the time of its last sample, and `awaited` is for one that has gone to the decoder.
    pub fn finished(
        &mut self,
        files: &[PathBuf],
        end: Timestamp,
        awaited: Option<DecodeOutcome>,
        now: Now,
    ) -> io::Result<()> {
        // Somebody may have taken it away already, or put another in its place.
        let is_ours = |file: &fs::Metadata| self.open.take().is_some_and(|open| open.state == FileState::open(file));
        let Some(file) = fs::metadata(&files[0]).ok().filter(is_ours) else { return Ok(()) };
        let entry = self.entry(files, FileState::finished(&file, end)?);
        let appended = self.list.append(&entry);
        self.bytes += entry.bytes();
        self.kept.push_back(Kept { entry, listed: now.elapsed, dated_from: None, awaited });
        appended
    }

    /// `utc` is the stream's time, and `open_bytes` the size of the recording that is being written.
    pub fn prune(&mut self, utc: Timestamp, open_bytes: u64, now: Now) {
        self.follow_reloads();
        self.take_over_earlier(now);
        self.note_decodes();
        let (Keep { age: most_age, bytes: most_bytes }, mut position) = (self.header.keep, 0);
        let is_undecoded = |kept: &Kept| kept.entry.undecoded && kept.awaited.is_none();
        let mut undecoded = self.kept.iter().filter(|kept| is_undecoded(kept)).count();
        while let Some(kept) = self.kept.get(position) {
            let (age, is_too_much) =
                (self.age(kept, utc, now), most_bytes.is_some_and(|most| self.bytes + open_bytes > most));
            if !is_too_much && most_age.is_none_or(|most| age < most) {
                break;
            }
            let is_spared = is_undecoded(kept) && undecoded <= UNDECODED.0 && age < UNDECODED.1 && !is_too_much;
            undecoded -= usize::from(is_undecoded(kept));
            if is_spared || kept.awaited.is_some() {
                position += 1;
            } else {
                self.remove(position, Reason::Limit, utc);
            }
        }
    }

    /// Before `incoming` bytes are written to a disk with `free` bytes: lets the oldest files make way for them.
    ///
    /// Whatever else fills the disk must not cost the whole archive. So this stops at half of the most that there has
    /// been, and removes nothing unless that lets the recording go on.
    pub fn make_way(&mut self, free: u64, incoming: u64, utc: Timestamp, now: Now) {
        self.most_bytes = self.most_bytes.max(self.bytes);
        self.freed.1 = self.freed.1.saturating_sub(incoming);
        let least = self.settings.min_free_bytes;
        // The margin keeps the disk's other outputs and logs from pausing.
        let wanted = least.saturating_add(2 * incoming + SPARE_BYTES + (least / 10).min(self.bytes / 20));
        if free >= wanted || self.freed.1 > 0 && now.elapsed < self.freed.0 + SETTLING {
            return;
        }
        let (mut chosen, mut bytes) = (Vec::new(), 0);
        for (position, Kept { entry, awaited, .. }) in self.kept.iter().enumerate() {
            if free + bytes >= wanted || self.bytes - bytes <= self.most_bytes / 2 {
                break;
            } else if awaited.is_none() && removal::share_a_disk(entry.folder(&self.folder), &self.folder) {
                chosen.push(position);
                bytes += entry.bytes();
            }
        }
        if free + bytes >= least {
            chosen.iter().zip(0..).for_each(|(position, gone)| self.remove(position - gone, Reason::Room, utc));
            self.freed = (now.elapsed, bytes);
        }
    }

    fn age(&self, kept: &Kept, utc: Timestamp, now: Now) -> Duration {
        let Some((modified, end)) = kept.entry.times() else { return Duration::ZERO };
        let by_date = kept.dated_from.filter(|&from| now.elapsed >= from).and_then(|_| since(modified, now));
        // A live stream's time follows the host's clock, steps and all.
        let by_stream = utc.duration_since(end).try_into().ok().filter(|_| !self.header.live);
        now.elapsed.saturating_sub(kept.listed).max(by_date.max(by_stream).unwrap_or_default())
    }

    fn remove(&mut self, position: usize, reason: Reason, utc: Timestamp) {
        if let Some(Kept { entry, .. }) = self.kept.remove(position) {
            self.bytes -= entry.bytes();
            self.remover.remove(&entry, &self.folder, reason, utc);
        }
    }

    fn note_decodes(&mut self) {
        for kept in &mut self.kept {
            if kept.awaited.take_if(|outcome| outcome.is_settled()).is_some_and(|outcome| outcome.is_decoded()) {
                kept.entry.undecoded = false;
                // Without this line, the file only stays longer after a restart.
                self.list.append(&kept.entry).ok();
            }
        }
    }

    fn refresh_list(&mut self) -> io::Result<()> {
        if self.list.is_stale(self.kept.len()) { self.write_list() } else { Ok(()) }
    }

    fn write_list(&mut self) -> io::Result<()> {
        self.list.write(self.kept.iter().map(|kept| &kept.entry))?;
        self.open.iter().try_for_each(|open| self.list.append(open))
    }

    fn entry(&self, files: &[PathBuf], state: FileState) -> ListEntry {
        let files = files.iter().map(|file| relative(resolve(file), &self.folder)).collect();
        ListEntry { files, folder: None, state, undecoded: self.settings.then.is_some() }
    }
}

fn since(modified: SystemTime, now: Now) -> Option<Duration> {
    now.wall.duration_since(modified).ok()
}

/// It stays absolute if it is not under `folder`.
fn relative(file: PathBuf, folder: &Path) -> PathBuf {
    file.strip_prefix(folder).map(Path::to_owned).unwrap_or(file)
}
