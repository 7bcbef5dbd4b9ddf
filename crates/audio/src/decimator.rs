//! The audio filter of AM and FM, which also brings the demodulator's rate down to the output's.

use std::sync::{Arc, LazyLock};

use ozyd_dsp::Edge;

use crate::lanes;

static EDGE: LazyLock<Edge> = LazyLock::new(|| Edge::new(96.0, 2.5e-4));

/// A derivative from a difference: the series of arcsine, in powers of the second difference.
const UNDO_DROOP: [f64; 5] = [1.0, -1.0 / 24.0, 3.0 / 640.0, -5.0 / 7168.0, 35.0 / 294_912.0];

/// An odd number of taps, with time zero at the middle one. Frequencies are shares of the input's rate.
#[derive(Clone, Debug)]
pub struct LowPass(Arc<[f32]>);

impl LowPass {
    pub fn new(band: f64, transition: f64) -> Self {
        Self(sampled(band, transition, 0.0, 0).iter().map(|&tap| tap as f32).collect())
    }

    /// For input that is the mean over each sample's interval, as a difference of phases is. That comes half a
    /// sample late and droops, and this filter undoes both.
    pub fn for_differences(band: f64, transition: f64) -> Self {
        let mut term = sampled(band, transition, 0.5, UNDO_DROOP.len());
        let mut taps = vec![0.0; term.len()];
        for weight in UNDO_DROOP {
            taps.iter_mut().zip(&term).for_each(|(tap, term)| *tap += weight * term);
            let padded = [&[0.0], &term[..], &[0.0]].concat();
            term = padded.windows(3).map(|three| three[0] - 2.0 * three[1] + three[2]).collect();
        }
        Self(taps.iter().map(|&tap| tap as f32).collect())
    }

    /// The taps on either side of the middle one.
    pub fn half(&self) -> usize {
        self.0.len() / 2
    }
}

fn sampled(band: f64, transition: f64, lateness: f64, padding: usize) -> Vec<f64> {
    let kernel = EDGE.kernel([-band, band], transition);
    let half = (kernel.duration / 2.0) as i32 + padding as i32;
    (-half..=half).map(|tap| kernel.impulse(f64::from(tap) - lateness).re).collect()
}

pub struct Decimator {
    low_pass: LowPass,
    factor: usize,
    /// What the next output needs of earlier input, then the newest slice.
    input: Vec<f32>,
    kept: usize,
}

impl Decimator {
    /// Takes `slice` samples at a time, and answers `delay` slices later.
    pub fn new(low_pass: LowPass, factor: usize, slice: usize, delay: usize) -> Self {
        let kept = low_pass.half() + delay * slice;
        Self { low_pass, factor, input: vec![0.0; kept + slice], kept }
    }

    /// Where the next slice is to be written.
    pub fn input(&mut self) -> &mut [f32] {
        &mut self.input[self.kept..]
    }

    pub fn process(&mut self, out: &mut [f32]) {
        let taps = &self.low_pass.0;
        for (out, window) in out.iter_mut().zip(self.input.windows(taps.len()).step_by(self.factor)) {
            *out = lanes::dot(taps, window);
        }
        let slice = self.input.len() - self.kept;
        self.input.copy_within(slice.., 0);
    }
}
