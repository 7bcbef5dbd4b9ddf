//! Inner loops are compiled for each instruction set, and one is chosen at run time.

mod lanes;
mod vector;

use aligned_vec::{ABox, AVec};
use bytemuck::Zeroable;
use ozyd_dsp::Complex32;

pub use self::lanes::Lanes;
pub use self::vector::{Twiddle, Vector};

/// The points in a cache line, which is a whole number of vectors in every instruction set.
pub const LINE: usize = 8;
pub type Line = [Complex32; LINE];

/// Starts on a cache line, so that no vector straddles two.
pub type Buffer<T = Complex32> = ABox<[T]>;

pub fn zeros<T: Zeroable + Clone>(len: usize) -> Buffer<T> {
    AVec::from_iter(0, std::iter::repeat_n(T::zeroed(), len)).into_boxed_slice()
}

/// Each holds the proof that this processor has it.
#[derive(Clone, Copy, Debug)]
pub enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    Scalar,
}

/// Compiles `$work` for each instruction set, with `$simd` as its [`Lanes`], and runs the one for `$set`.
/// What it calls must be `#[inline(always)]`, or use [`Lanes::run`] itself.
macro_rules! dispatch {
    ($set:expr, |$simd:ident| $work:expr) => {{
        use $crate::cpu::simd::{InstructionSet, Lanes};
        match $set {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512($simd) => $simd.run(
                #[inline(always)]
                || $work,
            ),
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2($simd) => $simd.run(
                #[inline(always)]
                || $work,
            ),
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon($simd) => $simd.run(
                #[inline(always)]
                || $work,
            ),
            InstructionSet::Scalar => {
                let $simd = pulp::Scalar128b;
                $simd.run(
                    #[inline(always)]
                    || $work,
                )
            }
        }
    }};
}
pub(super) use dispatch;

impl InstructionSet {
    /// Those that this processor has, the widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let sets = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Self::Neon),
            Some(Self::Scalar),
        ];
        sets.into_iter().flatten()
    }

    pub fn widest() -> Self {
        Self::available().next().unwrap_or(Self::Scalar)
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "NEON",
            Self::Scalar => "no SIMD",
        }
    }

    /// Lets the compiler vectorise `work`, which must be `#[inline(always)]`.
    #[inline(always)]
    pub(super) fn vectorised<T>(self, work: impl FnOnce() -> T) -> T {
        dispatch!(self, |simd| work())
    }
}
