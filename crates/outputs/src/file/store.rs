//! One output's recordings on the disk: makes each where there is room, and passes it on to `keep` and the decoder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use bytesize::ByteSize;
use jiff::Timestamp;
use tracing::{debug, info};

use super::Settings;
use super::create::{IfExists, free_bytes, naming};
use super::keep::Ledger;
use super::recording::Recording;
use super::run::{Run, Track};
use super::slots::Slot;
use crate::RECURRING;
use crate::counts::Counters;
use crate::decoder::then::{Job, Jobs};

pub struct Store {
    settings: Settings,
    if_exists: IfExists,
    counters: Counters,
    /// The names that were used where existing files are refused or replaced: neither applies to our own.
    used: HashSet<PathBuf>,
    open: Option<Recording>,
    ledger: Option<Ledger>,
    jobs: Option<Jobs>,
    full_scale: f64,
    /// The next file is the first, or the first after trouble.
    announce: bool,
}

impl Store {
    pub fn new(settings: Settings, if_exists: IfExists, jobs: Option<Jobs>, counters: Counters) -> Self {
        let (used, open, ledger) = Default::default();
        Self { settings, if_exists, counters, used, open, ledger, jobs, full_scale: 1.0, announce: true }
    }

    pub fn open(&self) -> Option<&Recording> {
        self.open.as_ref()
    }

    /// That of the latest run.
    pub fn full_scale(&self) -> f64 {
        self.full_scale
    }

    /// Before each write: fails unless the ledger has been read and the disk has room.
    pub fn check(&mut self) -> io::Result<()> {
        if let Some(keep) = self.settings.keep.filter(|_| self.ledger.is_none()) {
            self.ledger = Some(Ledger::load(&self.settings.path, keep, self.counters.clone())?);
        }
        self.open.as_ref().map_or(Ok(()), |open| self.check_space(&open.files[0]))
    }

    /// Starts a recording if none is open.
    pub fn add(&mut self, run: &Run, slot: Option<Slot>, track: &Track) -> io::Result<()> {
        let is_new = self.open.is_none();
        if is_new {
            self.start(run, slot, track)?;
        }
        let open = self.open.as_mut().expect("it was just started");
        if !open.has_metadata() && (run.full_scale != self.full_scale || is_new && run.full_scale != 1.0) {
            let (owner, path, dbfs) = (&track.owner, open.path.display(), 20.0 * run.full_scale.log10());
            info!("{owner}: from {}, full scale in {path} is {dbfs:.2} dBFS", run.utc);
        }
        self.full_scale = run.full_scale;
        open.add(run, track);
        Ok(())
    }

    pub fn save(&mut self, track: &Track) -> io::Result<()> {
        let Some(open) = &mut self.open else { return Ok(()) };
        let before = open.saved_bytes();
        open.save()?;
        if before == 0 && std::mem::take(&mut self.announce) {
            info!(target: RECURRING, "{}: writing {}", track.owner, open.path.display());
        }
        let mut counts = self.counters.lock();
        counts.bytes += open.saved_bytes() - before;
        counts.files += u64::from(before == 0);
        Ok(())
    }

    /// See [`Recording::make_room`].
    pub fn make_room(&mut self) -> io::Result<()> {
        let Some(open) = &mut self.open else { return Ok(()) };
        let replaced = open.make_room()?;
        self.ledger.as_mut().filter(|_| replaced).map_or(Ok(()), |ledger| ledger.opened(&open.files))
    }

    /// Only a recording that is `intact` and fills its slot is decoded.
    pub fn close(&mut self, intact: bool, track: &Track) -> io::Result<()> {
        let Some(done) = self.open.take() else { return Ok(()) };
        if done.saved_bytes() == 0 {
            return done.files.iter().filter(|file| file.is_file()).try_for_each(fs::remove_file);
        }
        let (path, end) = (Arc::from(std::path::absolute(&done.path)?), done.start + track.time_of(done.samples));
        let listed = self.ledger.as_mut().map_or(Ok(()), |ledger| ledger.finished(&done.files, end, &path));
        let (owner, shown) = (&track.owner, done.path.display());
        debug!("{owner}: finished {shown}");
        let Some(jobs) = &mut self.jobs else { return listed };
        if intact && done.slot.is_none_or(|slot| slot.is_filled_by(done.samples, track)) {
            jobs.submit(Job { path, utc: done.slot.map_or(done.start, Slot::start), frequency: done.frequency });
        } else {
            self.counters.lock().partial_slots += 1;
            info!(target: RECURRING, "{owner}: {shown} is only part of a slot, and is not decoded");
        }
        listed
    }

    /// After an error: closes the recording as it stands.
    pub fn abandon(&mut self, track: &Track) {
        self.announce = true;
        self.close(false, track).ok();
    }

    /// It ends once it has done the files that it has.
    pub fn dismiss_decoder(&mut self) {
        self.jobs = None;
    }

    /// `now` is the stream's time.
    pub fn prune(&mut self, now: Timestamp) {
        if let Some(ledger) = &mut self.ledger {
            ledger.prune(now, self.open.as_ref().map_or(0, Recording::saved_bytes));
        }
    }

    fn start(&mut self, first: &Run, slot: Option<Slot>, track: &Track) -> io::Result<()> {
        let path = self.settings.path.tuned_to(first.frequency).at(slot.map_or(first.utc, Slot::start));
        self.ledger.iter_mut().for_each(|ledger| ledger.retune(first.frequency));
        // What `keep` frees may be the room that is needed.
        self.prune(first.utc);
        self.check_space(&path)?;
        let is_ours = self.if_exists != IfExists::Renumber && !self.used.insert(path.clone());
        let if_exists = if is_ours { IfExists::Renumber } else { self.if_exists };
        let open = self.open.insert(Recording::create(&path, self.settings.contents, if_exists, slot, first, track)?);
        self.ledger.as_mut().map_or(Ok(()), |ledger| ledger.opened(&open.files))
    }

    fn check_space(&self, path: &Path) -> io::Result<()> {
        let (free, least) = (free_bytes(path).map_err(|error| naming(path, error))?, self.settings.min_free_bytes);
        if free >= least {
            return Ok(());
        }
        let [free, least] = [free, least].map(|bytes| ByteSize(bytes).display().si());
        let cause = format!("the disk has {free} free, which is less than `min_free` ({least})");
        Err(naming(path, io::Error::new(io::ErrorKind::StorageFull, cause)))
    }
}
