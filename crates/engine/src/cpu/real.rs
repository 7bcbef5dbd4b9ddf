//! The bins of real samples, from a transform of half the size that took them in pairs as complex points.

use ozyd_dsp::{Complex32, Complex64, Turns};

use super::rotator::{RAMP, Rotator};
use super::simd::InstructionSet;

/// With *a* the pairs' bin *k* and *b* the conjugate of their bin −*k*, the even samples' transform is (*a* + *b*) / 2
/// and the odd ones' is (*a* − *b*) / 2j. A twiddle joins the two.
pub struct Separator {
    set: InstructionSet,
    step: Turns,
    twiddles: Rotator,
}

impl Separator {
    /// `size` counts real samples.
    pub fn new(set: InstructionSet, size: usize) -> Self {
        let step = Turns::of(-1, size as i128);
        Self { set, step, twiddles: Rotator::new(step) }
    }

    /// Fills `bins` from bin `first` on. `direct` holds as many of the pairs' bins from `first` on, and `mirrored` as
    /// many up to −`first`.
    pub fn run(&self, first: usize, direct: &[Complex32], mirrored: &[Complex32], bins: &mut [Complex32]) {
        let starts = self.twiddles.starts((self.step * first as u64).phasor() * Complex64::new(0.0, -0.5));
        let runs = bins.chunks_mut(RAMP).zip(direct.chunks(RAMP)).zip(mirrored.rchunks(RAMP)).zip(starts);
        self.set.vectorised(
            #[inline(always)]
            || {
                for (((bins, direct), mirrored), start) in runs {
                    let pairs = direct.iter().zip(mirrored.iter().rev());
                    for ((bin, (a, b)), ramp) in bins.iter_mut().zip(pairs).zip(&self.twiddles.ramp) {
                        *bin = (a + b.conj()) * 0.5 + (a - b.conj()) * (ramp * start);
                    }
                }
            },
        );
    }
}
