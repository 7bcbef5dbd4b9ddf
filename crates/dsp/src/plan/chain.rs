//! A chain: what is asked, and what is run.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::{Coarse, Resampler, Sharp};
use crate::{Geometry, Hz, Turns};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChainSpec {
    pub receiver: usize,
    /// The chain's frequency less the receiver's centre.
    pub offset: Hz,
    pub rate: u32,
    /// From the chain's frequency: flat to 0.01 dB between these.
    pub passband: [Hz; 2],
    /// From each end of the passband to the stop band.
    pub transition: Hz,
    pub stopband_db: f64,
}

impl ChainSpec {
    pub const DEFAULT_STOPBAND_DB: f64 = 120.0;

    /// The default I/Q filter on the first receiver: flat over four fifths of `rate`.
    pub fn iq(offset: Hz, rate: u32) -> Self {
        let tenth = Hz::new(rate.into()) / 10;
        let passband = [tenth * -4, tenth * 4];
        Self { receiver: 0, offset, rate, passband, transition: tenth, stopband_db: Self::DEFAULT_STOPBAND_DB }
    }

    /// The same, with the passband cut down to what the receiver covers, if any of it is covered.
    pub fn clipped_to(self, geometry: &Geometry) -> Self {
        let [low, high] = geometry.coverage().map(|end| end - self.offset);
        let passband = [self.passband[0].max(low), self.passband[1].min(high)];
        if passband[0] < passband[1] { Self { passband, ..self } } else { self }
    }
}

/// Everything about a chain but its tuning. Chains with equal filters share one.
#[derive(Debug)]
pub struct FilterPlan {
    pub coarse: Coarse,
    pub sharp: Option<Sharp>,
    pub resampler: Option<Resampler>,
}

impl FilterPlan {
    /// The index, at the coarse stage's rate, of the first filtered sample that `block` yields.
    pub fn first_filtered(&self, block: u64) -> i64 {
        (block * self.coarse.hop as u64) as i64 - self.filter_delay() as i64
    }

    /// Samples at the coarse stage's rate by which the filters trail the input.
    pub fn filter_delay(&self) -> usize {
        self.coarse.delay + self.sharp.as_ref().map_or(0, |sharp| sharp.delay)
    }

    /// The indices of the samples that `block` yields. The first blocks yield some from before index 0.
    pub fn outputs(&self, block: u64) -> Range<i64> {
        let first = |block: u64| match self.resampler {
            Some(resampler) => resampler.outputs_before(self.first_filtered(block) - Resampler::AHEAD as i64) as i64,
            None => self.first_filtered(block),
        };
        first(block)..first(block + 1)
    }

    /// The most samples that any block yields.
    pub fn most_outputs(&self) -> usize {
        let hop = self.coarse.hop;
        self.resampler.map_or(hop, |resampler| resampler.outputs_before(hop as i64) as usize)
    }

    /// A block's work, in transform points or what costs as much.
    pub fn work(&self) -> usize {
        let sharp = self.sharp.as_ref().map_or(0, |sharp| 2 * sharp.size + sharp.responses.len() / 4);
        self.coarse.size + sharp + self.resampler.map_or(0, |_| 4 * self.most_outputs())
    }

    /// The most complex values that a chain carries from block to block.
    pub fn state_len(&self) -> usize {
        let hop = self.coarse.hop;
        self.sharp.as_ref().map_or(0, |sharp| 2 * hop + sharp.responses.len())
            + self.resampler.map_or(0, |_| Resampler::TAPS + hop)
    }

    /// How many earlier blocks that state stems from.
    pub fn memory_blocks(&self) -> usize {
        self.sharp.as_ref().map_or(0, |sharp| sharp.partitions)
            + self.resampler.map_or(0, |_| Resampler::TAPS.div_ceil(self.coarse.hop))
    }

    /// The first index that is right in a chain whose first block is `block`: before it the filters are filling.
    pub fn first_settled(&self, block: u64) -> u64 {
        let filtered = self.first_filtered(block) + self.sharp.as_ref().map_or(0, |sharp| 2 * sharp.delay as i64);
        match self.resampler {
            _ if block == 0 => 0,
            Some(resampler) => resampler.outputs_before(filtered + Resampler::BEHIND as i64),
            None => filtered.max(0) as u64,
        }
    }
}

/// Where a chain's bins lie, and the rotation that takes out the rest of its frequency.
///
/// Sample *i* of block *k* turns by `start + k × per_block + i × per_sample`, so no phase is carried between blocks.
#[derive(Clone, Copy, Debug)]
pub struct Mixer {
    /// The bin that the filter is centred on; negative below the receiver's centre.
    pub nearest_bin: i64,
    /// The bin of the first weight, from 0 to the transform's size. Later ones wrap.
    pub first_bin: usize,
    pub start: Turns,
    pub per_block: Turns,
    pub per_sample: Turns,
}

impl Mixer {
    pub(super) fn new(geometry: &Geometry, coarse: &Coarse, offset: Hz) -> Self {
        let nearest_bin = (offset.as_f64() / geometry.bin_width()).round() as i64;
        let first_bin = nearest_bin + coarse.first_bin;
        let (offset, rate) = (i128::from(offset.microhertz()), i128::from(geometry.rate.microhertz()));
        let wanted = Turns::of(offset * geometry.size as i128, rate * coarse.size as i128);
        let taken_by_bins = Turns::of(first_bin.into(), coarse.size as i128);
        Self {
            nearest_bin,
            first_bin: first_bin.rem_euclid(geometry.size as i64) as usize,
            start: taken_by_bins * coarse.skip() as u64 + wanted * coarse.delay as u64,
            per_block: Turns::of(-offset * geometry.hop as i128, rate),
            per_sample: taken_by_bins + -wanted,
        }
    }
}

#[derive(Clone, Debug)]
pub struct ChainPlan {
    pub spec: ChainSpec,
    pub geometry: Geometry,
    pub filter: Arc<FilterPlan>,
    pub tuning: Mixer,
}

impl ChainPlan {
    pub fn rate(&self) -> Hz {
        Hz::new(self.spec.rate.into())
    }

    /// The rate between the stages, in hertz.
    pub fn coarse_rate(&self) -> f64 {
        self.geometry.bin_width() * self.filter.coarse.size as f64
    }

    /// How far a block's last output trails its last input.
    pub fn delay(&self) -> Duration {
        let samples = self.filter.filter_delay() + self.filter.resampler.map_or(0, |_| Resampler::AHEAD);
        Duration::from_secs_f64(samples as f64 / self.coarse_rate())
    }
}
