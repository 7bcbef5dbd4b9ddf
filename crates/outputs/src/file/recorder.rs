//! Cuts one stream's frames into recordings, and accounts for what is missing from them. All of this may block.

use std::borrow::Cow;
use std::io;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use ozyd_ring::OUTAGE_AFTER;

use super::conditions::{ConditionSources, Conditions};
use super::recording::Recording;
use super::run::{Position, RecordedStream, Run};
use super::scaler::Scaler;
use super::slots::Slot;
use super::store::{Ending, Store};
use super::trigger::{Gate, TriggerAction};
use super::{Contents, Policy, Settings, csv};
use crate::counts::Counters;
use ozyd_diagnostics::Tally;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags, Frame};

/// More than steering can hold time back between two frames, and less than a step.
const STEERING: SignedDuration = SignedDuration::from_millis(100);
/// No filter holds a stream's first sample back for longer.
const LONGEST_DELAY: Duration = Duration::from_secs(120);

pub struct Recorder {
    pub track: RecordedStream,
    pub live: bool,
    pub counters: Counters,
    pub sources: ConditionSources,
    pub(super) contents: Contents,
    every: Option<Duration>,
    scaler: Option<Scaler>,
    gate: Option<Gate>,
    pub(super) store: Store,
    /// Those of the frames that are being written.
    conditions: Conditions,
    /// The sample that is due.
    pub(super) due: Option<Position>,
    /// When frames last came, or else when it began.
    heard_at: Instant,
    /// The slot after one that was just filled. Steered time may seem to fall a hair short of it.
    pub(super) next_slot: Option<Slot>,
    /// The next file will not follow on from the one before.
    pub(super) is_interrupted: bool,
    /// Samples before this index are on the disk, or have been counted as lost.
    pub(super) settled: u64,
    pub(super) missed: Tally,
}

impl Recorder {
    pub fn new(
        track: RecordedStream,
        settings: &Settings,
        scaler: Option<Scaler>,
        policy: Policy,
        store: Store,
        counters: Counters,
    ) -> Self {
        let (&Settings { contents, every, trigger, .. }, missed) = (settings, Tally::default());
        let gate = trigger.map(|trigger| Gate::new(trigger, track.samples_per_second));
        Self {
            track,
            live: policy.when_full.is_live(),
            counters,
            sources: ConditionSources { has_host_time: policy.has_host_time, ..Default::default() },
            contents,
            every,
            scaler,
            gate,
            store,
            conditions: Conditions::default(),
            due: None,
            heard_at: Instant::now(),
            next_slot: None,
            is_interrupted: true,
            settled: 0,
            missed,
        }
    }

    /// That of the frames in which the stream must reach it.
    pub fn queued_format(&self) -> Format {
        if self.scaler.is_some() { Format::Cf32 } else { self.contents.format() }
    }

    /// After an error the recording is closed as it stands. The next frames take it up again, or start another.
    pub fn write(&mut self, frames: &[u8]) -> io::Result<()> {
        if let Some(scaler) = self.scaler.as_mut().filter(|scaler| scaler.is_new()) {
            // The write meets the same failure, and reports it.
            scaler.inherit(self.store.load().ok().and_then(|()| self.store.left_full_scale()));
        }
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
        self.store.open()?.slot?.next().start().duration_since(self.due?.utc).try_into().ok()
    }

    /// The time before which every slot's file is closed, if that is known.
    pub fn closed_before(&self) -> Option<Timestamp> {
        match self.store.open() {
            Some(open) => open.slot.map(Slot::start),
            None => self.due.map(|due| due.utc).max(self.time_in_outage()).max(self.next_slot.map(Slot::start)),
        }
    }

    /// No frames have come for a while. Slots end on time all the same.
    pub fn idle(&mut self) -> io::Result<()> {
        let saved = self.save().and_then(|()| self.finish_in_outage());
        saved.as_ref().err().inspect(|error| self.store.abandon(error, &self.track));
        self.prune();
        saved
    }

    fn finish_in_outage(&mut self) -> io::Result<()> {
        let Some(now) = self.time_in_outage() else { return Ok(()) };
        self.store.load()?;
        self.store.finish_left(now, &self.track);
        let is_over = self.store.open().and_then(|open| open.slot).is_some_and(|slot| slot.next().start() <= now);
        if is_over { self.finish() } else { Ok(()) }
    }

    /// A time that a live stream with slots has surely passed, once its frames have stayed away for too long to be late.
    fn time_in_outage(&self) -> Option<Timestamp> {
        let patience = OUTAGE_AFTER + self.track.time_of(self.track.unit_samples).unsigned_abs();
        let overdue = self.heard_at.elapsed().checked_sub(patience).filter(|_| self.live && self.every.is_some())?;
        let by_host = || Timestamp::now().checked_sub(self.heard_at.elapsed().min(LONGEST_DELAY));
        self.due.map_or_else(by_host, |due| due.utc.checked_add(overdue)).ok()
    }

    fn scaled<'a>(&mut self, frames: &'a [u8]) -> Cow<'a, [u8]> {
        self.heard_at = Instant::now();
        self.scaler.as_mut().map_or(frames.into(), |scaler| scaler.pass(frames, false).into())
    }

    fn write_scaled(&mut self, frames: &[u8]) -> io::Result<()> {
        self.write_all(frames).inspect_err(|error| {
            self.store.abandon(error, &self.track);
            self.count_lost(frames);
        })
    }

    fn count_lost(&mut self, frames: &[u8]) {
        let (mut row, mut lost) = (Vec::new(), 0);
        for (frame, _) in frame::split(frames) {
            let run = self.run(&frame, &mut row);
            let start = if run.flags.contains(Flags::MISSED) { self.settled } else { self.settled.max(run.index) };
            lost += (run.index + run.samples).saturating_sub(start);
            self.settled = self.settled.max(run.index + run.samples);
            self.due = Some(run.start().after(run.samples, &self.track));
        }
        (self.next_slot, self.is_interrupted) = (None, true);
        self.counters.lock().lost_samples += lost;
    }

    /// The stream has ended. The decoder's queue ends with it.
    pub fn end(&mut self) -> io::Result<()> {
        let held = self.scaler.as_mut().map(|scaler| scaler.pass(&[], true));
        let written = held.map_or(Ok(()), |frames| self.write_scaled(&frames));
        let is_filled =
            |open: &Recording| open.slot.is_some_and(|it| !it.is_long() && it.is_filled_by(open.samples, &self.track));
        let goes_on = self.store.has_successor() && !self.store.open().is_some_and(is_filled);
        let closed = written.and_then(|()| self.close(if goes_on { Ending::Left } else { Ending::Finished }));
        self.store.end();
        closed
    }

    pub fn prune(&mut self) {
        if let Some(due) = self.due {
            self.store.prune(due.utc);
        }
    }

    fn write_all(&mut self, frames: &[u8]) -> io::Result<()> {
        let Some((first, _)) = frame::split(frames).next() else { return Ok(()) };
        self.conditions = self.sources.now(first.header.utc);
        self.store.check(first.header.utc, frames.len() as u64, &self.track)?;
        match &mut self.gate {
            Some(gate) => gate.pass(frames).iter().try_for_each(|action| self.follow(action))?,
            None => self.record_frames(frames)?,
        }
        self.save()?;
        // Between bursts, time goes on for `keep`.
        if self.gate.as_ref().is_some_and(|gate| !gate.is_open()) {
            self.due = frame::split(frames).last().map(|(frame, _)| Run::of(&frame, 0).start());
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
            let run = Run { conditions: self.conditions, ..self.run(&frame, &mut row) };
            self.bridge(run).and_then(|run| self.record(run))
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

    pub(super) fn record(&mut self, mut run: Run) -> io::Result<()> {
        while run.samples > 0 {
            let slot = self.slot_of(&run);
            let is_over = |open: &Recording| open.slot != slot || open.frequency != run.frequency || open.is_full();
            if self.store.open().is_some_and(is_over) || self.store.cut_for_scale(&run) {
                self.finish()?;
            }
            let left = slot.map_or(u64::MAX, |slot| slot.samples_left(run.utc, &self.track));
            let (gain, until) = self.sources.gains.at(run.index);
            let steady = (until - run.index).min(run.samples).next_multiple_of(self.track.unit_samples);
            run.conditions.gain = gain;
            let (part, rest) = self.track.split(run, left.min(steady));
            self.store.add(&part, slot, &self.track)?;
            self.due = Some(rest.start());
            if left == part.samples {
                self.finish()?;
                self.next_slot = slot.map(Slot::next);
            } else if self.store.open().is_some_and(Recording::is_due) {
                self.save()?;
            }
            run = rest;
        }
        Ok(())
    }

    pub(super) fn slot_of(&self, run: &Run) -> Option<Slot> {
        let imminent = self.next_slot.filter(|next| next.start().duration_since(run.utc) < STEERING);
        self.every.map(|every| Slot::at(run.utc, every, &self.track)).max(imminent)
    }

    fn save(&mut self) -> io::Result<()> {
        if self.store.open().is_some() {
            self.store.save(false, &self.track)?;
            self.settled = self.due.map_or(0, |due| due.index);
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> io::Result<()> {
        self.close(Ending::Finished)
    }

    fn close(&mut self, ending: Ending) -> io::Result<()> {
        let saved = self.save().and_then(|()| self.store.save_whole(ending, &self.track));
        saved.inspect_err(|error| self.store.abandon(error, &self.track))?;
        self.store.close(ending, &self.track)
    }
}
