//! One source's folder of recordings, which its recorder and its replays share.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, iter};

use jiff::Timestamp;
use ozyd_diagnostics::Tally;
use parking_lot::Mutex;
use tracing::warn;

use crate::index::{self, Entry, Index, Summary, add_stretch};
use crate::recording::Recording;
use crate::{Place, Run, Settings};

/// A disk that hangs holds up one thread. The others give up after this long.
const PATIENCE: Duration = Duration::from_secs(2);
const ENTRY_LAG_SECONDS: f64 = 1.0;

/// It touches the disk only when it is used. Whatever returns an [`io::Result`] may block.
pub struct Archive {
    /// Such as `source.hf`.
    pub(crate) owner: String,
    folder: PathBuf,
    settings: Mutex<Settings>,
    /// `None` until it is needed, and again when it has gone or is damaged.
    index: Mutex<Option<Index>>,
    stretches: Mutex<Vec<[Timestamp; 2]>>,
    warnings: Mutex<Tally>,
}

impl Archive {
    pub fn new(owner: String, settings: Settings) -> Arc<Self> {
        let (folder, (index, stretches, warnings)) = (settings.folder.clone(), Default::default());
        Arc::new(Self { owner, folder, settings: Mutex::new(settings), index, stretches, warnings })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Applies new limits. Returns `false`, and changes nothing, if the settings are for another folder.
    pub fn follow(&self, settings: &Settings) -> bool {
        let is_same = settings.folder == self.folder;
        if is_same {
            *self.settings.lock() = settings.clone();
        }
        is_same
    }

    pub(crate) fn settings(&self) -> Settings {
        self.settings.lock().clone()
    }

    /// The stretches that it holds and those in `memory`, in ascending order.
    pub fn held_with(&self, memory: [Timestamp; 2]) -> Vec<[Timestamp; 2]> {
        let mut stretches = self.stretches.lock().clone();
        // The ring has what is on its way into the index, however short the `history`.
        let is_just_before =
            |end: &Timestamp| (0.0..ENTRY_LAG_SECONDS).contains(&memory[0].duration_since(*end).as_secs_f64());
        let start = stretches.iter().map(|[_, end]| *end).find(is_just_before).unwrap_or(memory[0]);
        add_stretch(&mut stretches, [start, memory[1]]);
        stretches
    }

    /// The sample at `time` or else the first after it, and then the first of each later recording.
    pub fn places_from(self: &Arc<Self>, mut time: Timestamp) -> impl Iterator<Item = io::Result<Place>> {
        let mut next = move || {
            while let Some(entry) = self.with_index(|index| index.reaching_past(time))? {
                let recording = self.open(&entry).filter(|it| it.entry().is_ok_and(|held| held.times[1] > time));
                let place = recording.map(|recording| recording.place_at(time));
                time = entry.times[1];
                if place.is_some() {
                    return Ok(place);
                }
            }
            Ok(None)
        };
        iter::from_fn(move || next().transpose())
    }

    /// The run's sample `index`, unless nothing of the run is held from there on.
    pub fn place_in_run(self: &Arc<Self>, run: Run, index: u64) -> io::Result<Option<Place>> {
        Ok(self.in_run(run, index)?.map(|recording| recording.place(index)))
    }

    /// The readable recording that holds the run's sample `index`, or else the run's next.
    pub(crate) fn in_run(self: &Arc<Self>, run: Run, wanted: u64) -> io::Result<Option<Recording>> {
        let mut from = wanted;
        while let Some(entry) = self.with_index(|index| index.in_run(run, from))? {
            if let Some(recording) = self.open(&entry).filter(|recording| recording.indices().end > wanted) {
                return Ok(Some(recording));
            }
            from = entry.end_index;
        }
        Ok(None)
    }

    /// Damage is logged here, and is a gap to whoever wanted it.
    fn open(&self, entry: &Entry) -> Option<Recording> {
        let recording = Recording::open(&self.folder, &entry.name);
        let recording = recording.inspect_err(|error| self.warn_unreadable(&entry.name, error)).ok()?;
        if recording.indices().end < entry.end_index {
            self.warn(&format!("{} has been cut short, so its end is a gap", self.folder.join(&entry.name).display()));
        }
        Some(recording)
    }

    /// Enters a recording as it stands now.
    pub(crate) fn enter(self: &Arc<Self>, entry: &Entry) -> io::Result<()> {
        self.with_index(|index| index.put(entry))?;
        add_stretch(&mut self.stretches.lock(), entry.times);
        Ok(())
    }

    /// Goes through the whole index.
    pub(crate) fn summarize(self: &Arc<Self>) -> io::Result<Summary> {
        let summarize = |index: &Index| index.summary().inspect(|it| self.stretches.lock().clone_from(&it.stretches));
        self.with_index(summarize)
    }

    pub(crate) fn with_index<T>(self: &Arc<Self>, act: impl FnOnce(&Index) -> index::Result<T>) -> io::Result<T> {
        let unanswered = || io::Error::new(ErrorKind::TimedOut, "the archive's disk does not answer");
        let mut slot = self.index.try_lock_for(PATIENCE).ok_or_else(unanswered)?;
        let path = self.folder.join(index::FILE_NAME);
        let naming = |error: &dyn Display| io::Error::other(format!("cannot use {}: {error}", path.display()));
        slot.take_if(|_| !path.exists());
        let index = match &*slot {
            Some(index) => index,
            None => {
                let opened = Index::open(&self.folder).map_err(|error| naming(&error))?;
                self.start_reconciling()?;
                slot.insert(opened)
            }
        };
        act(index).map_err(|error| {
            if index::is_damage(&error) {
                fs::remove_file(&path).ok();
            }
            naming(&error)
        })
    }

    pub(crate) fn warn_unreadable(&self, name: &str, error: &io::Error) {
        self.warn(&format!("cannot read {}, so its stretch is a gap: {error}", self.folder.join(name).display()));
    }

    /// Many replays may come upon the same trouble.
    pub fn warn(&self, trouble: &dyn Display) {
        if self.warnings.lock().add(1, Instant::now()).is_some() {
            warn!("{}: {trouble}", self.owner);
        }
    }
}
