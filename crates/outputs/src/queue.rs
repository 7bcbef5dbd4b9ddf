//! The bounded queue of frames between a publisher and one reader.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

use crate::Framing;
use crate::consumer::{Consumer, DISCONNECTED, QUEUED_BYTES, SKIPPED_SAMPLES};
use ozyd_protocols::frame::{self, Flags, HEADER_BYTES};

/// What a publisher does about a reader whose queue is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenFull {
    /// Leaves frames out, and flags the next one that fits.
    Skip,
    /// Gives the reader up: bare samples have no way to say what is missing.
    Disconnect,
    /// Waits. Never for a live stream.
    Wait,
}

impl WhenFull {
    /// For a client of a live stream.
    pub fn for_client(framing: Framing) -> Self {
        if framing.is_bare() { Self::Disconnect } else { Self::Skip }
    }

    pub fn is_live(self) -> bool {
        self != Self::Wait
    }
}

/// Two buffers change places between the ends, so a queue allocates only while it grows.
pub(crate) struct Queue {
    capacity_bytes: usize,
    when_full: WhenFull,
    state: Mutex<QueueState>,
    filled: Notify,
    emptied: Condvar,
    overflowed: Notify,
}

#[derive(Default)]
struct QueueState {
    frames: Vec<u8>,
    /// For the next frame: that some were left out, and any break in phase or time among those.
    owed: Flags,
    /// When the oldest of `frames` came, and the oldest of those that the reader has taken and is still busy with.
    queued_at: Option<Instant>,
    taken_queued_at: Option<Instant>,
    /// Samples, or a spectrum's bins, that were left out or could not be sent on.
    skipped: u64,
    closed: bool,
    consumer: Consumer,
    /// The reader is not woken for fewer bytes than this.
    batch_bytes: usize,
    merges: bool,
    /// Where the last frame starts and its header, if the next may be merged with it. The header in `frames` has long
    /// left the cache, so it is brought up to date only at the end.
    last: Option<(usize, [u8; HEADER_BYTES])>,
}

/// How a reader is keeping up.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub consumer: Consumer,
    /// The age of the oldest frame that it has not finished with.
    pub lag: Duration,
    pub skipped: u64,
}

impl QueueState {
    fn has_batch(&self) -> bool {
        self.frames.len() >= self.batch_bytes.max(1)
    }

    fn append(&mut self, frames: &[u8]) {
        let (start, owed) = (self.frames.len(), std::mem::take(&mut self.owed));
        let last = self.last.as_mut().filter(|_| owed.is_empty());
        if let Some(payload) = last.and_then(|(_, header)| frame::merge(header, frames)) {
            self.frames.extend_from_slice(payload);
        } else {
            self.close_last();
            self.frames.extend_from_slice(frames);
            frame::add_flags(&mut self.frames[start..], owed);
            let is_single = self.merges && frame::split(frames).count() == 1;
            self.last = self.frames[start..].first_chunk().filter(|_| is_single).map(|&header| (start, header));
        }
        self.queued_at.get_or_insert_with(Instant::now);
        QUEUED_BYTES.add(self.consumer, self.frames.len() - start);
    }

    fn close_last(&mut self) {
        if let Some((start, header)) = self.last.take() {
            self.frames[start..][..HEADER_BYTES].copy_from_slice(&header);
        }
    }

    fn skip(&mut self, samples: usize) {
        self.skipped += samples as u64;
        SKIPPED_SAMPLES.add(self.consumer, samples);
    }
}

impl Drop for QueueState {
    fn drop(&mut self) {
        QUEUED_BYTES.subtract(self.consumer, self.frames.len());
    }
}

impl Queue {
    pub fn new(capacity_bytes: usize, when_full: WhenFull) -> Arc<Self> {
        let (state, filled, emptied, overflowed) = Default::default();
        Arc::new(Self { capacity_bytes, when_full, state, filled, emptied, overflowed })
    }

    /// Queues all of `frames` or none, so that a row stays whole. Returns whether the reader is still there.
    pub fn push(&self, frames: &[u8]) -> bool {
        let mut state = self.state.lock();
        while !state.closed && state.has_batch() && state.frames.len() + frames.len() > self.capacity_bytes {
            match self.when_full {
                WhenFull::Wait => self.emptied.wait(&mut state),
                WhenFull::Skip => {
                    for (frame, _) in frame::split(frames) {
                        state.owed |= Flags::MISSED | (frame.header.flags & Flags::AT_START);
                        state.skip(frame.samples());
                    }
                    return true;
                }
                WhenFull::Disconnect => {
                    DISCONNECTED.add(state.consumer, 1);
                    self.overflowed.notify_one();
                    return false;
                }
            }
        }
        if state.closed {
            return false;
        }
        let had_batch = state.has_batch();
        state.append(frames);
        if !had_batch && state.has_batch() {
            drop(state);
            self.filled.notify_one();
        }
        true
    }

    /// Blocks while the queue is half full. Returns whether it had to, or `None` if the reader has gone.
    pub fn wait_for_room(&self) -> Option<bool> {
        let mut state = self.state.lock();
        let is_full = |state: &mut QueueState| !state.closed && state.frames.len() >= self.capacity_bytes / 2;
        let was_full = is_full(&mut state);
        self.emptied.wait_while(&mut state, is_full);
        (!state.closed).then_some(was_full)
    }

    pub fn progress(&self) -> Progress {
        let state = self.state.lock();
        let lag = state.taken_queued_at.or(state.queued_at).map_or(Duration::ZERO, |since| since.elapsed());
        Progress { consumer: state.consumer, lag, skipped: state.skipped }
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
        self.filled.notify_one();
        self.emptied.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed
    }
}

/// A reader's end of its queue.
pub struct Subscription(pub(crate) Arc<Queue>);

impl Subscription {
    /// Counts it for a reader that is no client. Nothing may have been published yet.
    pub fn read_by(self, consumer: Consumer) -> Self {
        self.0.state.lock().consumer = consumer;
        self
    }

    /// For a reader that has no use for each frame's levels: frames that merely follow on come as one.
    pub fn merging(self) -> Self {
        self.0.state.lock().merges = true;
        self
    }

    /// Has [`Self::filled`] wait for this many bytes, or for half of what the queue holds.
    pub fn in_batches_of(self, bytes: usize) -> Self {
        self.0.state.lock().batch_bytes = bytes.min(self.0.capacity_bytes / 2);
        self
    }

    /// Replaces `frames` with all that are queued, waiting for one if need be. False at the end of the stream.
    pub async fn next(&self, frames: &mut Vec<u8>) -> bool {
        frames.clear();
        self.filled().await;
        self.take(frames)
    }

    /// Returns once there is something to take, or the stream has ended. The reader has finished with what it took.
    pub async fn filled(&self) {
        loop {
            {
                let mut state = self.0.state.lock();
                state.taken_queued_at = None;
                if state.closed || state.has_batch() {
                    return;
                }
            }
            self.0.filled.notified().await;
        }
    }

    /// Replaces `frames` with all that are queued, which may be none. False at the end of the stream.
    pub fn take(&self, frames: &mut Vec<u8>) -> bool {
        frames.clear();
        let mut state = self.0.state.lock();
        state.close_last();
        std::mem::swap(&mut state.frames, frames);
        state.taken_queued_at = state.queued_at.take();
        QUEUED_BYTES.subtract(state.consumer, frames.len());
        self.0.emptied.notify_all();
        !(state.closed && frames.is_empty())
    }

    /// Counts samples that the reader took, but could not send on.
    pub fn count_skipped(&self, samples: usize) {
        self.0.state.lock().skip(samples);
    }

    /// Returns once the publisher has given this reader up for being too slow.
    pub async fn overflowed(&self) {
        self.0.overflowed.notified().await;
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.0.close();
    }
}
