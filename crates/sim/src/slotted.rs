//! A recording that starts on every edge of a slot of UTC, as a transmission of FT8 or WSPR does.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use ozyd_dsp::{Complex32, Hz};
use ozyd_sources::ReadySource;

use crate::recording::{self, Playback, RecordedSamples, Samples};

/// Clones share the samples.
#[derive(Clone)]
pub struct SlottedRecording {
    signal: RecordedSamples,
    slot: Duration,
    /// As much as fits into a slot. Silence follows it.
    samples: Arc<[Complex32]>,
}

impl SlottedRecording {
    /// `source` must be a file that plays in a loop, and has `length` samples.
    pub fn load(source: &ReadySource, length: u64, slot: Duration) -> Result<Self> {
        let signal = RecordedSamples::of(source);
        let count = length.min((slot.as_secs_f64() * signal.rate.as_f64()) as u64);
        let samples: Arc<[Complex32]> = recording::read(source)?.take(count as usize).collect();
        // Audio goes on the upper sideband alone, since its mirror image would lie on another mode's dial.
        let is_real = samples.iter().all(|sample| sample.im == 0.0);
        Ok(Self { signal: RecordedSamples { is_real, ..signal }, slot, samples })
    }

    /// From where it is by the host's clock. `None` if a receiver at `center` hears none of it.
    pub(crate) fn play(&self, center: Hz, rate: Hz) -> Option<Playback> {
        let (own_rate, slot) = (self.signal.rate.as_f64(), self.slot.as_secs_f64());
        let start = |delay: Duration| -> Samples {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + delay;
            let (samples, length) = (self.samples.clone(), ((slot * own_rate).round() as usize).max(1));
            let first = (now.as_secs_f64() % slot * own_rate) as usize;
            Box::new((first..).map(move |at| samples.get(at % length).copied().unwrap_or_default()))
        };
        let is_heard = (self.signal.center - center).abs() < (rate + self.signal.rate) / 2;
        is_heard.then(|| Playback::new(self.signal, center, rate, start))
    }
}
