//! What a recorder does about samples that are missing before a run: it fills their place, or ends the file.

use std::io;
use std::time::Instant;

use jiff::SignedDuration;
use ozyd_ring::OUTAGE_AFTER;
use tracing::warn;

use super::Contents;
use super::recorder::Recorder;
use super::run::{Position, Run};
use super::slots::Slot;
use ozyd_protocols::frame::Flags;

impl Recorder {
    /// Returns `run` as it is then to be recorded.
    pub(super) fn bridge<'a>(&mut self, mut run: Run<'a>) -> io::Result<Run<'a>> {
        match self.due {
            Some(due) => self.follow_on(due, &run)?,
            None => {
                let recorded = self.store.recorded_up_to(&run, &self.track).map_or(0, |end| end - run.index);
                let unit = self.track.unit_samples;
                run = self.track.split(run, (recorded / unit * unit).min(run.samples)).1;
                self.settled = run.index;
            }
        }
        let is_beginning = self.store.open().is_none() && run.samples > 0;
        let Some(slot) = self.slot_of(&run).filter(|_| is_beginning) else { return Ok(run) };
        let was_interrupted = std::mem::take(&mut self.is_interrupted);
        if let Some(resumed) = self.store.take_up(&run, slot, &self.track)? {
            self.fill(resumed.end, resumed.missing, self.store.full_scale(), &run)?;
            run.flags.set(Flags::PHASE_BREAK, run.flags.contains(Flags::PHASE_BREAK) || !resumed.is_same_timeline);
        } else if was_interrupted && slot.is_long() && self.store.has_recorded_before(slot) {
            let (start, missing) = slot.before(run.start(), &self.track);
            self.fill(start, missing, run.full_scale, &run)?;
        }
        Ok(run)
    }

    /// A short stretch becomes a gap, and so does any within a slot. Others end the recording.
    fn follow_on(&mut self, due: Position, run: &Run) -> io::Result<()> {
        let slot = self.slot_of(run);
        let is_step_ahead =
            run.flags.contains(Flags::TIME_STEP) && run.utc > due.utc && slot.is_some_and(Slot::is_long);
        let (missing, missed) = (run.index.wrapping_sub(due.index), run.flags.contains(Flags::MISSED));
        if missing == 0 && !is_step_ahead {
            return Ok(());
        } else if missed {
            self.count_missed(missing);
        }
        // Rows state their own time, so their file goes on. Only a picture cannot go back.
        if self.track.silence.is_empty() && (self.contents != Contents::Png || run.index >= due.index) {
            return Ok(());
        }
        let is_short = self.track.seconds(missing) <= OUTAGE_AFTER.as_secs_f64()
            && missing.is_multiple_of(self.track.unit_samples);
        // A chain's gaps come as zeros, so there a jump that the disk did not cause is an outage.
        let is_gap = is_short && !is_step_ahead && (missed || self.contents == Contents::Frames);
        let has_returned = |slot: &Slot| {
            run.samples > 0
                && self.store.open().is_some_and(|it| (it.slot, it.frequency) == (Some(*slot), run.frequency))
        };
        let in_slot = slot
            .filter(|_| !self.track.silence.is_empty())
            .filter(has_returned)
            .and_then(|slot| slot.missing_between(due, run.start(), !is_step_ahead, SignedDuration::ZERO, &self.track));
        match Some(missing).filter(|_| is_gap).or(in_slot) {
            Some(missing) => self.fill(due, missing, self.store.full_scale(), run),
            None => {
                self.finish()?;
                (self.next_slot, self.settled, self.is_interrupted) = (None, run.index, true);
                Ok(())
            }
        }
    }

    /// Records so many marked zeros, up to `next`.
    fn fill(&mut self, from: Position, samples: u64, full_scale: f64, next: &Run) -> io::Result<()> {
        let samples = if self.track.silence.is_empty() { 0 } else { samples };
        let Position { index, utc } = from;
        let filled = self.record(Run { index, utc, flags: Flags::GAP, full_scale, samples, bytes: &[], ..*next });
        // They may carry on the indices of an earlier start.
        self.settled = self.settled.min(next.index);
        filled
    }

    fn count_missed(&mut self, samples: u64) {
        self.counters.lock().lost_samples += samples;
        if let Some(sum) = self.missed.add(samples, Instant::now()) {
            let (owner, seconds) = (&self.track.owner, self.track.seconds(sum));
            warn!("{owner}: the disk is too slow, so {sum} samples ({seconds:.1} s) were not recorded");
        }
    }
}
