//! The last stage, for rates that no inverse transform yields: interpolation at exact instants.

use std::sync::LazyLock;

use crate::Turns;
use crate::kaiser::{Edge, Kernel};

static KERNEL: LazyLock<Kernel> = LazyLock::new(|| {
    let edge = Edge::new(138.0, 1e-4);
    let transition = edge.width() / Resampler::TAPS as f64;
    let flat = 1.0 - Resampler::OCCUPIED - transition;
    edge.kernel([-flat, flat], transition)
});

static TABLE: LazyLock<Vec<[[f32; Resampler::TAPS]; 3]>> = LazyLock::new(|| {
    // A parabola through three Chebyshev nodes of each phase.
    let node = 3f64.sqrt() / 4.0;
    let phase = |phase: usize| {
        let mut terms = [[0.0; Resampler::TAPS]; 3];
        for tap in 0..Resampler::TAPS {
            let [before, middle, after] = [-node, 0.0, node].map(|within| {
                let fraction = (phase as f64 + 0.5 + within) / Resampler::PHASES as f64;
                KERNEL.impulse(fraction + Resampler::BEHIND as f64 - tap as f64).re
            });
            let fit = [middle, (after - before) / (2.0 * node), (after + before - 2.0 * middle) / (2.0 * node * node)];
            terms.iter_mut().zip(fit).for_each(|(term, value)| term[tap] = value as f32);
        }
        terms
    };
    (0..Resampler::PHASES).map(phase).collect()
});

/// Output sample *n* lies at input position *n* × `step`.
#[derive(Clone, Copy, Debug)]
pub struct Resampler {
    /// Input samples an output sample, with 64 fractional bits.
    pub step: u128,
}

impl Resampler {
    /// The earlier stages confine the signal to this share of their rate either way, so one kernel serves any ratio.
    pub(super) const OCCUPIED: f64 = 0.23;
    pub const TAPS: usize = 16;
    pub const PHASES: usize = 64;
    /// An output at position *p* uses the inputs from ⌊*p*⌋ − `BEHIND` to ⌊*p*⌋ + `AHEAD`.
    pub const AHEAD: usize = Self::TAPS / 2;
    pub const BEHIND: usize = Self::AHEAD - 1;

    pub(super) fn new(input_rate: i128, output_rate: i128) -> Self {
        let whole = (input_rate / output_rate) as u128;
        Self { step: whole << 64 | u128::from(Turns::of(input_rate, output_rate).0) }
    }

    /// How many outputs lie before input position `position`.
    pub fn outputs_before(&self, position: i64) -> u64 {
        ((position.max(0) as u128) << 64).div_ceil(self.step) as u64
    }

    /// In units of the input's samples.
    pub fn kernel() -> &'static Kernel {
        &KERNEL
    }

    /// For each of `PHASES` stretches between two inputs, the taps as `a + x (b + x c)`, with *x* from -0.5 to 0.5.
    pub fn table() -> &'static [[[f32; Self::TAPS]; 3]] {
        &TABLE
    }
}
