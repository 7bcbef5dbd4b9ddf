//! What the queues of the whole process hold and have lost, by the kind of reader. The sums outlast every queue.

use std::sync::atomic::{AtomicU64, Ordering};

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
}

/// One count for each kind of reader.
pub struct Sums([AtomicU64; Consumer::COUNT]);

pub static QUEUED_BYTES: Sums = Sums::new();
/// Samples, or a spectrum's bins, that a queue or the network had no room for.
pub static SKIPPED_SAMPLES: Sums = Sums::new();
/// Readers of bare samples that were too slow.
pub static DISCONNECTED: Sums = Sums::new();

impl Sums {
    const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; Consumer::COUNT])
    }

    pub fn of(&self, consumer: Consumer) -> u64 {
        self.0[consumer as usize].load(Ordering::Relaxed)
    }

    pub(crate) fn add(&self, consumer: Consumer, count: usize) {
        self.0[consumer as usize].fetch_add(count as u64, Ordering::Relaxed);
    }

    pub(crate) fn subtract(&self, consumer: Consumer, count: usize) {
        self.0[consumer as usize].fetch_sub(count as u64, Ordering::Relaxed);
    }
}
