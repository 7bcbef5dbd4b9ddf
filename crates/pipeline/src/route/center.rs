//! Where a stream's receiver must have been for its samples to count.

use std::ops::Range;

use ozyd_dsp::Hz;
use ozyd_ring::Ring;

#[derive(Clone, Copy)]
pub struct RequiredCenter {
    pub receiver: usize,
    pub center: Hz,
    /// The source's samples on either side that bear on an instant.
    pub reach: u64,
}

impl RequiredCenter {
    pub fn holds(self, ring: &Ring, samples: Range<u64>) -> bool {
        let tuned = ring.tuned(self.receiver, samples.start.saturating_sub(self.reach));
        tuned.is_some_and(|tuned| tuned.center == self.center && samples.end + self.reach <= tuned.samples.end)
    }
}
