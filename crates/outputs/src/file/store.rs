//! One output's recordings on the disk: makes each where there is room, and passes it on to `keep` and the decoder.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{fs, io};

use jiff::Timestamp;
use tracing::{debug, info};

use super::create::IfExists;
use super::keep::{KeptFiles, Now};
use super::recording::Recording;
use super::run::{RecordedStream, Run};
use super::slots::Slot;
use super::{Contents, Policy, Settings};
use crate::Supervisor;
use crate::counts::Counters;
use crate::decoder::then::{DecodeQueue, FinishedFile};
use crate::disk::{check_space, free_bytes};
use ozyd_diagnostics::RECURRING;

pub struct Store {
    settings: Settings,
    if_exists: IfExists,
    live: bool,
    supervisor: Supervisor,
    counters: Counters,
    /// The names that were used where existing files are refused or replaced: neither applies to our own.
    used: HashSet<PathBuf>,
    open: Option<Recording>,
    kept_files: Option<KeptFiles>,
    decode_queue: Option<DecodeQueue>,
    full_scale: f64,
    /// The latest slot that a change of scale has cut into pieces.
    cut_slot: Option<Slot>,
    /// The next file is the first, or the first after trouble.
    announce: bool,
}

impl Store {
    pub fn new(settings: Settings, policy: Policy, decode_queue: Option<DecodeQueue>, counters: Counters) -> Self {
        let (used, open, kept_files, cut_slot) = Default::default();
        let (if_exists, live, supervisor) = (policy.if_exists, policy.when_full.is_live(), policy.supervisor.clone());
        Self {
            settings,
            if_exists,
            live,
            supervisor,
            counters,
            used,
            open,
            kept_files,
            decode_queue,
            full_scale: 1.0,
            cut_slot,
            announce: true,
        }
    }

    pub fn open(&self) -> Option<&Recording> {
        self.open.as_ref()
    }

    /// That of the latest run.
    pub fn full_scale(&self) -> f64 {
        self.full_scale
    }

    /// Before about `incoming` bytes from the time `utc` are written: fails unless the `keep` list has been read, the open
    /// file is still there and the disk has room.
    pub fn check(&mut self, utc: Timestamp, incoming: u64) -> io::Result<()> {
        if let Some(keep) = self.settings.keep.filter(|_| self.kept_files.is_none()) {
            let counters = self.counters.clone();
            self.kept_files =
                Some(KeptFiles::load(&self.settings, keep, self.live, &self.supervisor, counters, Now::read())?);
        }
        // `ozyd process` can fail instead, and lose nothing.
        if let Some(kept_files) = self.kept_files.as_mut().filter(|_| self.live)
            && let Ok(free) = free_bytes(&self.settings.path.at(utc))
        {
            kept_files.make_way(free, incoming, utc, Now::read());
        }
        self.open.as_ref().map_or(Ok(()), |open| open.check(self.settings.min_free_bytes))
    }

    /// Whether the open recording must end before `run`, since it could not state the change of scale. A pipe goes on.
    pub fn cut_for_scale(&mut self, run: &Run) -> bool {
        let must_end =
            |open: &&Recording| !open.has_metadata() && run.full_scale != self.full_scale && open.files[0].is_file();
        self.open.as_ref().filter(must_end).map(|open| self.cut_slot = open.slot).is_some()
    }

    /// Starts a recording if none is open.
    pub fn add(&mut self, run: &Run, slot: Option<Slot>, track: &RecordedStream) -> io::Result<()> {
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

    /// See [`Recording::save`].
    pub fn save(&mut self, is_whole: bool, track: &RecordedStream) -> io::Result<()> {
        let Some(open) = &mut self.open else { return Ok(()) };
        let before = open.saved_bytes();
        let replaced = open.save(is_whole)?;
        if before == 0 && std::mem::take(&mut self.announce) {
            info!(target: RECURRING, "{}: writing {}", track.owner, open.path.display());
        }
        let mut counts = self.counters.lock();
        counts.bytes += open.saved_bytes().saturating_sub(before);
        counts.files += u64::from(before == 0);
        drop(counts);
        self.kept_files.as_mut().filter(|_| replaced).map_or(Ok(()), |kept_files| kept_files.opened(&open.files))
    }

    /// See [`Recording::make_room`].
    pub fn make_room(&mut self) -> io::Result<()> {
        let Some(open) = &mut self.open else { return Ok(()) };
        let replaced = open.make_room()?;
        self.kept_files.as_mut().filter(|_| replaced).map_or(Ok(()), |kept_files| kept_files.opened(&open.files))
    }

    /// Only a recording that is `intact` is decoded, and only if it fills its slot or was cut for its scale.
    pub fn close(&mut self, intact: bool, track: &RecordedStream) -> io::Result<()> {
        let Some(done) = self.open.take() else { return Ok(()) };
        if done.saved_bytes() == 0 {
            return done.files.iter().filter(|file| file.is_file()).try_for_each(fs::remove_file);
        }
        let (owner, shown, mut awaited) = (&track.owner, done.path.display(), None);
        debug!("{owner}: finished {shown}");
        let is_whole = |slot: Slot| slot.is_filled_by(done.samples, track) || self.cut_slot == Some(slot);
        match &mut self.decode_queue {
            Some(decode_queue) if intact && done.slot.is_none_or(is_whole) => {
                let (path, utc) = (std::path::absolute(&done.path)?, done.slot.map_or(done.start, Slot::start));
                awaited = Some(decode_queue.submit(FinishedFile { path, utc, frequency: done.frequency }));
            }
            Some(_) => {
                self.counters.lock().partial_slots += 1;
                info!(target: RECURRING, "{owner}: {shown} is only part of a slot, and is not decoded");
            }
            None => {}
        }
        let end = done.start + track.time_of(done.samples);
        self.kept_files
            .as_mut()
            .map_or(Ok(()), |kept_files| kept_files.finished(&done.files, end, awaited, Now::read()))
    }

    /// After an error: closes the recording as it stands.
    pub fn abandon(&mut self, track: &RecordedStream) {
        // Unless the disk is truly full, a picture can still get the rows that it was waiting to draw.
        if self.settings.contents == Contents::Png {
            self.save(true, track).ok();
        }
        self.announce = true;
        self.close(false, track).ok();
    }

    /// It ends once it has done the files that it has.
    pub fn dismiss_decoder(&mut self) {
        self.decode_queue = None;
    }

    /// `now` is the stream's time.
    pub fn prune(&mut self, now: Timestamp) {
        if let Some(kept_files) = &mut self.kept_files {
            kept_files.prune(now, self.open.as_ref().map_or(0, Recording::saved_bytes), Now::read());
        }
    }

    fn start(&mut self, first: &Run, slot: Option<Slot>, track: &RecordedStream) -> io::Result<()> {
        let path = self.settings.path.tuned_to(first.frequency).at(slot.map_or(first.utc, Slot::start));
        self.kept_files.iter_mut().for_each(|kept_files| kept_files.retune(first.frequency));
        // What `keep` frees may be the room that is needed.
        self.prune(first.utc);
        check_space(&path, self.settings.min_free_bytes)?;
        let is_ours = self.if_exists != IfExists::Renumber && !self.used.insert(path.clone());
        let if_exists = if is_ours { IfExists::Renumber } else { self.if_exists };
        let open = self.open.insert(Recording::create(&path, self.settings.contents, if_exists, slot, first, track)?);
        self.kept_files.as_mut().map_or(Ok(()), |kept_files| kept_files.opened(&open.files))
    }
}
