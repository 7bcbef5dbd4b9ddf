//! The first stage of every chain: weigh some bins of the shared transform, and turn them back into samples.

use crate::Geometry;
use crate::kaiser::{Edge, Kernel};

/// Chains with equal filters share one, wherever they are tuned: it is centred on the nearest bin, and is half a
/// bin wider in the passband and half a bin narrower at the stop band than it was asked to be.
#[derive(Debug)]
pub struct Coarse {
    /// Points in the inverse transform.
    pub size: usize,
    /// Samples that a block yields.
    pub hop: usize,
    /// Samples by which they trail the end of the block.
    pub delay: usize,
    /// The bin of the first weight, from the bin nearest to the chain's frequency.
    pub first_bin: i64,
    /// Real gains, with the transforms' scale. Weights past `size` fold onto the first ones, as decimation would.
    pub weights: Vec<f32>,
    /// What the weights sample, in hertz from the nearest bin, and seconds.
    pub kernel: Kernel,
}

impl Coarse {
    /// The sharpest transition that fits the overlap, with an inverse transform of `size`.
    pub(super) fn sharpest(geometry: &Geometry, edge: &Edge, size: usize) -> f64 {
        let duration = (2 * Self::delay_for(geometry, size)) as f64 / (size as f64 * geometry.bin_width());
        edge.width() / duration + geometry.bin_width()
    }

    pub(super) fn new(geometry: &Geometry, edge: &Edge, size: usize, [low, high]: [f64; 2], transition: f64) -> Self {
        let bin = geometry.bin_width();
        let kernel = edge.kernel([low - bin / 2.0, high + bin / 2.0], transition - bin);
        let bins = ((low - transition) / bin + 0.5).ceil() as i64..=((high + transition) / bin - 0.5).floor() as i64;
        Self {
            size,
            hop: size * geometry.hop / geometry.size,
            delay: Self::delay_for(geometry, size),
            first_bin: *bins.start(),
            weights: bins.map(|k| (edge.gain(&kernel, k as f64 * bin) / geometry.size as f64) as f32).collect(),
            kernel,
        }
    }

    fn delay_for(geometry: &Geometry, size: usize) -> usize {
        size * geometry.overlap() / geometry.size / 2
    }

    /// Samples at the start of the inverse transform that the wrap-around spoils.
    pub fn skip(&self) -> usize {
        self.size - self.hop - self.delay
    }
}
