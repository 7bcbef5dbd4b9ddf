//! What recordings and decoders have done: each while it is open, and in sums that never go down.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

use crate::consumer::Consumer;
use ozyd_diagnostics::STALLED_AFTER;

/// So many owners have sums of their own. All later ones share one.
const MOST_SUMS: usize = 100;
const OTHERS: &str = "other";

/// What one file or exec output has done since it opened. Samples are rows for a spectrum.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Tells it from every other output that this daemon has had.
    #[serde(skip)]
    pub serial: u64,
    #[serde(rename = "type")]
    pub kind: Consumer,
    /// The table that the output belongs to, such as `chain.ft8`.
    pub owner: String,
    /// These two tell one owner's outputs apart: the kind of file, and the name of the program, without its folder.
    pub contents: Option<&'static str>,
    pub program: Option<String>,
    pub files: u64,
    pub bytes: u64,
    /// Files that `keep` removed.
    pub removed_files: u64,
    /// Samples that a full or slow disk, or a slow or absent program, did not get.
    pub lost_samples: u64,
    /// The disk is full, failing or stalled just now.
    pub paused: bool,
    /// The last run of its decoder went wrong, or its `exec` program has not stayed up since it last ended.
    pub failing: bool,
    /// What a `grape` output keeps failing at, in words that may go to the network.
    #[serde(skip)]
    pub trouble: Option<&'static str>,
    /// It is the decoder's `log` that cannot be written. `paused` is then set too.
    #[serde(skip)]
    pub log_paused: bool,
    /// Runs of a decoder that were started or tried.
    pub runs: u64,
    pub failed_runs: u64,
    pub timed_out_runs: u64,
    /// Files that wait for their decoder.
    pub waiting_files: u64,
    /// Whole files that were not decoded, since the decoder was too far behind or the daemon stopped.
    pub skipped_files: u64,
    pub partial_slots: u64,
    pub lines: u64,
    /// Of a write that the disk or the program has yet to take.
    #[serde(skip)]
    pub writing_since: Option<Instant>,
    /// When the decoder's present run began, and how long it can take before the next file is due.
    #[serde(skip)]
    pub run: Option<(Instant, Duration)>,
    /// The log has been told that this write hangs.
    #[serde(skip)]
    pub is_stall_reported: bool,
}

impl Counts {
    pub fn is_stalled(&self) -> bool {
        self.writing_since.is_some_and(|since| since.elapsed() > STALLED_AFTER)
    }

    fn add(&mut self, other: &Self) {
        self.files += other.files;
        self.bytes += other.bytes;
        self.removed_files += other.removed_files;
        self.lost_samples += other.lost_samples;
        self.runs += other.runs;
        self.failed_runs += other.failed_runs;
        self.timed_out_runs += other.timed_out_runs;
        self.waiting_files += other.waiting_files;
        self.skipped_files += other.skipped_files;
        self.partial_slots += other.partial_slots;
        self.lines += other.lines;
    }
}

pub type Counters = Arc<Mutex<Counts>>;

/// An owner, and the kind of output.
type Key = (String, Consumer);

#[derive(Default)]
pub(crate) struct CounterRegistry {
    open: Vec<(Key, Counters)>,
    serials: u64,
    /// Of outputs that have closed, with an entry for every key in use.
    closed: BTreeMap<Key, Counts>,
}

impl CounterRegistry {
    pub fn add(&mut self, owner: &str, kind: Consumer) -> Counters {
        if self.open.len() == self.open.capacity() {
            self.retire();
        }
        let mut key = (owner.into(), kind);
        if self.closed.len() >= MOST_SUMS && !self.closed.contains_key(&key) {
            key.0 = OTHERS.into();
        }
        self.closed.entry(key.clone()).or_default();
        self.serials += 1;
        let counts = Counts { serial: self.serials, kind, owner: owner.into(), ..Counts::default() };
        let counters = Arc::new(Mutex::new(counts));
        self.open.push((key, counters.clone()));
        counters
    }

    pub fn counts(&mut self) -> Vec<Counts> {
        self.retire();
        self.open.iter().map(|(_, counters)| counters.lock().clone()).collect()
    }

    pub fn open(&self) -> impl Iterator<Item = &Counters> {
        self.open.iter().map(|(_, counters)| counters)
    }

    pub fn sums(&mut self) -> BTreeMap<Key, Counts> {
        self.retire();
        let mut sums = self.closed.clone();
        for (key, counters) in &self.open {
            sums.get_mut(key).expect("it was entered with the output").add(&counters.lock());
        }
        sums
    }

    fn retire(&mut self) {
        for (key, counters) in self.open.extract_if(.., |(_, counters)| Arc::strong_count(counters) == 1) {
            self.closed.entry(key).or_default().add(&Counts { waiting_files: 0, ..counters.lock().clone() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_of_outputs_make_few_sums_that_outlast_them() {
        let mut register = CounterRegistry::default();
        let outputs: Vec<_> = (0..4000).map(|n| register.add(&format!("chain.{n}"), Consumer::File)).collect();
        outputs.iter().for_each(|counters| counters.lock().files = 2);
        let before = register.sums();
        assert_eq!((before.len(), before[&("other".into(), Consumer::File)].files), (101, 7800));

        drop(outputs);
        assert_eq!((register.sums(), register.counts()), (before, Vec::new()));
        register.add("chain.7", Consumer::File).lock().files = 1;
        assert_eq!(register.sums()[&("chain.7".into(), Consumer::File)].files, 3);
    }
}
