//! The state that a writer and its readers share.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use ozyd_dsp::{Hz, Layout};
use parking_lot::{Condvar, Mutex};

use crate::memory::Memory;
use crate::timeline::{Anchor, Timeline};
use crate::{Conditions, Flags, Gain, Mark, OUTAGE_AFTER, Tuned, Writer};

/// Who gives way when the ring is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// The writer never waits: a reader that it laps finds a gap.
    Live,
    /// The writer waits for every reader, so make the readers before the first write.
    Lossless,
}

/// Counts since index 0, in samples of one receiver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// The index of the next sample, gaps included.
    pub samples: u64,
    /// Samples that never reached the ring.
    pub lost: u64,
    /// Of those, the ones that came after a gap had become an outage.
    pub outage: u64,
    /// The separate stretches that lost samples form.
    pub gaps: u64,
    /// Samples that the source delivered, but the engine was too late for.
    pub overrun: u64,
    pub overloaded: u64,
}

/// Frames that follow one another without a gap. Frames are numbered from the first ever written.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub index: u64,
    pub frame: u64,
    pub frames: u64,
}

pub(crate) struct RingState {
    pub segments: VecDeque<Segment>,
    pub frames_written: u64,
    /// The index at which the writer began.
    pub origin: u64,
    pub timeline: Timeline,
    pub totals: Totals,
    /// For each reader's slot, what it holds; `None` is a free slot.
    pub holds: Vec<Option<Hold>>,
    /// The bytes that each trailing reader is copying just now.
    pub copying: Vec<Range<usize>>,
    /// The source's latest samples were lost, so a further loss belongs to the same stretch.
    pub is_losing: bool,
    pub finished: bool,
    pub closed: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Hold {
    /// The oldest frame that must stay as it is.
    pub frame: Option<u64>,
    /// The index that the reader sleeps for, so that the writer wakes it once a block rather than once a packet.
    pub awaits: u64,
}

pub struct Ring {
    layout: Layout,
    rate: Hz,
    pub(crate) pace: Pace,
    pub(crate) capacity_frames: u64,
    pub(crate) memory: Memory,
    pub(crate) state: Mutex<RingState>,
    /// The next index, for readers that spin; at its highest once the stream has ended.
    pub(crate) progress: AtomicU64,
    pub(crate) written: Condvar,
    pub(crate) released: Condvar,
}

impl Ring {
    /// A ring that keeps at least `samples` of history. `rate` is the true sample rate, any correction included.
    /// Index 0 is now, until the writer says otherwise.
    pub fn create(layout: Layout, rate: Hz, samples: u64, pace: Pace) -> io::Result<(Writer, Arc<Self>)> {
        assert!(layout.frame_bytes <= Layout::MAX_FRAME_BYTES);
        let bytes = Self::bytes_for(&layout, samples);
        let origin = Anchor { index: 0, utc: Timestamp::now(), samples_per_second: rate.as_f64() };
        let ring = Arc::new(Self {
            layout,
            rate,
            pace,
            capacity_frames: bytes / layout.frame_bytes as u64,
            memory: Memory::new(bytes as usize)?,
            state: Mutex::new(RingState {
                segments: VecDeque::new(),
                frames_written: 0,
                origin: 0,
                timeline: Timeline::new(origin),
                totals: Totals::default(),
                holds: Vec::new(),
                copying: Vec::new(),
                is_losing: false,
                finished: false,
                closed: false,
            }),
            progress: AtomicU64::new(0),
            written: Condvar::new(),
            released: Condvar::new(),
        });
        Ok((Writer::new(ring.clone()), ring))
    }

    /// The memory that `samples` of history take, the margin included.
    pub fn bytes_for(layout: &Layout, samples: u64) -> u64 {
        (samples.div_ceil(layout.rows as u64) + 1).div_ceil(15) * 16 * layout.frame_bytes as u64
    }

    /// The oldest sixteenth is closed to readers, so that one at the far end is not in the writer's way.
    pub(crate) fn margin_frames(&self) -> u64 {
        self.capacity_frames / 16
    }

    pub(crate) fn samples_before_outage(&self) -> u64 {
        (OUTAGE_AFTER.as_secs_f64() * self.rate.as_f64()) as u64
    }

    pub fn layout(&self) -> Layout {
        self.layout
    }

    pub fn rate(&self) -> Hz {
        self.rate
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    pub fn totals(&self) -> Totals {
        self.state.lock().totals
    }

    /// For a watcher, which must go on even if a thread is stuck with the ring locked.
    pub fn totals_within(&self, patience: Duration) -> Option<Totals> {
        self.state.try_lock_for(patience).map(|state| state.totals)
    }

    /// The ring's addresses, for a driver to pin.
    pub fn address_range(&self) -> Range<*const u8> {
        self.memory.as_ptr_range()
    }

    /// The time of sample `index` of a stream at `rate` that shares this ring's index 0.
    pub fn utc(&self, index: u64, rate: Hz) -> Timestamp {
        let (scaled, divisor) = (u128::from(index) * self.rate.microhertz() as u128, rate.microhertz() as u128);
        self.state.lock().timeline.utc((scaled / divisor) as u64, (scaled % divisor) as f64 / divisor as f64)
    }

    /// The sample during which it was `time`, if that is among `samples`.
    pub fn index_at(&self, time: Timestamp, mut samples: Range<u64>) -> Option<u64> {
        let timeline = &self.state.lock().timeline;
        // Times are rounded to nanoseconds.
        let is_past = |index| timeline.utc(index, 0.0).duration_since(time).as_nanos() <= 1;
        if !is_past(samples.start) || is_past(samples.end) {
            return None;
        }
        while let half @ 1.. = (samples.end - samples.start) / 2 {
            let middle = samples.start + half;
            samples = if is_past(middle) { middle..samples.end } else { samples.start..middle };
        }
        Some(samples.start)
    }

    /// The index at which the writer began.
    pub fn origin(&self) -> u64 {
        self.state.lock().origin
    }

    /// Every flag on any of the source's `samples`.
    pub fn flags(&self, samples: Range<u64>) -> Flags {
        self.state.lock().timeline.marks(samples).map(|mark| mark.flag).collect()
    }

    /// Appends the marks that touch the source's `samples`.
    pub fn marks(&self, samples: Range<u64>, marks: &mut Vec<Mark>) {
        marks.extend(self.state.lock().timeline.marks(samples));
    }

    /// Where `receiver` was tuned at `index`, and for how long. `None` while it was being retuned or not in use.
    pub fn tuned(&self, receiver: usize, index: u64) -> Option<Tuned> {
        self.state.lock().timeline.tuned(receiver, index)
    }

    /// Notes the centre of `receiver` from `index` on, in place of whatever was noted for later.
    pub fn tune(&self, receiver: usize, index: u64, center: Option<Hz>) {
        self.state.lock().timeline.tune(receiver, index, center);
    }

    /// The gain at the source's `index`, and the index at which that next changes. It is `u64::MAX` while it lasts.
    pub fn gain(&self, index: u64) -> (Gain, u64) {
        self.state.lock().timeline.gain(index)
    }

    /// Notes the gain from `index` on, in place of whatever was noted for later.
    pub fn set_gain(&self, index: u64, gain: Gain) {
        self.state.lock().timeline.set_gain(index, gain);
    }

    /// Those at `index`, and the index at which they next change.
    pub fn conditions(&self, index: u64) -> (Conditions, u64) {
        self.state.lock().timeline.conditions(index, self.layout.receivers)
    }

    /// Ends the stream where it stands: readers see its end, and the writer gets [`crate::Closed`].
    pub fn close(&self) {
        self.state.lock().closed = true;
        self.released.notify_all();
        self.finish();
    }

    pub(crate) fn finish(&self) {
        self.state.lock().finished = true;
        self.progress.store(u64::MAX, Ordering::Relaxed);
        self.written.notify_all();
    }
}
