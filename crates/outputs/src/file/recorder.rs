//! Cuts one stream's frames into recordings, and sees each through to its decoder. All of this may block.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{fs, io};

use bytesize::ByteSize;
use jiff::{SignedDuration, Timestamp};
use ozyd_ring::OUTAGE_AFTER;
use tracing::{debug, info, warn};

use super::create::{IfExists, free_bytes, naming};
use super::keep::Ledger;
use super::recording::Recording;
use super::run::{Run, Track};
use super::slots::Slot;
use super::trigger::{Cue, Gate};
use super::{Contents, Settings, csv};
use crate::counts::Counters;
use crate::decoder::then::{Job, Jobs};
use crate::frame::{self, Flags, Frame};
use crate::{RECURRING, Tally};

/// The most that is gathered for one write.
const WRITE_BYTES: usize = 1 << 20;
/// More than steering can hold time back between two frames, and less than a step.
const STEERING: SignedDuration = SignedDuration::from_millis(100);

pub struct Recorder {
    pub track: Track,
    pub live: bool,
    pub counters: Counters,
    settings: Settings,
    if_exists: IfExists,
    /// The names that were used where existing files are refused or replaced: neither applies to our own.
    used: HashSet<PathBuf>,
    gate: Option<Gate>,
    open: Option<Recording>,
    ledger: Option<Ledger>,
    jobs: Option<Jobs>,
    /// The index and the time of the sample that is due.
    due: Option<(u64, Timestamp)>,
    /// The slot after one that was just filled. Steered time may seem to fall a hair short of it.
    next_slot: Option<Slot>,
    /// Samples before this index are on the disk, or have been counted as lost.
    settled: u64,
    full_scale: f64,
    /// The next file is the first, or the first after trouble.
    announce: bool,
    missed: Tally,
}

impl Recorder {
    pub fn new(
        track: Track,
        settings: Settings,
        if_exists: IfExists,
        live: bool,
        jobs: Option<Jobs>,
        counters: Counters,
    ) -> Self {
        let (used, open, ledger, due, next_slot, settled, missed) = Default::default();
        let (full_scale, announce) = (1.0, true);
        Self {
            gate: settings.trigger.map(|trigger| Gate::new(trigger, track.samples_per_second)),
            track,
            live,
            counters,
            settings,
            if_exists,
            used,
            open,
            ledger,
            jobs,
            due,
            next_slot,
            settled,
            full_scale,
            announce,
            missed,
        }
    }

    /// After an error the recording is closed as it stands, and the next frames start another.
    pub fn write(&mut self, frames: &[u8]) -> io::Result<()> {
        let written = self.write_all(frames);
        if written.is_err() {
            self.announce = true;
            self.close(false).ok();
            self.skip(frames);
        }
        written
    }

    /// Counts frames that are not even tried.
    pub fn skip(&mut self, frames: &[u8]) {
        let (mut row, mut lost) = (Vec::new(), 0);
        for (frame, _) in frame::split(frames) {
            let run = self.run(&frame, &mut row);
            let start = if run.flags.contains(Flags::MISSED) { self.settled } else { self.settled.max(run.index) };
            lost += (run.index + run.samples).saturating_sub(start);
            self.settled = self.settled.max(run.index + run.samples);
            self.due = Some((run.index + run.samples, run.utc + self.track.time_of(run.samples)));
        }
        self.next_slot = None;
        self.counters.lock().lost_samples += lost;
    }

    /// The stream has ended. The decoder's queue ends with it.
    pub fn end(&mut self) -> io::Result<()> {
        let finished = self.finish();
        self.jobs = None;
        finished
    }

    pub fn prune(&mut self) {
        if let Some((ledger, (_, now))) = self.ledger.as_mut().zip(self.due) {
            ledger.prune(now, self.open.as_ref().map_or(0, Recording::saved_bytes));
        }
    }

    fn write_all(&mut self, frames: &[u8]) -> io::Result<()> {
        if let Some(keep) = self.settings.keep.filter(|_| self.ledger.is_none()) {
            self.ledger = Some(Ledger::load(&self.settings.path, keep, self.counters.clone())?);
        }
        if let Some(open) = &self.open {
            self.check_space(&open.files[0])?;
        }
        match &mut self.gate {
            Some(gate) => gate.pass(frames).iter().try_for_each(|cue| self.follow(cue))?,
            None => self.record_frames(frames)?,
        }
        self.save()?;
        // Between bursts, time goes on for `keep`.
        if self.gate.as_ref().is_some_and(|gate| !gate.is_open()) {
            self.due = frame::split(frames).last().map(|(frame, _)| (frame.header.index, frame.header.utc));
        }
        self.prune();
        Ok(())
    }

    fn follow(&mut self, cue: &Cue) -> io::Result<()> {
        match cue {
            Cue::Begin => self.due = None,
            Cue::Frame(frame) => self.record_frames(frame)?,
            Cue::End => self.finish()?,
        }
        Ok(())
    }

    fn record_frames(&mut self, frames: &[u8]) -> io::Result<()> {
        let mut row = Vec::new();
        frame::split(frames).try_for_each(|(frame, _)| {
            let run = self.run(&frame, &mut row);
            self.bridge(&run).and_then(|()| self.record(run))
        })
    }

    /// `row` is room for a spectrum's text.
    fn run<'a>(&self, frame: &Frame<'a>, row: &'a mut Vec<u8>) -> Run<'a> {
        if self.settings.contents != Contents::Csv {
            return Run::of(frame, (frame.payload.len() / self.track.silence.len()) as u64 * self.track.unit_samples);
        }
        row.clear();
        csv::write(frame, row).expect("a vector takes everything");
        Run { frequency: frame.header.frequency + frame.header.rate / 2, bytes: row, ..Run::of(frame, 1) }
    }

    /// Deals with what is missing before `run`: a short stretch becomes a gap, and a long one ends the recording.
    fn bridge(&mut self, run: &Run) -> io::Result<()> {
        let Some((index, utc)) = self.due.filter(|&(index, _)| index != run.index) else {
            self.settled = if self.due.is_none() { run.index } else { self.settled };
            return Ok(());
        };
        let (missing, missed) = (run.index.wrapping_sub(index), run.flags.contains(Flags::MISSED));
        if missed {
            self.counters.lock().lost_samples += missing;
            if let Some(sum) = self.missed.add(missing, Instant::now()) {
                let (owner, seconds) = (&self.track.owner, self.track.seconds(sum));
                warn!("{owner}: the disk is too slow, so {sum} samples ({seconds:.1} s) were not recorded");
            }
        }
        let (unit, silence) = (self.track.unit_samples, &self.track.silence);
        let is_short = self.track.seconds(missing) <= OUTAGE_AFTER.as_secs_f64() && missing.is_multiple_of(unit);
        // A chain's gaps come as zeros, so there a jump that the disk did not cause is an outage.
        if is_short && !silence.is_empty() && (missed || self.settings.contents == Contents::Frames) {
            let (most_units, unit_bytes) = (WRITE_BYTES / silence.len(), silence.len());
            let silence = silence.repeat(most_units.min((missing / unit) as usize));
            for start in (0..missing).step_by(most_units * unit as usize) {
                let samples = (missing - start).min(most_units as u64 * unit);
                let (index, utc) = (index + start, utc + self.track.time_of(start));
                let bytes = &silence[..(samples / unit) as usize * unit_bytes];
                self.record(Run {
                    index,
                    utc,
                    flags: Flags::GAP,
                    full_scale: self.full_scale,
                    samples,
                    bytes,
                    ..*run
                })?;
            }
        } else if self.settings.contents != Contents::Csv {
            self.finish()?;
            (self.next_slot, self.settled) = (None, run.index);
        }
        Ok(())
    }

    fn record(&mut self, mut run: Run) -> io::Result<()> {
        while run.samples > 0 {
            let slot = self.slot_of(&run);
            let is_over = |open: &Recording| open.slot != slot || open.frequency != run.frequency || open.is_full();
            if self.open.as_ref().is_some_and(is_over) {
                self.finish()?;
            }
            let left = slot.map_or(u64::MAX, |slot| slot.samples_left(run.utc, &self.track));
            let (part, rest) = self.track.split(run, left.min(run.samples));
            self.add(&part, slot)?;
            self.due = Some((rest.index, rest.utc));
            if left == part.samples {
                self.finish()?;
                self.next_slot = slot.map(Slot::next);
            } else if self.open.as_ref().is_some_and(|open| open.unsaved_bytes() >= WRITE_BYTES) {
                self.save()?;
            }
            run = rest;
        }
        Ok(())
    }

    fn slot_of(&self, run: &Run) -> Option<Slot> {
        let imminent = self.next_slot.filter(|next| next.start().duration_since(run.utc) < STEERING);
        self.settings.every.map(|every| Slot::at(run.utc, every, &self.track)).max(imminent)
    }

    fn add(&mut self, run: &Run, slot: Option<Slot>) -> io::Result<()> {
        let is_new = self.open.is_none();
        if is_new {
            self.start(run, slot)?;
        }
        let open = self.open.as_mut().expect("it was just started");
        if !open.has_metadata() && (run.full_scale != self.full_scale || is_new && run.full_scale != 1.0) {
            let (owner, path, dbfs) = (&self.track.owner, open.path.display(), 20.0 * run.full_scale.log10());
            info!("{owner}: from {}, full scale in {path} is {dbfs:.2} dBFS", run.utc);
        }
        self.full_scale = run.full_scale;
        open.add(run, &self.track);
        Ok(())
    }

    fn start(&mut self, first: &Run, slot: Option<Slot>) -> io::Result<()> {
        let path = self.settings.path.tuned_to(first.frequency).at(slot.map_or(first.utc, Slot::start));
        // What `keep` frees may be the room that is needed.
        self.due = Some((first.index, first.utc));
        self.prune();
        self.check_space(&path)?;
        let is_ours = self.if_exists != IfExists::Renumber && !self.used.insert(path.clone());
        let if_exists = if is_ours { IfExists::Renumber } else { self.if_exists };
        let open = Recording::create(&path, self.settings.contents, if_exists, slot, first, &self.track)?;
        let open = self.open.insert(open);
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

    fn save(&mut self) -> io::Result<()> {
        let Some(open) = &mut self.open else { return Ok(()) };
        let before = open.saved_bytes();
        open.save()?;
        self.settled = self.due.map_or(0, |(index, _)| index);
        {
            let mut counts = self.counters.lock();
            counts.bytes += open.saved_bytes() - before;
            counts.files += u64::from(before == 0);
        }
        if before == 0 && std::mem::take(&mut self.announce) {
            info!(target: RECURRING, "{}: writing {}", self.track.owner, open.path.display());
        }
        let replaced = open.make_room()?;
        self.ledger.as_mut().filter(|_| replaced).map_or(Ok(()), |ledger| ledger.opened(&open.files))
    }

    fn finish(&mut self) -> io::Result<()> {
        let saved = self.save();
        self.close(saved.is_ok()).and(saved)
    }

    /// Only a recording that is `intact` and fills its slot is decoded.
    fn close(&mut self, intact: bool) -> io::Result<()> {
        let Some(done) = self.open.take() else { return Ok(()) };
        if done.saved_bytes() == 0 {
            return done.files.iter().filter(|file| file.is_file()).try_for_each(fs::remove_file);
        }
        let (path, end) = (Arc::from(std::path::absolute(&done.path)?), done.start + self.track.time_of(done.samples));
        let listed = self.ledger.as_mut().map_or(Ok(()), |ledger| ledger.finished(&done.files, end, &path));
        debug!("{}: finished {}", self.track.owner, done.path.display());
        let Some(jobs) = &mut self.jobs else { return listed };
        if intact && done.slot.is_none_or(|slot| slot.is_filled_by(done.samples, &self.track)) {
            jobs.submit(Job { path, utc: done.slot.map_or(done.start, Slot::start), frequency: done.frequency });
        } else {
            self.counters.lock().partial_slots += 1;
            info!(target: RECURRING, "{}: {} is only part of a slot, and is not decoded", self.track.owner, done.path.display());
        }
        listed
    }
}
