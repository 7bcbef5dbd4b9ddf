//! Turns each sample a fixed step further than the last.

use ozyd_dsp::{Complex32, Complex64, Turns, narrowed};

use super::simd::{Lanes, Vector};

pub const RAMP: usize = 32;

/// A sample's phasor is its place's in the ramp, times that of the start of its run of [`RAMP`] samples.
#[repr(align(64))]
pub struct Rotator {
    pub ramp: [Complex32; RAMP],
    /// From one run to the next, in double precision so that no error builds up.
    stride: Complex64,
}

impl Rotator {
    pub fn new(step: Turns) -> Self {
        Self {
            ramp: std::array::from_fn(|i| narrowed((step * i as u64).phasor())),
            stride: (step * RAMP as u64).phasor(),
        }
    }

    /// The phasor at the start of each run.
    #[inline(always)]
    pub fn starts(&self, mut phasor: Complex64) -> impl Iterator<Item = Complex32> + use<> {
        let stride = self.stride;
        std::iter::repeat_with(move || {
            let start = narrowed(phasor);
            phasor *= stride;
            start
        })
    }

    /// Writes `input` to `output`, of the same length, the first sample times `phasor`.
    #[inline(always)]
    pub fn rotate<S: Lanes>(&self, simd: S, phasor: Complex64, input: &[Complex32], output: &mut [Complex32]) {
        let (input, output, mut starts) =
            (input.as_chunks::<RAMP>(), output.as_chunks_mut::<RAMP>(), self.starts(phasor));
        for ((input, output), start) in input.0.iter().zip(output.0).zip(&mut starts) {
            self.rotate_run(simd, start, input, output);
        }
        self.rotate_run(simd, starts.next().unwrap_or_default(), input.1, output.1);
    }

    #[inline(always)]
    fn rotate_run<S: Lanes>(&self, simd: S, start: Complex32, input: &[Complex32], output: &mut [Complex32]) {
        let (len, starts) = (Vector::<S>::LEN, Vector::splat(simd, start));
        for ((output, input), ramp) in
            output.chunks_exact_mut(len).zip(input.chunks_exact(len)).zip(self.ramp.chunks_exact(len))
        {
            (Vector::load(simd, input) * (starts * Vector::load(simd, ramp))).store(output);
        }
        for i in input.len() / len * len..input.len() {
            output[i] = input[i] * (self.ramp[i] * start);
        }
    }
}
