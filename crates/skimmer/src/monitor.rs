//! Counts what has come of the slots, and raises the faults that it shows.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use ozyd_runtime::{BandFigures, Condition, Fault, Part, SlotResult};
use ozyd_spots::{Added, DigitalMode, HamBand, SlotInfo};
use parking_lot::Mutex;

use crate::alarms::Alarms;
use crate::clock::{self, ClockCheck};

/// What befell a slot is shown for as long as this after the next one is due.
const MEMORY: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Monitor {
    pub alarms: Alarms,
    bands: Mutex<BTreeMap<BandKey, (BandFigures, Instant)>>,
    /// By source.
    clocks: Mutex<HashMap<String, ClockCheck>>,
}

type BandKey = (String, HamBand, DigitalMode);

impl Monitor {
    /// `is_withheld`: a public collector did not get its spots.
    pub fn note(&self, skimmer: &str, slot: &SlotInfo, result: SlotResult, added: &Added, is_withheld: bool) {
        self.count(slot, result, added.new);
        let owner = format!("skimmer.{skimmer}");
        let raise = |condition: Condition, reason: &str, lasts| {
            self.alarms.raise(
                &format!("{owner} {condition}"),
                Fault::new(&owner, Part::Skimmer, condition, reason),
                lasts,
            )
        };
        let trouble = match result {
            SlotResult::Decoded => None,
            SlotResult::Shallow => Some((Condition::Behind, "the decoders cannot keep up, so they search less deeply")),
            SlotResult::Skipped => Some((Condition::Losing, "the decoders cannot keep up, so slots are skipped")),
            SlotResult::Failed => Some((Condition::Failing, "a decoder has just failed or timed out")),
        };
        let withheld = (Condition::Withheld, "its radio may be a simulator, so public services get no spots");
        for (condition, reason) in trouble.into_iter().chain(is_withheld.then_some(withheld)) {
            raise(condition, reason, slot.mode.slot() + MEMORY);
        }
        match self.clocks.lock().entry(slot.source.clone()).or_default().judge(&added.spots, Instant::now()) {
            Some(seconds) => {
                let way = if seconds > 0.0 { "fast" } else { "slow" };
                let reason = format!("by the stations that it hears, the host's clock is {:.1} s {way}", seconds.abs());
                raise(Condition::Mistimed, &reason, clock::MEMORY);
            }
            None => self.alarms.clear(&format!("{owner} {}", Condition::Mistimed)),
        }
    }

    pub fn figures(&self) -> Vec<BandFigures> {
        let current = |(figures, last): &(BandFigures, Instant)| {
            let is_recent = last.elapsed() < 2 * figures.mode.slot() + MEMORY;
            BandFigures { noise_dbfs_per_hz: figures.noise_dbfs_per_hz.filter(|_| is_recent), ..figures.clone() }
        };
        self.bands.lock().values().map(current).collect()
    }

    fn count(&self, slot: &SlotInfo, result: SlotResult, spots: u32) {
        let (&SlotInfo { band, mode, .. }, mut bands) = (slot, self.bands.lock());
        let (figures, last) = bands.entry((slot.source.clone(), band, mode)).or_insert_with(|| {
            let (source, (spots, slots, overloaded_slots, noise_dbfs_per_hz)) =
                (slot.source.clone(), Default::default());
            (BandFigures { source, band, mode, spots, slots, overloaded_slots, noise_dbfs_per_hz }, Instant::now())
        });
        figures.spots += u64::from(spots);
        figures.slots[result as usize] += 1;
        figures.overloaded_slots += u64::from(slot.is_overloaded);
        (figures.noise_dbfs_per_hz, *last) = (slot.noise_dbfs_per_hz, Instant::now());
    }
}
