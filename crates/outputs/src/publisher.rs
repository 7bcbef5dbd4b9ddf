//! The half of an output that runs beside the samples.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_ring::Gain;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tracing::warn;

use crate::encoder::Encoder;
use crate::gain_log::GainLog;
use crate::queue::{Progress, Queue};
use crate::{Chunk, Framing, Shape, StreamInfo, Subscription, WhenFull};
use ozyd_diagnostics::Tally;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{Flags, HEADER_BYTES, Levels};

/// A queue's size stays between these, however slow or fast its stream.
const QUEUE_BYTES: (usize, usize) = (1 << 16, 1 << 28);
/// Room for a header every 2 ms.
const HEADER_BYTES_PER_SECOND: f64 = 500.0 * HEADER_BYTES as f64;

thread_local! {
    /// All of a thread's publishers encode into this, so it stays in the cache.
    static FRAMES: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Encodes a stream once for all of an output's readers. Their streams end once it and its successors are
/// dropped.
pub struct Publisher {
    stream: StreamInfo,
    framing: Framing,
    encoder: Encoder,
    subscribers: Subscribers,
    presence: Arc<Presence>,
    clipped: Tally,
    reports_peaks: bool,
    stays_in_dbfs: bool,
    /// It is added to every index.
    index_shift: i64,
    /// For a recorder, with the latest gain that this has put into it.
    gains: Option<(GainLog, Option<Gain>)>,
}

/// Lets readers join a publisher from any thread.
#[derive(Clone)]
pub struct Subscribers(Arc<Shared>);

/// Ends the readers' streams when it is dropped.
struct Presence(Subscribers);

struct Shared {
    bytes_per_second: f64,
    /// `None` once the publisher has gone.
    queues: Mutex<Option<Vec<Arc<Queue>>>>,
    /// Whether there are any queues. It spares each block a lock.
    has_readers: AtomicBool,
    ended: Notify,
}

impl Publisher {
    pub fn new(stream: &StreamInfo, format: Format, framing: Framing, max_payload_bytes: usize) -> Self {
        let bytes_per_second = stream.bytes_per_second(format) + HEADER_BYTES_PER_SECOND;
        let shared = Shared {
            bytes_per_second,
            queues: Mutex::new(Some(Vec::new())),
            has_readers: false.into(),
            ended: Notify::new(),
        };
        let subscribers = Subscribers(Arc::new(shared));
        Self {
            stream: stream.clone(),
            framing,
            encoder: Encoder::new(stream, format, max_payload_bytes),
            presence: Arc::new(Presence(subscribers.clone())),
            subscribers,
            clipped: Tally::default(),
            reports_peaks: false,
            stays_in_dbfs: false,
            index_shift: 0,
            gains: None,
        }
    }

    /// Another for the same readers, to go on where this one leaves off. `stream` has the same rate and shape.
    pub fn successor(&self, stream: &StreamInfo) -> Self {
        Self {
            stream: stream.clone(),
            framing: self.framing,
            encoder: self.encoder.afresh(stream),
            subscribers: self.subscribers.clone(),
            presence: self.presence.clone(),
            clipped: Tally::default(),
            reports_peaks: self.reports_peaks,
            stays_in_dbfs: self.stays_in_dbfs,
            index_shift: self.index_shift,
            gains: self.gains.as_ref().map(|(log, _)| (log.clone(), None)),
        }
    }

    /// With an offset, rows and levels go out in dBm. Samples stay as they are.
    pub fn calibrate(&mut self, dbm_offset: Option<f64>) {
        self.encoder.dbm_offset = dbm_offset.filter(|_| !self.stays_in_dbfs).map(|offset| offset as f32);
    }

    pub fn log_gain_in(&mut self, log: GainLog) {
        self.gains = Some((log, None));
    }

    /// The radio's gain for the samples from `index` on, which have yet to be published.
    pub fn note_gain(&mut self, index: u64, gain: Gain) {
        if let Some((log, latest)) = &mut self.gains
            && latest.replace(gain) != Some(gain)
        {
            log.note(index.wrapping_add_signed(self.index_shift), gain);
        }
    }

    /// For a reader that sets the levels against the samples: no calibration applies.
    pub fn stay_in_dbfs(&mut self) {
        self.stays_in_dbfs = true;
    }

    /// For the frames from now on.
    pub fn retune(&mut self, frequency: Hz) {
        self.stream.frequency = frequency;
    }

    /// What is added to every index. A replay sets it where it passes a start of the daemon, so that its count goes on.
    pub fn index_shift(&mut self) -> &mut i64 {
        &mut self.index_shift
    }

    pub fn subscribers(&self) -> &Subscribers {
        &self.subscribers
    }

    pub fn has_readers(&self) -> bool {
        self.subscribers.0.has_readers.load(Ordering::Relaxed)
    }

    /// For a trigger: a frame's level is then that of its own loudest moment, in a hertz like its noise.
    pub fn report_peaks(&mut self) {
        self.reports_peaks = true;
    }

    /// For the frames from now on.
    pub fn set_levels(&mut self, levels: Levels, peak_dbfs_per_hz: Option<f32>) {
        self.encoder.levels =
            if self.reports_peaks { Levels { signal_dbfs: peak_dbfs_per_hz, ..levels } } else { levels };
    }

    /// Encodes nothing if nobody listens, and never blocks unless a reader asked for [`WhenFull::Wait`].
    pub fn publish(&mut self, chunk: &Chunk) {
        let mut queues = self.subscribers.0.queues.lock();
        let Some(queues) = queues.as_mut().filter(|queues| !queues.is_empty() && !chunk.values.is_empty()) else {
            return;
        };
        let clipped = FRAMES.with_borrow_mut(|frames| {
            frames.clear();
            let chunk = Chunk { index: chunk.index.wrapping_add_signed(self.index_shift), ..*chunk };
            let clipped = self.encoder.encode(&self.stream, &chunk, frames);
            queues.retain(|queue| queue.push(frames));
            clipped
        });
        if queues.is_empty() {
            self.subscribers.0.has_readers.store(false, Ordering::Relaxed);
        }
        if clipped > 0
            && let Some(sum) = self.clipped.add(clipped, Instant::now())
        {
            warn!("{}: {sum} values clipped; lower `gain`, or leave it out", self.stream);
        }
    }

    /// Only raw readers hear an outage: the others see the index jump.
    pub fn takes_silence(&self) -> bool {
        self.framing.is_bare() && !matches!(self.stream.shape, Shape::Spectrum { .. })
    }

    /// Stands in for a chain's samples during an outage.
    pub fn publish_silence(&mut self, zeros: &[f32]) {
        if self.takes_silence() {
            self.publish(&Chunk { index: 0, utc: Timestamp::UNIX_EPOCH, flags: Flags::GAP, values: zeros });
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let Subscribers(shared) = &self.0;
        shared.queues.lock().take().into_iter().flatten().for_each(|queue| queue.close());
        shared.ended.notify_waiters();
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        if let Some(sum) = self.clipped.rest() {
            warn!("{}: {sum} more values clipped", self.stream);
        }
    }
}

impl Subscribers {
    /// Joins at the next chunk, with a queue that holds `backlog` of the stream.
    pub fn subscribe(&self, backlog: Duration, when_full: WhenFull) -> Subscription {
        let bytes = (self.0.bytes_per_second * backlog.as_secs_f64()) as usize;
        let queue = Queue::new(bytes.clamp(QUEUE_BYTES.0, QUEUE_BYTES.1), when_full);
        match &mut *self.0.queues.lock() {
            Some(queues) => {
                queues.retain(|queue| !queue.is_closed());
                queues.push(queue.clone());
                self.0.has_readers.store(true, Ordering::Relaxed);
            }
            None => queue.close(),
        }
        Subscription(queue)
    }

    /// For a stream that goes at the speed of its one reader: blocks until that has room for more. Returns whether it
    /// had to wait, or `None` if the reader has gone.
    pub fn wait_for_room(&self) -> Option<bool> {
        let queue = self.0.queues.lock().as_ref()?.first()?.clone();
        queue.wait_for_room()
    }

    /// That of the first reader, which is the only one unless they are clients.
    pub fn progress(&self) -> Option<Progress> {
        // A publisher that waits for its reader holds the list, and a watcher must not wait with it.
        Some(self.0.queues.try_lock_for(Duration::from_millis(1))?.as_ref()?.first()?.progress())
    }

    /// Returns once the publisher has gone.
    pub async fn ended(&self) {
        let ended = self.0.ended.notified();
        if self.0.queues.lock().is_some() {
            ended.await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ozyd_protocols::frame;

    /// Three such chunks fill the smallest queue.
    static VALUES: [f32; 5000] = [0.5; 5000];

    fn publisher() -> Publisher {
        Publisher::new(&StreamInfo::example(Shape::Iq { fixed_gain: false }), Format::Cf32, Framing::Framed, 1 << 20)
    }

    async fn take(subscription: &Subscription) -> Vec<(u64, Flags)> {
        let mut frames = Vec::new();
        subscription.next(&mut frames).await;
        frame::split(&frames).map(|(frame, _)| (frame.header.index, frame.header.flags)).collect()
    }

    #[tokio::test]
    async fn only_the_slow_reader_misses_frames_and_it_is_told() {
        let mut publisher = publisher();
        let [slow, raw, healthy] = [WhenFull::Skip, WhenFull::Disconnect, WhenFull::Skip]
            .map(|when_full| publisher.subscribers().subscribe(Duration::ZERO, when_full));
        for index in 0..12 {
            if index == 10 {
                assert_eq!(take(&slow).await, [0, 1, 2].map(|index| (index, Flags::empty())));
            }
            publisher.publish(&Chunk::example(index, &VALUES));
            assert_eq!(take(&healthy).await, [(index, Flags::empty())]);
        }
        assert_eq!(take(&slow).await, [(10, Flags::MISSED), (11, Flags::empty())]);
        raw.overflowed().await;
    }

    #[tokio::test]
    async fn a_break_in_what_was_missed_is_told_with_the_next_frame() {
        let mut publisher = publisher();
        let slow = publisher.subscribers().subscribe(Duration::ZERO, WhenFull::Skip);
        (0..4).for_each(|index| publisher.publish(&Chunk::example(index, &VALUES)));
        publisher.publish(&Chunk { flags: Flags::all() - Flags::MISSED, ..Chunk::example(4, &VALUES) });
        take(&slow).await;
        (5..7).for_each(|index| publisher.publish(&Chunk::example(index, &VALUES)));
        let told = Flags::MISSED | Flags::PHASE_BREAK | Flags::TIME_STEP;
        assert_eq!(take(&slow).await, [(5, told), (6, Flags::empty())]);
    }

    #[tokio::test]
    async fn a_reader_that_is_waited_for_misses_nothing() {
        let mut publisher = publisher();
        let reader = publisher.subscribers().subscribe(Duration::ZERO, WhenFull::Wait);
        std::thread::spawn(move || (0..200).for_each(|index| publisher.publish(&Chunk::example(index, &VALUES))));
        let mut seen = Vec::new();
        while let frames @ [_, ..] = &take(&reader).await[..] {
            seen.extend_from_slice(frames);
        }
        assert_eq!(seen, (0..200).map(|index| (index, Flags::empty())).collect::<Vec<_>>());
    }

    #[tokio::test]
    async fn frames_are_merged_for_a_reader_that_asks_unless_one_has_something_to_say() {
        let mut publisher = publisher();
        let reader = publisher.subscribers().subscribe(Duration::from_secs(1), WhenFull::Skip).merging();
        let (none, gap, start) = (Flags::empty(), Flags::GAP, Flags::PHASE_BREAK);
        // Each chunk is a millisecond long.
        let chunks = [
            (0, 0, start),
            (1, 1, none),
            (2, 2, gap),
            (3, 3, gap),
            (4, 4, none),
            (6, 6, none),
            (7, 8, none),
            (8, 9, start),
        ];
        for (number, millisecond, flags) in chunks {
            let chunk = Chunk::example(12 * number, &VALUES[..24]);
            publisher.publish(&Chunk { flags, utc: chunk.utc + Duration::from_millis(millisecond), ..chunk });
        }
        assert_eq!(take(&reader).await, [(0, start), (24, gap), (48, none), (72, none), (84, none), (96, start)]);
    }

    #[test]
    fn nothing_is_encoded_for_nobody() {
        let mut publisher = publisher();
        publisher.publish(&Chunk::example(0, &VALUES));
        assert_eq!(FRAMES.with_borrow(Vec::capacity), 0);
    }
}
