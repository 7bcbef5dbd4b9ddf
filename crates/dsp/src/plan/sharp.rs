//! The second stage, for filters too long for the shared overlap: a partitioned convolution at the chain's own rate.

use num_complex::{Complex32, Complex64};
use rustfft::FftPlanner;

use crate::kaiser::Kernel;
use crate::{narrowed, smooth};

/// Each block transforms its samples and the previous block's, padded with zeros to `size`. The last `partitions`
/// of those spectra, each times its part of `responses`, sum to a spectrum whose inverse holds the block's output
/// from sample `hop` on. So a filter of any length adds no wait beyond its own delay.
#[derive(Debug)]
pub struct Sharp {
    pub size: usize,
    pub partitions: usize,
    /// Half the filter, in samples.
    pub delay: usize,
    /// `partitions` spectra of `size` bins, with the transforms' scale; the first is for the newest block.
    pub responses: Vec<Complex32>,
    /// In hertz from the chain's frequency, and seconds.
    pub kernel: Kernel,
}

impl Sharp {
    /// Partitions are summed in runs of this many, which keeps rounding under the stop band in the longest filters.
    pub const RUN: usize = 64;

    pub(super) fn new(kernel: Kernel, rate: f64, hop: usize) -> Self {
        // A power of two transforms sooner than a slightly smaller size does.
        let size = Some((2 * hop).next_power_of_two())
            .filter(|size| 2 * size <= 5 * hop)
            .unwrap_or_else(|| smooth::at_least(2 * hop));
        let delay = (kernel.duration * rate / 2.0) as usize;
        let taps: Vec<_> = (0..=2 * delay).map(|i| kernel.impulse((i as f64 - delay as f64) / rate) / rate).collect();
        let partitions = taps.len().div_ceil(hop);
        let mut spectra = vec![Complex64::ZERO; partitions * size];
        for (spectrum, part) in spectra.chunks_mut(size).zip(taps.chunks(hop)) {
            spectrum[..part.len()].copy_from_slice(part);
        }
        FftPlanner::new().plan_fft_forward(size).process(&mut spectra);
        let responses = spectra.iter().map(|bin| narrowed(bin / size as f64)).collect();
        Self { size, partitions, delay, responses, kernel }
    }
}
