//! Phase as a fixed-point fraction of a turn.

use std::f64::consts::TAU;
use std::ops::{Add, Mul, Neg};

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

    pub fn phasor(self) -> Complex64 {
        Complex64::cis(TAU * self.0 as i64 as f64 / 2f64.powi(64))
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
