//! The radio's gain along one stream. Frames do not carry it, and the ring may have forgotten it by the time that a
//! recorder writes them.

use std::collections::VecDeque;
use std::sync::Arc;

use ozyd_ring::Gain;
use parking_lot::Mutex;

/// Far more than a queue's frames can span.
const MOST_CHANGES: usize = 4096;

/// Each gain holds from its index to the next one's. Clones are the same log.
#[derive(Clone, Default)]
pub struct GainLog(Arc<Mutex<VecDeque<(u64, Gain)>>>);

impl GainLog {
    /// Call this before the sample at `index` is queued.
    pub fn note(&self, index: u64, gain: Gain) {
        let mut changes = self.0.lock();
        if changes.back().is_none_or(|&(_, latest)| latest != gain) {
            changes.retain(|&(earlier, _)| earlier < index);
            changes.push_back((index, gain));
            let excess = changes.len().saturating_sub(MOST_CHANGES);
            changes.drain(..excess);
        }
    }

    /// The gain at `index`, and the index at which it next changes, or `u64::MAX`.
    pub fn at(&self, index: u64) -> (Gain, u64) {
        let changes = self.0.lock();
        let next = changes.partition_point(|&(from, _)| from <= index).max(1);
        let gain = changes.get(next - 1).map(|&(_, gain)| gain);
        (gain.unwrap_or_default(), changes.get(next).map_or(u64::MAX, |&(from, _)| from))
    }
}
