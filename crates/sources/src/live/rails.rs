//! Overload, for a radio that has no flag for it: samples at the rails are counted on their way into the ring.

use std::time::Instant;

use ozyd_diagnostics::Tally;
use ozyd_dsp::Peak;
use ozyd_ring::{Closed, Flags, Writer};
use tracing::warn;

/// A sample at the rails flags this many seconds around it. So much also stays in the cache until it is copied.
const SLICE: f64 = 0.001;

#[derive(Default)]
pub struct RailCounter {
    warning: Tally,
}

impl RailCounter {
    /// Appends bare samples, and gives the largest as a fraction of full scale.
    pub fn push(&mut self, writer: &mut Writer, bytes: &[u8]) -> Result<f32, Closed> {
        let (layout, rate) = (writer.ring().layout(), writer.ring().rate().as_f64());
        let (mut largest, mut all_at_rails) = (0f32, 0);
        for slice in bytes.chunks((SLICE * rate).ceil() as usize * layout.frame_bytes) {
            let (peak, samples) = (Peak::of(layout.encoding, slice), (slice.len() / layout.frame_bytes) as u64);
            // The ring counts instants, and several receivers may clip in the same one.
            let at_rails = peak.at_rails.min(samples);
            if at_rails > 0 {
                writer.flag_overload(samples, at_rails);
            }
            writer.push(slice, Flags::empty())?;
            (largest, all_at_rails) = (largest.max(peak.largest), all_at_rails + at_rails);
        }
        if all_at_rails > 0
            && let Some(sum) = self.warning.add(all_at_rails, Instant::now())
        {
            warn!("the ADC is overloaded: {sum} samples were at full scale");
        }
        Ok(largest)
    }
}
