//! A cursor over the ring.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::ring::{Hold, RingState};
use crate::trail::Trail;
use crate::{Flags, Pace, Ring};

/// How far the stream has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Available {
    pub samples: u64,
    /// No more will come.
    pub finished: bool,
}

/// A stretch of samples that is all of one kind.
#[derive(Clone, Copy, Debug)]
pub enum Piece<'a> {
    /// `samples` rows of `frames`, after the first `skip`.
    Data {
        frames: &'a [u8],
        skip: usize,
        samples: usize,
    },
    Zeros {
        samples: usize,
    },
}

/// Reads a ring. What it has read stays unchanged until it is released, so a GPU can fetch it meanwhile.
pub struct Reader {
    ring: Arc<Ring>,
    slot: usize,
    /// The end of each unreleased piece, and the first frame that it uses.
    held: VecDeque<(u64, u64)>,
    /// The frame that holds the next sample to read.
    next_frame: u64,
    trail: Option<Trail>,
}

/// Where samples lie: in `bytes`, which start with `frame`, after `skip` rows.
pub(crate) struct FramePosition {
    pub frame: u64,
    pub skip: usize,
    pub bytes: Range<usize>,
}

impl Reader {
    pub fn new(ring: Arc<Ring>) -> Self {
        let mut state = ring.state.lock();
        let slot = state.holds.iter().position(Option::is_none).unwrap_or_else(|| {
            state.holds.push(None);
            state.holds.len() - 1
        });
        let next_frame = oldest_frame(&ring, &state);
        let frame = (ring.pace == Pace::Lossless).then_some(next_frame);
        state.holds[slot] = Some(Hold { frame, awaits: u64::MAX });
        drop(state);
        Self { ring, slot, held: VecDeque::with_capacity(16), next_frame, trail: None }
    }

    /// For a live ring's past. It is never in the writer's way, and what it is too late for is nobody else's loss.
    pub fn trailing(ring: Arc<Ring>) -> Self {
        let mut reader = Self::new(ring);
        reader.trail = Some(Trail::default());
        reader.release(0);
        reader
    }

    pub fn ring(&self) -> &Arc<Ring> {
        &self.ring
    }

    /// Waits until the stream has reached `index` or has ended, but no longer than `timeout`.
    pub fn wait_for(&mut self, index: u64, timeout: Duration) -> Available {
        let mut state = self.ring.state.lock();
        let pending = |state: &RingState| state.totals.samples < index && !state.finished;
        if pending(&state) && !timeout.is_zero() {
            let deadline = Instant::now() + timeout;
            self.hold(&mut state).awaits = index;
            while pending(&state) && !self.ring.written.wait_until(&mut state, deadline).timed_out() {}
            self.hold(&mut state).awaits = u64::MAX;
        }
        Available { samples: state.totals.samples, finished: state.finished }
    }

    /// [`Self::wait_for`] without sleeping, which saves the time that waking takes and costs a core.
    pub fn spin_for(&mut self, index: u64, timeout: Duration) -> Available {
        let deadline = Instant::now() + timeout;
        while self.ring.progress.load(Ordering::Relaxed) < index && Instant::now() < deadline {
            std::hint::spin_loop();
        }
        self.wait_for(index, Duration::ZERO)
    }

    /// If `index` lies in an outage, how far that outage reaches so far. A gap must also have lasted `settling`
    /// samples to count.
    pub fn outage_at(&self, index: u64, settling: u64) -> Option<u64> {
        let state = self.ring.state.lock();
        if index < state.origin {
            return Some(state.origin);
        }
        let gap = state.timeline.marks(index..index + 1).find(|mark| mark.flag == Flags::GAP)?.samples;
        (index >= gap.start.max(state.origin) + self.ring.samples_before_outage().max(settling)).then_some(gap.end)
    }

    /// The first piece of `samples`. Gaps and whatever lies past the end read as zeros. So do samples that the
    /// writer has lapped, and those are marked and counted.
    #[allow(unsafe_code)]
    pub fn read(&mut self, samples: Range<u64>) -> Piece<'_> {
        let ring = &*self.ring;
        if let Some(trail) = &mut self.trail {
            return trail.read(ring, samples);
        }
        let mut state = ring.state.lock();
        let (place, count) = locate(ring, &state, samples.clone());
        let Some(FramePosition { frame, skip, bytes }) = place else {
            return lapped(&mut state, samples.start..samples.start + count);
        };
        self.held.push_back((samples.start + count, frame));
        self.next_frame = frame + (skip as u64 + count) / ring.layout().rows as u64;
        let hold = state.holds[self.slot].as_mut().expect("a reader keeps its slot");
        hold.frame = self.held.iter().map(|&(_, frame)| frame).min();
        // SAFETY: the hold keeps the writer off these frames until `release`, which needs this borrow to have ended.
        Piece::Data { frames: unsafe { ring.memory.read(bytes) }, skip, samples: count as usize }
    }

    /// Lets the writer have the pieces that end at or before `index`.
    pub fn release(&mut self, index: u64) {
        self.held.retain(|&(end, _)| end > index);
        let unread = (self.ring.pace == Pace::Lossless && self.trail.is_none()).then_some(self.next_frame);
        self.hold(&mut self.ring.state.lock()).frame = self.held.iter().map(|&(_, frame)| frame).min().or(unread);
        self.ring.released.notify_all();
    }

    fn hold<'a>(&self, state: &'a mut RingState) -> &'a mut Hold {
        state.holds[self.slot].as_mut().expect("a reader keeps its slot")
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.ring.state.lock().holds[self.slot] = None;
        self.ring.released.notify_all();
    }
}

/// The first piece of `samples` and its length. It has no place if it is missing or lapped.
pub(crate) fn locate(ring: &Ring, state: &RingState, samples: Range<u64>) -> (Option<FramePosition>, u64) {
    let (rows, frame_bytes) = (ring.layout().rows as u64, ring.layout().frame_bytes);
    let at = state.segments.partition_point(|segment| segment.index + segment.frames * rows <= samples.start);
    let segment = state.segments.get(at).copied();
    let Some(segment) = segment.filter(|segment| segment.index <= samples.start) else {
        return (None, segment.map_or(samples.end, |segment| segment.index.min(samples.end)) - samples.start);
    };
    let (frame, skip) =
        ((samples.start - segment.index) / rows + segment.frame, (samples.start - segment.index) % rows);
    let count_to = |end_frame: u64| {
        samples.end.min(segment.index + (end_frame - segment.frame).min(segment.frames) * rows) - samples.start
    };
    let oldest = oldest_frame(ring, state);
    if frame < oldest {
        return (None, count_to(oldest));
    }
    let slot = frame % ring.capacity_frames;
    let count = count_to(frame + ring.capacity_frames - slot);
    let bytes = slot as usize * frame_bytes..(slot + (skip + count).div_ceil(rows)) as usize * frame_bytes;
    (Some(FramePosition { frame, skip: skip as usize, bytes }), count)
}

pub(crate) fn oldest_frame(ring: &Ring, state: &RingState) -> u64 {
    state.frames_written.saturating_sub(ring.capacity_frames - ring.margin_frames())
}

/// Zeros for `samples`. Those that the source did deliver are counted as overrun, and become a gap.
fn lapped(state: &mut RingState, samples: Range<u64>) -> Piece<'static> {
    let past = samples.start..samples.end.min(state.totals.samples);
    if !past.is_empty() {
        let gaps = state.timeline.marks(past.clone()).filter(|mark| mark.flag == Flags::GAP);
        let known: u64 = gaps.map(|gap| gap.samples.end.min(past.end) - gap.samples.start.max(past.start)).sum();
        state.totals.overrun += past.end - past.start - known;
        state.timeline.mark(past, Flags::GAP);
    }
    Piece::Zeros { samples: (samples.end - samples.start) as usize }
}
