//! The noise estimate of each receiver, fed by spectra that no output sees.

use std::ops::Range;

use ozyd_audio::Noise;
use ozyd_dsp::Geometry;
use ozyd_engine::{Engine, StreamId};
use ozyd_ring::{Flags, Ring};

/// Each is kept with the id of its spectrum.
#[derive(Default)]
pub struct NoiseEstimates(Vec<(StreamId, Noise)>);

impl NoiseEstimates {
    pub fn start(engine: &mut Engine, geometry: &Geometry, receivers: Range<usize>) -> Self {
        let estimates: Vec<_> = receivers.map(|receiver| (StreamId::fresh(), Noise::new(geometry, receiver))).collect();
        estimates.iter().for_each(|(id, noise)| engine.add_spectrum(*id, noise.plan().clone()));
        Self(estimates)
    }

    /// The estimate that this row has changed, if any. It holds still in a gap, and across a step of the gain.
    pub fn row(&mut self, ring: &Ring, stream: StreamId, index: u64, values: &[f32]) -> Option<&Noise> {
        let (_, noise) = self.0.iter_mut().find(|(id, _)| *id == stream)?;
        let samples = noise.samples_of(index);
        let (gain, until) = ring.gain(samples.start);
        if until < samples.end || ring.flags(samples).contains(Flags::GAP) {
            return None;
        }
        noise.follow_input_gain(gain.db.unwrap_or_default() as f32);
        noise.update(values);
        Some(noise)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Noise> {
        self.0.iter().map(|(_, noise)| noise)
    }
}
