//! Cuts one stream's frames into recordings, and accounts for what is missing from them. All of this may block.

use std::io;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use ozyd_ring::OUTAGE_AFTER;
use tracing::warn;

use super::recording::Recording;
use super::run::{Run, Track};
use super::slots::Slot;
use super::store::Store;
use super::trigger::{Cue, Gate};
use super::{Contents, Settings, csv};
use crate::Tally;
use crate::counts::Counters;
use crate::frame::{self, Flags, Frame};

/// The most that is gathered for one write.
const WRITE_BYTES: usize = 1 << 20;
/// More than steering can hold time back between two frames, and less than a step.
const STEERING: SignedDuration = SignedDuration::from_millis(100);

pub struct Recorder {
    pub track: Track,
    pub live: bool,
    pub counters: Counters,
    contents: Contents,
    every: Option<Duration>,
    gate: Option<Gate>,
    store: Store,
    /// The index and the time of the sample that is due.
    due: Option<(u64, Timestamp)>,
    /// The slot after one that was just filled. Steered time may seem to fall a hair short of it.
    next_slot: Option<Slot>,
    /// Samples before this index are on the disk, or have been counted as lost.
    settled: u64,
    missed: Tally,
}

impl Recorder {
    pub fn new(track: Track, settings: &Settings, live: bool, store: Store, counters: Counters) -> Self {
        let (&Settings { contents, every, trigger, .. }, missed) = (settings, Tally::default());
        let gate = trigger.map(|trigger| Gate::new(trigger, track.samples_per_second));
        Self { track, live, counters, contents, every, gate, store, due: None, next_slot: None, settled: 0, missed }
    }

    /// After an error the recording is closed as it stands, and the next frames start another.
    pub fn write(&mut self, frames: &[u8]) -> io::Result<()> {
        let written = self.write_all(frames);
        if written.is_err() {
            self.store.abandon(&self.track);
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
        self.store.dismiss_decoder();
        finished
    }

    pub fn prune(&mut self) {
        if let Some((_, now)) = self.due {
            self.store.prune(now);
        }
    }

    fn write_all(&mut self, frames: &[u8]) -> io::Result<()> {
        self.store.check()?;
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
        if self.contents != Contents::Csv {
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
        if is_short && !silence.is_empty() && (missed || self.contents == Contents::Frames) {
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
                    full_scale: self.store.full_scale(),
                    samples,
                    bytes,
                    ..*run
                })?;
            }
        } else if self.contents != Contents::Csv {
            self.finish()?;
            (self.next_slot, self.settled) = (None, run.index);
        }
        Ok(())
    }

    fn record(&mut self, mut run: Run) -> io::Result<()> {
        while run.samples > 0 {
            let slot = self.slot_of(&run);
            let is_over = |open: &Recording| open.slot != slot || open.frequency != run.frequency || open.is_full();
            if self.store.open().is_some_and(is_over) {
                self.finish()?;
            }
            let left = slot.map_or(u64::MAX, |slot| slot.samples_left(run.utc, &self.track));
            let (part, rest) = self.track.split(run, left.min(run.samples));
            self.store.add(&part, slot, &self.track)?;
            self.due = Some((rest.index, rest.utc));
            if left == part.samples {
                self.finish()?;
                self.next_slot = slot.map(Slot::next);
            } else if self.store.open().is_some_and(|open| open.unsaved_bytes() >= WRITE_BYTES) {
                self.save()?;
            }
            run = rest;
        }
        Ok(())
    }

    fn slot_of(&self, run: &Run) -> Option<Slot> {
        let imminent = self.next_slot.filter(|next| next.start().duration_since(run.utc) < STEERING);
        self.every.map(|every| Slot::at(run.utc, every, &self.track)).max(imminent)
    }

    fn save(&mut self) -> io::Result<()> {
        if self.store.open().is_some() {
            self.store.save(&self.track)?;
            self.settled = self.due.map_or(0, |(index, _)| index);
        }
        self.store.make_room()
    }

    fn finish(&mut self) -> io::Result<()> {
        let saved = self.save();
        self.store.close(saved.is_ok(), &self.track).and(saved)
    }
}
