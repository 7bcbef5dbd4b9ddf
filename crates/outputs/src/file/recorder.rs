//! Cuts one stream's frames into recordings, and accounts for what is missing from them. All of this may block.

use std::borrow::Cow;
use std::io;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use ozyd_ring::OUTAGE_AFTER;
use tracing::warn;

use super::recording::Recording;
use super::run::{RecordedStream, Run};
use super::scaler::Scaler;
use super::slots::Slot;
use super::store::Store;
use super::trigger::{Gate, TriggerAction};
use super::{Contents, Settings, csv};
use crate::counts::Counters;
use ozyd_diagnostics::Tally;
use ozyd_protocols::frame::{self, Flags, Frame};

/// The most that is gathered for one write.
const WRITE_BYTES: usize = 1 << 20;
/// More than steering can hold time back between two frames, and less than a step.
const STEERING: SignedDuration = SignedDuration::from_millis(100);

pub struct Recorder {
    pub track: RecordedStream,
    pub live: bool,
    pub counters: Counters,
    contents: Contents,
    every: Option<Duration>,
    scaler: Option<Scaler>,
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
    pub fn new(
        track: RecordedStream,
        settings: &Settings,
        scaler: Option<Scaler>,
        live: bool,
        store: Store,
        counters: Counters,
    ) -> Self {
        let (&Settings { contents, every, trigger, .. }, missed) = (settings, Tally::default());
        let gate = trigger.map(|trigger| Gate::new(trigger, track.samples_per_second));
        Self {
            track,
            live,
            counters,
            contents,
            every,
            scaler,
            gate,
            store,
            due: None,
            next_slot: None,
            settled: 0,
            missed,
        }
    }

    /// After an error the recording is closed as it stands, and the next frames start another.
    pub fn write(&mut self, frames: &[u8]) -> io::Result<()> {
        let frames = self.scaled(frames);
        self.write_scaled(&frames)
    }

    /// Counts frames that are not even tried.
    pub fn skip(&mut self, frames: &[u8]) {
        let frames = self.scaled(frames);
        self.count_lost(&frames);
    }

    /// How much of the stream is still to come before the open slot is full.
    pub fn left_of_slot(&self) -> Option<Duration> {
        self.store.open()?.slot?.next().start().duration_since(self.due?.1).try_into().ok()
    }

    /// No frames have come for a while.
    pub fn idle(&mut self) -> io::Result<()> {
        let saved = self.save().inspect_err(|_| self.store.abandon(&self.track));
        self.prune();
        saved
    }

    fn scaled<'a>(&mut self, frames: &'a [u8]) -> Cow<'a, [u8]> {
        self.scaler.as_mut().map_or(frames.into(), |scaler| scaler.pass(frames, false).into())
    }

    fn write_scaled(&mut self, frames: &[u8]) -> io::Result<()> {
        let written = self.write_all(frames);
        if written.is_err() {
            self.store.abandon(&self.track);
            self.count_lost(frames);
        }
        written
    }

    fn count_lost(&mut self, frames: &[u8]) {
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
        let held = self.scaler.as_mut().map(|scaler| scaler.pass(&[], true));
        let finished = held.map_or(Ok(()), |frames| self.write_scaled(&frames)).and_then(|()| self.finish());
        self.store.dismiss_decoder();
        finished
    }

    pub fn prune(&mut self) {
        if let Some((_, now)) = self.due {
            self.store.prune(now);
        }
    }

    fn write_all(&mut self, frames: &[u8]) -> io::Result<()> {
        let Some((first, _)) = frame::split(frames).next() else { return Ok(()) };
        self.store.check(first.header.utc, frames.len() as u64)?;
        match &mut self.gate {
            Some(gate) => gate.pass(frames).iter().try_for_each(|action| self.follow(action))?,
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

    fn follow(&mut self, action: &TriggerAction) -> io::Result<()> {
        match action {
            TriggerAction::Begin => self.due = None,
            TriggerAction::Frame(frame) => self.record_frames(frame)?,
            TriggerAction::End => self.finish()?,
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

    /// `row` is room for a spectrum's row: as text, or for a picture its whole frame.
    fn run<'a>(&self, frame: &Frame<'a>, row: &'a mut Vec<u8>) -> Run<'a> {
        row.clear();
        match self.contents {
            Contents::Csv => csv::write(frame, row).expect("a vector takes everything"),
            Contents::Png => frame.encode(row),
            _ => {
                return Run::of(
                    frame,
                    (frame.payload.len() / self.track.silence.len()) as u64 * self.track.unit_samples,
                );
            }
        }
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
        } else if !silence.is_empty() || self.contents == Contents::Png && run.index < index {
            // Rows state their own time, so their file goes on. Only a picture cannot go back.
            self.finish()?;
            (self.next_slot, self.settled) = (None, run.index);
        }
        Ok(())
    }

    fn record(&mut self, mut run: Run) -> io::Result<()> {
        while run.samples > 0 {
            let slot = self.slot_of(&run);
            let is_over = |open: &Recording| open.slot != slot || open.frequency != run.frequency || open.is_full();
            if self.store.open().is_some_and(is_over) || self.store.cut_for_scale(&run) {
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
            self.store.save(false, &self.track)?;
            self.settled = self.due.map_or(0, |(index, _)| index);
        }
        self.store.make_room()
    }

    fn finish(&mut self) -> io::Result<()> {
        let saved = self.save().and_then(|()| self.store.save(true, &self.track));
        self.store.close(saved.is_ok(), &self.track).and(saved)
    }
}
