//! What the queues of the whole process hold and have lost, by the kind of reader. The sums outlast every queue.

use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering};

use serde::Serialize;
use strum::{EnumCount, IntoStaticStr, VariantArray};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, EnumCount, IntoStaticStr, VariantArray, Serialize,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Consumer {
    /// Of a server, or of a TCP output.
    #[default]
    Client,
    Udp,
    File,
    Exec,
    Radio,
    Skimmer,
    Archive,
}

/// One count for each kind of reader. It is kept in parts, so that threads do not fight over one cache line.
pub struct Sums([PartialSums; PARTS]);

const PARTS: usize = 32;

#[repr(align(128))]
struct PartialSums([AtomicI64; Consumer::COUNT]);

static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_PART: usize = THREADS.fetch_add(1, Ordering::Relaxed) % PARTS;
}

pub static QUEUED_BYTES: Sums = Sums::new();
/// Samples, or a spectrum's bins, that a queue or the network had no room for.
pub static SKIPPED_SAMPLES: Sums = Sums::new();
/// Readers of bare samples that were too slow.
pub static DISCONNECTED: Sums = Sums::new();

impl Sums {
    const fn new() -> Self {
        Self([const { PartialSums([const { AtomicI64::new(0) }; Consumer::COUNT]) }; PARTS])
    }

    pub fn of(&self, consumer: Consumer) -> u64 {
        // The parts are not read at one instant, so a subtraction may be seen without its addition.
        self.0.iter().map(|part| part.0[consumer as usize].load(Ordering::Relaxed)).sum::<i64>().max(0) as u64
    }

    pub(crate) fn add(&self, consumer: Consumer, count: usize) {
        self.own(consumer).fetch_add(count as i64, Ordering::Relaxed);
    }

    pub(crate) fn subtract(&self, consumer: Consumer, count: usize) {
        self.own(consumer).fetch_sub(count as i64, Ordering::Relaxed);
    }

    fn own(&self, consumer: Consumer) -> &AtomicI64 {
        &self.0[OWN_PART.with(|&part| part)].0[consumer as usize]
    }
}
