//! Which of a chain's samples go out, while a retune passes its sinks from one chain to the next.

use std::ops::Range;

use ozyd_audio::Stage;
use ozyd_outputs::Chunk;
use ozyd_protocols::frame::{self, Levels};
use ozyd_ring::{OUTAGE_AFTER, Ring};

use super::Sink;
use super::stretches::{Stretch, Stretches};

/// How far a chain has come in delivering to its sinks.
pub(super) struct Delivery {
    /// The indices that are yet to be published.
    pub(super) indices: Range<u64>,
    /// For the next sample.
    pub(super) flags: frame::Flags,
    /// While another chain has the sinks: the output so far, and its first index.
    pub(super) early: Option<(u64, Vec<f32>)>,
    /// It has published, and has since been heard and on its frequency.
    pub(super) is_flowing: bool,
    /// For the gain at which the stage's meter stands.
    pub(super) dbm_offset: Option<f64>,
}

impl Delivery {
    /// What neither chain could deliver, as while a receiver moves, is a gap.
    pub(super) fn fill_up_to(&self, end: u64, stage: &Stage, ring: &Ring, sinks: &mut [Sink]) {
        let (index, rate) = (self.indices.start, stage.plan().output_rate());
        let missing = end.saturating_sub(index);
        if index > 0 && missing as f64 <= OUTAGE_AFTER.as_secs_f64() * rate.as_f64() {
            let zeros = vec![0.0; stage.plan().parts() * missing as usize];
            let chunk = Chunk { index, utc: ring.utc(index, rate), flags: frame::Flags::GAP, values: &zeros };
            sinks.iter_mut().for_each(|sink| sink.publisher.publish(&chunk));
        }
    }

    pub(super) fn publish(
        &mut self,
        stage: &mut Stage,
        output: (u64, &[f32]),
        ring: &Ring,
        blanks: &[Range<u64>],
        stretches: &mut Stretches,
        sinks: &mut [Sink],
    ) {
        let (index, values) = output;
        if let Some((first, early)) = &mut self.early {
            *first = if early.is_empty() { index } else { *first };
            return early.extend_from_slice(values);
        }
        let (rate, parts, meter) = (stage.plan().output_rate(), stage.plan().parts(), stage.meter());
        let levels = Levels { signal_dbfs: meter.level_dbfs(), noise_dbfs_per_hz: meter.noise_dbfs_per_hz() };
        let peak = stage.take_peak_dbfs_per_hz();
        let due = index.max(self.indices.start)..(index + (values.len() / parts) as u64).min(self.indices.end);
        if due.is_empty() {
            return;
        }
        (self.indices.start, self.is_flowing) = (due.end, true);
        for &Stretch { samples: ref stretch, flags, utc, gain } in stretches.of(ring, blanks, rate, due) {
            let values = &values[parts * (stretch.start - index) as usize..parts * (stretch.end - index) as usize];
            let flags = flags | std::mem::take(&mut self.flags);
            let chunk = Chunk { index: stretch.start, utc, flags, values };
            for Sink { publisher, .. } in &mut *sinks {
                publisher.calibrate(self.dbm_offset);
                publisher.note_gain(stretch.start, gain);
                publisher.set_levels(levels, peak);
                publisher.publish(&chunk);
            }
        }
    }
}
