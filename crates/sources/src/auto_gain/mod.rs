//! `gain_db = "auto"`: watches a ring for overload, and says when the radio's gain should change.

mod policy;

use ozyd_ring::{Flags, Ring};
use policy::{Policy, SLOT_SECONDS};
use tracing::info;

/// It outlasts a connection, so a radio that comes back has the gain that it left with.
pub struct AutoGain {
    policy: Policy,
    /// Where the next slot begins. `None` until the radio has the gain that it was last given.
    next_slot: Option<u64>,
    /// The largest sample since the last slot, on a radio whose samples are its ADC's.
    peak: Option<f32>,
}

impl AutoGain {
    /// `gains` are those that the radio has, in dB and ascending. It starts at the one nearest to `first`.
    pub fn new(gains: Vec<f64>, first: f64) -> Self {
        Self { policy: Policy::new(gains, first), next_slot: None, peak: None }
    }

    pub fn gain_db(&self) -> f64 {
        self.policy.gain_db()
    }

    /// From `index` on, the samples and their overload flag are those of [`Self::gain_db`].
    pub fn applied(&mut self, index: u64) {
        (self.next_slot, self.peak) = (Some(index), None);
    }

    /// Whether the radio has yet to be given [`Self::gain_db`].
    pub fn is_pending(&self) -> bool {
        self.next_slot.is_none()
    }

    /// As a fraction of full scale.
    pub fn note_peak(&mut self, peak: f32) {
        self.peak = Some(self.peak.unwrap_or_default().max(peak));
    }

    /// Goes through what has come since the last call. A new gain is to be given to the radio, and then `applied`.
    pub fn next_step(&mut self, ring: &Ring) -> Option<f64> {
        let (length, end) = ((SLOT_SECONDS * ring.rate().as_f64()).ceil() as u64, ring.totals().samples);
        let (first, before) = (self.next_slot.filter(|first| first + length <= end)?, self.gain_db());
        let peak = self.peak.take();
        for start in (first..=end - length).step_by(length as usize) {
            self.next_slot = Some(start + length);
            let flags = ring.flags(start..start + length);
            // Missing samples say nothing of the signal.
            if flags & (Flags::GAP | Flags::OVERLOAD) == Flags::GAP {
                continue;
            }
            if let Some(after) = self.policy.observe(flags.contains(Flags::OVERLOAD), peak) {
                let why = if after < before { "the ADC is overloaded" } else { "the ADC has room" };
                info!("gain_db goes from {before:.1} to {after:.1}: {why}");
                self.next_slot = None;
                return Some(after);
            }
        }
        None
    }
}
