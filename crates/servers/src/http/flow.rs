//! Keeps rows from queueing up in the network, where audio would have to wait behind them.
//!
//! A socket's buffer says nothing of a proxy's or a slow link's. So a ping follows each batch of rows, and no more than
//! two batches are unanswered. Batches grow while the answers come as fast as ever, and shrink when they come late.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Two of the least take 0.12 s at 128 kbit/s.
const LEAST_BATCH_BYTES: usize = 500;
const MOST_BATCH_BYTES: usize = 16 << 10;
const UNANSWERED: usize = 2;
/// The delay that rows may add to the link's own.
const TOLERATED: Duration = Duration::from_millis(50);

pub struct RowWindow {
    batch_bytes: usize,
    /// Since the last ping.
    sent_bytes: usize,
    pings: u8,
    /// The number and the time of each, the oldest first.
    unanswered: VecDeque<(u8, Instant)>,
    quickest: Duration,
}

impl Default for RowWindow {
    fn default() -> Self {
        let (sent_bytes, pings, unanswered) = Default::default();
        Self { batch_bytes: LEAST_BATCH_BYTES, sent_bytes, pings, unanswered, quickest: Duration::MAX }
    }
}

impl RowWindow {
    pub fn has_room(&self) -> bool {
        self.unanswered.len() < UNANSWERED
    }

    /// A burst is about to begin, and the live rows' trickle has shown nothing of what the link can take.
    pub fn start_small(&mut self) {
        self.batch_bytes = LEAST_BATCH_BYTES;
    }

    /// Returns the payload of the ping that must follow, if one must.
    pub fn sent(&mut self, bytes: usize) -> Option<Vec<u8>> {
        self.sent_bytes += bytes;
        (self.sent_bytes >= self.batch_bytes).then(|| {
            (self.sent_bytes, self.pings) = (0, self.pings.wrapping_add(1));
            self.unanswered.push_back((self.pings, Instant::now()));
            vec![self.pings]
        })
    }

    /// A client may answer only the latest of several pings.
    pub fn answered(&mut self, payload: &[u8]) {
        let Some(position) = self.unanswered.iter().position(|&(number, _)| [number] == payload) else { return };
        let delay = self.unanswered[position].1.elapsed();
        self.unanswered.drain(..=position);
        self.quickest = self.quickest.min(delay);
        let is_late = delay > self.quickest + TOLERATED;
        let bytes = if is_late { self.batch_bytes * 2 / 3 } else { self.batch_bytes + self.batch_bytes / 8 };
        self.batch_bytes = bytes.clamp(LEAST_BATCH_BYTES, MOST_BATCH_BYTES);
    }
}
