//! A slot on its way from its chain to the store.

use std::time::{Duration, Instant};

use bytes::Bytes;
use ozyd_spots::SlotInfo;
use tokio::sync::watch;

pub struct Slot {
    pub info: SlotInfo,
    pub skimmer: String,
    /// Of 16 bits, as in a WAV file. It is empty if every sample was zero.
    pub audio: Bytes,
    /// For its decoder.
    pub timeout: Duration,
    pub cut_at: Instant,
    pub share: BacklogShare,
}

/// The bytes of all slots that have been cut and are not yet stored.
#[derive(Default)]
pub struct SlotBacklog(watch::Sender<usize>);

/// Counts in the backlog until it is dropped.
pub struct BacklogShare(watch::Sender<usize>, usize);

impl SlotBacklog {
    pub fn add(&self, bytes: usize) -> BacklogShare {
        self.0.send_modify(|sum| *sum += bytes);
        BacklogShare(self.0.clone(), bytes)
    }

    pub fn is_empty(&self) -> bool {
        *self.0.borrow() == 0
    }

    pub async fn at_most(&self, bytes: usize) {
        self.0.subscribe().wait_for(|&sum| sum <= bytes).await.ok();
    }
}

impl Drop for BacklogShare {
    fn drop(&mut self) {
        self.0.send_modify(|sum| *sum -= self.1);
    }
}
