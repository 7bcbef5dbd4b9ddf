//! The audio filter of AM and FM, which also brings the demodulator's rate down to the output's.

use std::sync::{Arc, LazyLock};

use ozyd_dsp::Edge;
use pulp::Simd;

use crate::lanes;

static EDGE: LazyLock<Edge> = LazyLock::new(|| Edge::new(96.0, 2.5e-4));

/// A derivative from a difference: the series of arcsine, in powers of the second difference.
const UNDO_DROOP: [f64; 5] = [1.0, -1.0 / 24.0, 3.0 / 640.0, -5.0 / 7168.0, 35.0 / 294_912.0];

/// Outputs that are summed side by side, which keeps the processor's multipliers busy.
const AT_ONCE: usize = 4;

/// Frequencies are shares of the input's rate.
#[derive(Clone, Debug)]
pub struct LowPass {
    /// An odd number with time zero at the middle one, after as many zeros as fill whole vectors.
    taps: Arc<[f32]>,
    half: usize,
}

impl LowPass {
    pub fn new(band: f64, transition: f64) -> Self {
        Self::of(&sampled(band, transition, 0.0, 0))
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
        Self::of(&taps)
    }

    fn of(taps: &[f64]) -> Self {
        let zeros = std::iter::repeat_n(0.0, taps.len().next_multiple_of(lanes::WIDEST) - taps.len());
        Self { taps: zeros.chain(taps.iter().map(|&tap| tap as f32)).collect(), half: taps.len() / 2 }
    }

    /// The taps on either side of the middle one.
    pub fn half(&self) -> usize {
        self.half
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
        let kept = low_pass.taps.len() - 1 - low_pass.half + delay * slice;
        Self { low_pass, factor, input: vec![0.0; kept + slice], kept }
    }

    /// Where the next slice is to be written.
    pub fn input(&mut self) -> &mut [f32] {
        &mut self.input[self.kept..]
    }

    #[inline(always)]
    pub fn process<S: Simd>(&mut self, simd: S, out: &mut [f32]) {
        let (taps, factor) = (&*self.low_pass.taps, self.factor);
        let ((groups, rest), mut input) = (out.as_chunks_mut::<AT_ONCE>(), &self.input[..]);
        for group in groups {
            *group = lanes::dots(simd, taps, std::array::from_fn(|n| &input[n * factor..]));
            input = &input[AT_ONCE * factor..];
        }
        for (n, out) in rest.iter_mut().enumerate() {
            [*out] = lanes::dots(simd, taps, [&input[n * factor..]]);
        }
        let slice = self.input.len() - self.kept;
        self.input.copy_within(slice.., 0);
    }
}
