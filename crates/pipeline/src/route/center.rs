//! Where a stream's receiver must have been for its samples to count.

use std::ops::Range;

use ozyd_dsp::Hz;
use ozyd_ring::Ring;

#[derive(Clone, Copy, PartialEq)]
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

/// Remembers the last answer, since the next chain usually asks the same.
#[derive(Default)]
pub struct CenterCheck {
    question: Option<(RequiredCenter, Hz, Range<u64>)>,
    answer: bool,
}

impl CenterCheck {
    /// Whether a chain's `samples` at `rate` count.
    pub fn holds(&mut self, required: Option<RequiredCenter>, ring: &Ring, rate: Hz, samples: &Range<u64>) -> bool {
        let Some(required) = required else { return true };
        let question = Some((required, rate, samples.clone()));
        if self.question != question {
            (self.question, self.answer) = (question, required.holds(ring, at_source(ring, rate, samples)));
        }
        self.answer
    }
}

/// The source's samples during a stream's `samples` at `rate`.
pub fn at_source(ring: &Ring, rate: Hz, samples: &Range<u64>) -> Range<u64> {
    rate.rescale(samples.start, ring.rate())..rate.rescale(samples.end, ring.rate())
}
