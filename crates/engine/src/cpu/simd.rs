//! Inner loops, compiled for each instruction set and chosen at run time.

use std::sync::LazyLock;

use aligned_vec::{ABox, avec};
use ozyd_dsp::{Complex32, Complex64, Turns, narrowed};
use pulp::{Arch, Simd, WithSimd};

static ARCH: LazyLock<Arch> = LazyLock::new(Arch::new);

/// Starts on a cache line, so that no vector straddles two.
pub type Points = ABox<[Complex32]>;

pub fn zeros(len: usize) -> Points {
    avec![Complex32::ZERO; len].into_boxed_slice()
}

pub fn name() -> &'static str {
    match *ARCH {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(_) => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        Arch::V3(_) => "AVX2",
        #[cfg(target_arch = "aarch64")]
        Arch::Neon(_) => "NEON",
        _ => "no SIMD",
    }
}

/// Lets the compiler vectorise `work`, which must be `#[inline(always)]`, for this processor.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    ARCH.dispatch(work)
}

#[inline(always)]
pub fn dispatch(work: impl WithSimd<Output = ()>) {
    ARCH.dispatch(work);
}

/// Adds `samples` times their real `weights` to `sums`.
#[inline(always)]
pub fn add_weighted(sums: &mut [Complex32], samples: &[Complex32], weights: &[f32]) {
    for ((sum, sample), &weight) in sums.iter_mut().zip(samples).zip(weights) {
        *sum += sample * weight;
    }
}

/// Adds the products of `a` and `b` to `sums`. All are of one length.
pub fn add_products(sums: &mut [Complex32], a: &[Complex32], b: &[Complex32]) {
    struct Work<'a>(&'a mut [Complex32], &'a [Complex32], &'a [Complex32]);
    impl WithSimd for Work<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let (sums, a, b) = (S::as_mut_simd_c32s(self.0), S::as_simd_c32s(self.1), S::as_simd_c32s(self.2));
            for ((sum, &a), &b) in sums.0.iter_mut().zip(a.0).zip(b.0) {
                *sum = simd.mul_add_e_c32s(a, b, *sum);
            }
            for ((sum, a), b) in sums.1.iter_mut().zip(a.1).zip(b.1) {
                *sum += a * b;
            }
        }
    }
    dispatch(Work(sums, a, b));
}

const RAMP: usize = 32;

/// Turns each sample a fixed step further than the last.
pub struct Rotator {
    ramp: [Complex32; RAMP],
    /// From one ramp to the next, in double precision so that no error builds up.
    stride: Complex64,
}

impl Rotator {
    pub fn new(step: Turns) -> Self {
        Self {
            ramp: std::array::from_fn(|i| narrowed((step * i as u64).phasor())),
            stride: (step * RAMP as u64).phasor(),
        }
    }

    /// Writes `input` to `output`, of the same length, the first sample times `phasor`.
    pub fn rotate(&self, phasor: Complex64, input: &[Complex32], output: &mut [Complex32]) {
        struct Work<'a>(&'a Rotator, Complex64, &'a [Complex32], &'a mut [Complex32]);
        impl WithSimd for Work<'_> {
            type Output = ();
            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                let Self(rotator, mut phasor, input, output) = self;
                let ramp = S::as_simd_c32s(&rotator.ramp).0;
                for (input, output) in input.chunks(RAMP).zip(output.chunks_mut(RAMP)) {
                    let (input, output, base) = (S::as_simd_c32s(input), S::as_mut_simd_c32s(output), narrowed(phasor));
                    for ((output, &input), &ramp) in output.0.iter_mut().zip(input.0).zip(ramp) {
                        *output = simd.mul_e_c32s(input, simd.mul_e_c32s(ramp, simd.splat_c32s(base)));
                    }
                    let rest = &rotator.ramp[input.0.len() * S::C32_LANES..];
                    for ((output, input), ramp) in output.1.iter_mut().zip(input.1).zip(rest) {
                        *output = input * (ramp * base);
                    }
                    phasor *= rotator.stride;
                }
            }
        }
        dispatch(Work(self, phasor, input, output));
    }
}
