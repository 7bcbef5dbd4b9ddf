//! Judges the outputs by their counts. It does no I/O: time is an argument.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Instant;

use ozyd_outputs::Counts;
use ozyd_outputs::consumer::Consumer;

use super::fault::{Condition, Fault, MEMORY, Part};

/// So many files are waiting only if the decoder is slower than the slots come.
const WAITING_FILES: u64 = 4;

/// When each of many counts last rose. Those that are not looked at between two calls of `forget_rest` are forgotten.
pub struct Rises<K>([HashMap<K, (u64, Option<Instant>)>; 2]);

impl<K> Default for Rises<K> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<K: Hash + Eq> Rises<K> {
    pub fn is_recent(&mut self, key: K, count: u64, now: Instant) -> bool {
        let [earlier, current] = &mut self.0;
        let (was, rose) = earlier.remove(&key).unwrap_or_default();
        let rose = if count > was { Some(now) } else { rose };
        current.extend((count > 0).then_some((key, (count, rose))));
        rose.is_some_and(|rose| now - rose < MEMORY)
    }

    pub fn forget_rest(&mut self) {
        self.0[0].clear();
        self.0.swap(0, 1);
    }
}

/// Of the file and exec outputs, by their serial numbers.
#[derive(Default)]
pub struct OutputHistory {
    lost: Rises<u64>,
    skipped: Rises<u64>,
}

impl OutputHistory {
    /// At most one fault for each output: the one that explains any others.
    pub fn judge(&mut self, outputs: &[Counts], now: Instant) -> Vec<Fault> {
        let faults = outputs.iter().filter_map(|counts| {
            let is_losing = self.lost.is_recent(counts.serial, counts.lost_samples, now);
            let is_skipping = self.skipped.is_recent(counts.serial, counts.skipped_files, now);
            let is_overdue = counts.run.is_some_and(|(since, due_after)| now > since + due_after);
            let (condition, reason) = match counts.kind == Consumer::Exec {
                true if counts.failing => (Condition::Failing, "its program does not stay up"),
                true if counts.is_stalled() => (Condition::Stalled, "its program has stopped reading"),
                true if is_losing => (Condition::Losing, "its program is too slow, and misses samples"),
                false if counts.is_stalled() => (Condition::Stalled, "the disk does not answer"),
                false if counts.paused => (Condition::Paused, "it cannot write, since the disk is full or failing"),
                false if is_losing => (Condition::Losing, "the disk does not take all its samples"),
                false if counts.failing => (Condition::Failing, "its decoder's last run failed or timed out"),
                false if is_skipping || counts.waiting_files >= WAITING_FILES => {
                    (Condition::Behind, "its decoder cannot keep up")
                }
                false if is_overdue => {
                    (Condition::Behind, "its decoder is taking too long over one file, and may hang")
                }
                _ => (Condition::Failing, counts.trouble?),
            };
            let reason =
                if counts.kind == Consumer::Archive { format!("its archive: {reason}") } else { reason.into() };
            Some(Fault { output: Some(counts.serial), ..Fault::new(&counts.owner, Part::Output, condition, reason) })
        });
        let faults = faults.collect();
        self.lost.forget_rest();
        self.skipped.forget_rest();
        faults
    }
}
