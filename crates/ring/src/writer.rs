//! The source's end of the ring.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use parking_lot::MutexGuard;

use crate::ring::{RingState, Segment};
use crate::timeline::Anchor;
use crate::{Conditions, Flags, Pace, Ring, Totals};

/// Marks and times outlive their samples by this long, because the slowest filter delivers that late.
const TIMELINE_SECONDS: f64 = 120.0;
/// Longer than a source takes to stop.
const RECENT_SECONDS: f64 = 60.0;

/// The ring was closed: the source should stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closed;

/// Appends to a ring. Dropping it ends the stream.
pub struct Writer {
    ring: Arc<Ring>,
}

impl Writer {
    pub(crate) fn new(ring: Arc<Ring>) -> Self {
        Self { ring }
    }

    pub fn ring(&self) -> &Arc<Ring> {
        &self.ring
    }

    /// The index of the next sample.
    pub fn index(&self) -> u64 {
        self.ring.totals().samples
    }

    pub fn is_closed(&self) -> bool {
        self.ring.is_closed()
    }

    /// Before the first write: joins a timeline that is under way. What came before is passed over, and not lost.
    pub fn start_at(&mut self, index: u64) {
        let mut state = self.ring.state.lock();
        assert_eq!(state.totals.samples, 0, "the stream has begun");
        if index > 0 {
            state.origin = index;
            self.advance(&mut state, index, Flags::GAP);
        }
    }

    /// Before the first write: goes on with the index, the UTC and the counts of a ring whose stream has ended.
    pub fn follow(&mut self, earlier: &Ring) {
        let (totals, rate) = (earlier.totals(), self.ring.rate());
        if totals.samples == 0 {
            return;
        }
        let here = |samples| earlier.rate().rescale(samples, rate);
        self.start_at(here(totals.samples));
        // A recording's time is not the host's, and what follows it has not been away for years.
        let (end, now) = (earlier.utc(self.index(), rate), Timestamp::now());
        let is_recent = now.duration_since(end).as_secs_f64().abs() < RECENT_SECONDS;
        self.set_time(if is_recent { end } else { now }, rate.as_f64());
        self.flag_next(if is_recent { Flags::empty() } else { Flags::TIME_STEP });
        let [samples, lost, outage, overrun, overloaded] =
            [totals.samples, totals.lost, totals.outage, totals.overrun, totals.overloaded].map(here);
        let is_losing = earlier.state.lock().is_losing;
        let mut state = self.ring.state.lock();
        state.totals = Totals { samples, lost, outage, gaps: totals.gaps, overrun, overloaded };
        state.is_losing = is_losing;
    }

    /// The next sample is at `utc`, and from there `samples_per_second` of them make a second.
    pub fn set_time(&mut self, utc: Timestamp, samples_per_second: f64) {
        let mut state = self.ring.state.lock();
        let index = state.totals.samples;
        state.timeline.anchor(Anchor { index, utc, samples_per_second });
    }

    /// Flags the next sample: a phase break or a time step.
    pub fn flag_next(&mut self, flags: Flags) {
        let mut state = self.ring.state.lock();
        let index = state.totals.samples;
        state.timeline.mark(index..index + 1, flags);
    }

    /// Flags the next `samples` as overloaded, but counts only the `at_rails` among them.
    pub fn flag_overload(&mut self, samples: u64, at_rails: u64) {
        let mut state = self.ring.state.lock();
        let index = state.totals.samples;
        state.timeline.mark(index..index + samples, Flags::OVERLOAD);
        state.totals.overloaded += at_rails;
    }

    /// Appends whole frames, with `flags` on all their samples.
    pub fn push(&mut self, mut frames: &[u8], flags: Flags) -> Result<(), Closed> {
        assert!(frames.len().is_multiple_of(self.ring.layout().frame_bytes), "a partial frame");
        while !frames.is_empty() {
            frames = &frames[self.push_run(frames, flags)?..];
        }
        self.tell_spinners();
        Ok(())
    }

    /// Appends `samples` of another timeline that has the same indices. Without `frames`, they are a gap.
    pub fn append(&mut self, samples: u64, frames: &[u8], conditions: &Conditions) -> Result<(), Closed> {
        let index = self.index();
        self.ring.state.lock().timeline.set_conditions(index, conditions);
        if frames.is_empty() { self.gap(samples) } else { self.push(frames, conditions.flags - Flags::AT_START) }
    }

    /// Moves the index on over `samples` that are missing.
    pub fn gap(&mut self, samples: u64) -> Result<(), Closed> {
        let mut state = self.ring.state.lock();
        if state.closed {
            return Err(Closed);
        }
        if samples > 0 {
            let index = state.totals.samples;
            let under_way = state.timeline.marks(index.saturating_sub(1)..index).find(|mark| mark.flag == Flags::GAP);
            let start = under_way.map(|gap| gap.samples.start.max(state.origin));
            let grace = self.ring.samples_before_outage();
            state.totals.outage += (index + samples - start.unwrap_or(index)).saturating_sub(grace).min(samples);
            state.totals.gaps += u64::from(!std::mem::replace(&mut state.is_losing, true));
            state.totals.lost += samples;
            self.advance(&mut state, samples, Flags::GAP);
        }
        drop(state);
        self.tell_spinners();
        Ok(())
    }

    /// Outside the lock, which is the first thing that they will want.
    fn tell_spinners(&self) {
        self.ring.progress.fetch_max(self.index(), Ordering::Relaxed);
    }

    /// Takes frames up to the ring's end, the margin's or a held frame, and returns how many bytes it took.
    #[allow(unsafe_code)]
    fn push_run(&mut self, bytes: &[u8], flags: Flags) -> Result<usize, Closed> {
        let (ring, layout) = (&self.ring, self.ring.layout());
        let offered = (bytes.len() / layout.frame_bytes) as u64;
        let reach = match ring.pace {
            Pace::Live => ring.capacity_frames,
            Pace::Lossless => ring.capacity_frames - ring.margin_frames(),
        };
        let mut state = ring.state.lock();
        let room = loop {
            let oldest_held = state.holds.iter().filter_map(|hold| hold.as_ref()?.frame).min();
            let room = oldest_held.map_or(u64::MAX, |held| (held + reach).saturating_sub(state.frames_written));
            if state.closed {
                return Err(Closed);
            } else if room > 0 {
                break room;
            } else if ring.pace == Pace::Live {
                // A reader has stalled in the middle of the very bytes that these would replace.
                let samples = offered * layout.rows as u64;
                state.totals.overrun += samples;
                state.is_losing = false;
                self.advance(&mut state, samples, Flags::GAP);
                return Ok(bytes.len());
            }
            ring.released.wait(&mut state);
        };
        let slot = state.frames_written % ring.capacity_frames;
        let frames = offered.min(room).min(ring.margin_frames()).min(ring.capacity_frames - slot);
        let (run, samples) = (&bytes[..frames as usize * layout.frame_bytes], frames * layout.rows as u64);
        let place = slot as usize * layout.frame_bytes..(slot + frames) as usize * layout.frame_bytes;
        let is_being_copied = state.copying.iter().any(|copied| copied.start < place.end && place.start < copied.end);
        // SAFETY: no reader holds these frames, and they lie in the margin, where none can begin a hold or a copy.
        // A copy that began earlier reads atomically.
        MutexGuard::unlocked(&mut state, || unsafe {
            if is_being_copied {
                ring.memory.atomic(place).iter().zip(run).for_each(|(to, &byte)| to.store(byte, Ordering::Relaxed));
            } else {
                ring.memory.write(place.start, run);
            }
        });
        if state.closed {
            return Err(Closed);
        }

        let (index, frame) = (state.totals.samples, state.frames_written);
        match state.segments.back_mut() {
            Some(last) if last.index + last.frames * layout.rows as u64 == index => last.frames += frames,
            _ => state.segments.push_back(Segment { index, frame, frames }),
        }
        state.frames_written += frames;
        state.is_losing = false;
        if flags.contains(Flags::OVERLOAD) {
            state.totals.overloaded += samples;
        }
        self.advance(&mut state, samples, flags);
        self.forget_overwritten(&mut state);
        Ok(run.len())
    }

    fn advance(&self, state: &mut RingState, samples: u64, flags: Flags) {
        let start = state.totals.samples;
        state.totals.samples += samples;
        state.timeline.mark(start..start + samples, flags);
        if state.holds.iter().flatten().any(|hold| hold.awaits <= state.totals.samples) {
            self.ring.written.notify_all();
        }
    }

    fn forget_overwritten(&self, state: &mut RingState) {
        let oldest = state.frames_written.saturating_sub(self.ring.capacity_frames);
        while state.segments[0].frame + state.segments[0].frames <= oldest {
            state.segments.pop_front();
        }
        let first = state.segments[0];
        let index = first.index + oldest.saturating_sub(first.frame) * self.ring.layout().rows as u64;
        state.timeline.forget_before(index.saturating_sub((TIMELINE_SECONDS * self.ring.rate().as_f64()) as u64));
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.ring.finish();
    }
}
