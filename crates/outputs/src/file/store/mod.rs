//! One output's recordings on the disk: makes each where there is room, and passes it on to `keep` and the decoder.

mod resume;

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
use super::unfinished::{UnfinishedSlot, UnfinishedSlots};
use super::{Contents, Policy, Settings};
use crate::Supervisor;
use crate::counts::Counters;
use crate::decoder::then::{DecodeOutcome, DecodeQueue, FinishedFile};
use crate::disk::{check_space, free_bytes};
use ozyd_diagnostics::RECURRING;

/// Why a recording is closed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// Its slot is not over, and this output or a later one may go on with it.
    Left,
    /// The disk has no room. A long slot is left, and any other has failed.
    NoRoom,
    /// As [`Self::NoRoom`], for a fault that may pass.
    Interrupted,
    /// The file takes no more.
    Failed,
}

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
    /// See [`super::unfinished::SlotState::format`].
    format: String,
    /// Only a live output with slots has them, and only once it has looked at its disk.
    unfinished: Option<UnfinishedSlots>,
    /// That of the open recording.
    own: Option<UnfinishedSlot>,
    left: Vec<UnfinishedSlot>,
    /// Nothing has been saved since a recording was [`Ending::Interrupted`].
    is_on_trial: bool,
    /// Of the latest recording, which may be from an earlier life.
    last_start: Option<Timestamp>,
}

impl Store {
    pub fn new(
        settings: Settings,
        format: String,
        policy: Policy,
        decode_queue: Option<DecodeQueue>,
        counters: Counters,
    ) -> Self {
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
            format,
            unfinished: None,
            own: None,
            left: Vec::new(),
            is_on_trial: false,
            last_start: None,
        }
    }

    pub fn open(&self) -> Option<&Recording> {
        self.open.as_ref()
    }

    /// That of the latest run.
    pub fn full_scale(&self) -> f64 {
        self.full_scale
    }

    /// Whether an earlier slot was recorded, so that what this one lacks at its start is a gap.
    pub fn has_recorded_before(&self, slot: Slot) -> bool {
        self.last_start.is_some_and(|start| start < slot.start())
    }

    /// Reads what the output's earlier lives have left on the disk, unless that has been done.
    pub fn load(&mut self) -> io::Result<()> {
        if let Some(keep) = self.settings.keep.filter(|_| self.kept_files.is_none()) {
            let counters = self.counters.clone();
            self.kept_files =
                Some(KeptFiles::load(&self.settings, keep, self.live, &self.supervisor, counters, Now::read())?);
        }
        if self.live && self.settings.every.is_some() && self.unfinished.is_none() {
            self.left = self.unfinished.insert(UnfinishedSlots::of(&self.settings)).take_left();
            self.last_start = self.left.last().map(|left| left.state.start.utc);
        }
        Ok(())
    }

    /// Before about `incoming` bytes from the time `utc` are written: fails unless the `keep` list has been read, the open
    /// file is still there and the disk has room.
    pub fn check(&mut self, utc: Timestamp, incoming: u64, track: &RecordedStream) -> io::Result<()> {
        self.load()?;
        // Even if the disk is full, since `then` may be what makes room.
        self.finish_left(utc, track);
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
        let (before, kept_files) = (open.saved_bytes(), &mut self.kept_files);
        let mut note = |replaced: bool, open: &Recording| {
            kept_files.as_mut().filter(|_| replaced).map_or(Ok(()), |kept_files| kept_files.opened(&open.files))
        };
        note(open.make_room()?, open)?;
        note(open.save(is_whole, track)?, open)?;
        if before == 0 && std::mem::take(&mut self.announce) {
            info!(target: RECURRING, "{}: writing {}", track.owner, open.path.display());
        }
        self.is_on_trial &= open.saved_bytes() == before;
        let mut counts = self.counters.lock();
        counts.bytes += open.saved_bytes().saturating_sub(before);
        counts.files += u64::from(before == 0);
        Ok(())
    }

    /// Saves all of the open recording, as it is to stay.
    pub fn save_whole(&mut self, ending: Ending, track: &RecordedStream) -> io::Result<()> {
        self.open.iter_mut().filter(|_| ending == Ending::Finished).for_each(|open| open.set_resumable(false));
        self.save(true, track)
    }

    pub fn close(&mut self, ending: Ending, track: &RecordedStream) -> io::Result<()> {
        let Some(done) = self.open.take() else { return Ok(()) };
        let (is_long, mut awaited) = (done.slot.is_some_and(Slot::is_long), None);
        let may_pass = matches!(ending, Ending::NoRoom | Ending::Interrupted);
        let is_left = self.own.is_some() && (ending == Ending::Left || may_pass && is_long);
        if done.saved_bytes() == 0 {
            self.own.take().into_iter().for_each(UnfinishedSlot::forget);
            return done.files.iter().filter(|file| file.is_file()).try_for_each(fs::remove_file);
        } else if is_left {
            // A failed write may not have been taken back, so the file must tell where it ends, as after a crash.
            self.is_on_trial = ending == Ending::Interrupted;
            let left = if self.is_on_trial { self.own.take() } else { self.note_closed(&done, false) };
            self.left.extend(left);
            self.counters.lock().partial_slots += u64::from(!is_long && self.decode_queue.is_some());
        } else {
            debug!("{}: finished {}", track.owner, done.path.display());
            awaited = self.decode(&done, ending != Ending::Failed && !may_pass, track)?;
            self.own.take().into_iter().for_each(UnfinishedSlot::forget);
        }
        self.last_start = Some(done.start);
        let end = done.start + track.time_of(done.samples);
        self.kept_files
            .as_mut()
            .map_or(Ok(()), |kept_files| kept_files.finished(&done.files, end, awaited, Now::read()))
    }

    /// Any file of a long slot is decoded. Another must be `intact`, and fill its slot or have been cut for its scale.
    fn decode(&mut self, done: &Recording, intact: bool, track: &RecordedStream) -> io::Result<Option<DecodeOutcome>> {
        let is_long = done.slot.is_some_and(Slot::is_long) && done.files[0].exists();
        let unfinished = (is_long && self.decode_queue.is_some()).then(|| self.note_closed(done, true)).flatten();
        let Some(decode_queue) = &mut self.decode_queue else { return Ok(None) };
        let is_whole = |slot: Slot| slot.is_filled_by(done.samples, track) || self.cut_slot == Some(slot);
        if is_long || intact && done.slot.is_none_or(is_whole) {
            let (path, utc) = (std::path::absolute(&done.path)?, done.slot.map_or(done.start, Slot::start));
            return Ok(Some(decode_queue.submit(FinishedFile { path, utc, frequency: done.frequency, unfinished })));
        }
        self.counters.lock().partial_slots += 1;
        info!(target: RECURRING, "{}: {} is only part of a slot, and is not decoded", track.owner, done.path.display());
        Ok(None)
    }

    /// After an error: closes the recording as it stands.
    pub fn abandon(&mut self, error: &io::Error, track: &RecordedStream) {
        // Unless the disk is truly full, a picture can still get the rows that it was waiting to draw.
        if self.settings.contents == Contents::Png {
            self.save(true, track).ok();
        }
        self.announce = true;
        let ending = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Ending::NoRoom,
            io::ErrorKind::FileTooLarge => Ending::Failed,
            _ if self.is_on_trial => Ending::Failed,
            _ => Ending::Interrupted,
        };
        self.close(ending, track).ok();
    }

    /// Whether an output with this path is configured, and so will go on with a slot that is left.
    pub fn has_successor(&self) -> bool {
        self.own.is_some() && self.supervisor.file_outputs().has(&self.settings.path)
    }

    /// The decoder ends once it has done the files that it has, and the slots that are left are free to be taken up.
    pub fn end(&mut self) {
        (self.decode_queue, self.left) = (None, Vec::new());
    }

    /// Once the decoder has ended too.
    pub fn tidy(&self) {
        self.unfinished.iter().for_each(UnfinishedSlots::tidy);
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
        self.kept_files.as_mut().map_or(Ok(()), |kept_files| kept_files.opened(&open.files))?;
        self.note_begun(first, track)
    }
}
