//! Phase as a fixed-point fraction of a turn.

use std::f64::consts::TAU;
use std::ops::{Add, Mul, Neg};
use std::sync::LazyLock;

use num_complex::Complex64;

/// A phase in units of 2^-64 turns. It wraps exactly, so a step times an index is as good after a year as at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Turns(pub u64);

impl Turns {
    /// The fractional part of `numerator / denominator`, for a denominator under 2^96.
    pub fn of(numerator: i128, denominator: i128) -> Self {
        let (rest, denominator) = ((numerator.rem_euclid(denominator) as u128) << 32, denominator as u128);
        let (high, low) = (rest / denominator, ((rest % denominator) << 32) / denominator);
        Self((high << 32 | low) as u64)
    }

    /// Good to 1e-14, and several times as quick as a sine and a cosine.
    #[inline]
    pub fn phasor(self) -> Complex64 {
        static COARSE: LazyLock<[Complex64; 256]> =
            LazyLock::new(|| std::array::from_fn(|n| Complex64::cis(TAU * n as f64 / 256.0)));
        let x = ((self.0 << 8) as i64) as f64 * (TAU / 2f64.powi(72));
        let (nearest, square) = (self.0.wrapping_add(1 << 55) >> 56, x * x);
        let cosine = 1.0 + square * (square * (1.0 / 24.0) - 0.5);
        COARSE[nearest as usize] * Complex64::new(cosine, x + x * square * (square * (1.0 / 120.0) - 1.0 / 6.0))
    }
}

impl Add for Turns {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Neg for Turns {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}

impl Mul<u64> for Turns {
    type Output = Self;
    fn mul(self, count: u64) -> Self {
        Self(self.0.wrapping_mul(count))
    }
}

#[test]
fn a_phasor_is_a_cosine_and_a_sine() {
    for thousandths in 0..1000 {
        let error = Turns::of(thousandths, 1000).phasor() - Complex64::cis(TAU * thousandths as f64 / 1000.0);
        assert!(error.norm() < 1e-14, "{thousandths}");
    }
}
