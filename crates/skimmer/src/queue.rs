//! The slots that wait for a decoder: whose turn it is, how deeply it is decoded, and when one is given up.
//!
//! It does no I/O: time is an argument.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ozyd_spots::DigitalMode;

use crate::decoder::Depth;
use crate::slot::Slot;

/// Waiting is measured in slots, but FT4 is in no more of a hurry than FT8.
const SHORTEST_MEASURE: Duration = Duration::from_secs(15);
/// From so much waiting, in that measure, all are decoded less deeply, then least deeply, and then one is skipped.
const LESS_FROM: f64 = 0.67;
const LEAST_FROM: f64 = 1.0;
const SKIPPED_FROM: u32 = 3;

pub struct SlotQueue {
    /// Without this, every slot waits for its full depth.
    is_live: bool,
    /// The oldest comes first.
    waiting: Vec<Slot>,
    served: HashMap<(String, DigitalMode, i64), LastTurns>,
    turns: u64,
}

/// Of one chain, by their numbers. A turn goes to the chain that has waited longest for one of its kind.
#[derive(Clone, Copy, Default)]
struct LastTurns {
    any: u64,
    full: u64,
}

impl SlotQueue {
    pub fn new(is_live: bool) -> Self {
        Self { is_live, waiting: Vec::new(), served: HashMap::new(), turns: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn push(&mut self, slot: Slot) {
        self.waiting.insert(self.waiting.partition_point(|other| other.cut_at <= slot.cut_at), slot);
    }

    /// The depth follows the slot that has waited longest, so none is skipped while any is decoded deeply.
    pub fn pop(&mut self, now: Instant) -> Option<(Slot, Depth)> {
        let waits = self.waiting.iter().map(|slot| (now - slot.cut_at).div_duration_f64(measure(slot)));
        let depth = match waits.filter(|_| self.is_live).fold(0.0, f64::max) {
            LEAST_FROM.. => Depth::Least,
            LESS_FROM.. => Depth::Less,
            _ => Depth::Full,
        };
        let chain = |slot: &Slot| (slot.skimmer.clone(), slot.info.mode, slot.info.dial);
        let last_turns = |&at: &usize| self.served.get(&chain(&self.waiting[at])).copied().unwrap_or_default();
        let next = (0..self.waiting.len())
            .min_by_key(|at| if depth == Depth::Full { last_turns(at).full } else { last_turns(at).any })?;
        let slot = self.waiting.remove(next);
        let last = self.served.entry(chain(&slot)).or_default();
        self.turns += 1;
        *last = LastTurns { any: self.turns, full: if depth == Depth::Full { self.turns } else { last.full } };
        Some((slot, depth))
    }

    /// None is skipped before it has waited for `patience`.
    pub fn is_too_late(&self, slot: &Slot, patience: Duration, now: Instant) -> bool {
        self.is_live && now - slot.cut_at > patience.max(SKIPPED_FROM * measure(slot))
    }

    pub fn take_too_late(&mut self, patience: Duration, now: Instant) -> Vec<Slot> {
        let (late, waiting) = self.take_all().into_iter().partition(|slot| self.is_too_late(slot, patience, now));
        self.waiting = waiting;
        late
    }

    pub fn take_all(&mut self) -> Vec<Slot> {
        std::mem::take(&mut self.waiting)
    }
}

fn measure(slot: &Slot) -> Duration {
    slot.info.mode.slot().max(SHORTEST_MEASURE)
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use ozyd_spots::{HamBand, SlotInfo};

    use super::*;
    use crate::slot::SlotBacklog;

    /// Ten FT8 bands on one decoder for an hour, where the depths take so many tenths of a second. For each band: the
    /// slots of the least, less and full depth, and those skipped.
    fn an_hour(tenths: [u64; 3]) -> [[u32; 4]; 10] {
        let (mut queue, start, mut free_at, mut counts) = (SlotQueue::new(true), Instant::now(), 0, [[0; 4]; 10]);
        for tenth in 0..36_000 {
            let now = start + Duration::from_millis(100 * tenth);
            for dial in (0..10).filter(|_| tenth % 150 == 0) {
                let (time, band, mode) =
                    (Timestamp::from_second(1 + tenth as i64).unwrap(), HamBand::M20, DigitalMode::Ft8);
                let (source, skimmer, audio, timeout, noise_dbfs_per_hz) = Default::default();
                let info = SlotInfo {
                    time,
                    source,
                    band,
                    mode,
                    dial,
                    noise_dbfs_per_hz,
                    is_overloaded: false,
                    is_on_air: true,
                };
                queue.push(Slot { info, skimmer, audio, timeout, cut_at: now, share: SlotBacklog::default().add(1) });
            }
            queue.take_too_late(Duration::ZERO, now).iter().for_each(|slot| counts[slot.info.dial as usize][3] += 1);
            if let Some((slot, depth)) = (tenth >= free_at).then(|| queue.pop(now)).flatten() {
                counts[slot.info.dial as usize][depth as usize] += 1;
                free_at = tenth + tenths[depth as usize];
            }
        }
        counts
    }

    fn is_even(counts: &[[u32; 4]; 10], column: usize) -> bool {
        let column = counts.map(|band| band[column]);
        column.iter().all(|&count| count > 0 && column.iter().all(|&other| count.abs_diff(other) <= 3))
    }

    #[test]
    fn depth_goes_first_and_slots_last_and_every_band_loses_alike() {
        assert_eq!(an_hour([1, 5, 10]), [[0, 0, 240, 0]; 10]);
        let strained = an_hour([4, 10, 39]);
        assert!(is_even(&strained, 2) && strained.iter().all(|band| band[3] == 0), "{strained:?}");
        let swamped = an_hour([22, 50, 100]);
        assert!(is_even(&swamped, 3) && swamped.iter().all(|band| band[1] + band[2] <= 1), "{swamped:?}");
    }
}
