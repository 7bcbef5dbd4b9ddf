//! A vector of complex numbers, for any instruction set.

use std::ops::{Add, Mul, Sub};

use bytemuck::cast;
use ozyd_dsp::{Complex32, Complex64, narrowed};

use super::{LINE, Lanes, Line};

#[derive(Clone, Copy)]
pub struct Vector<S: Lanes>(S, S::f32s);

/// A factor for every lane, kept so that applying it takes two broadcasts from memory and one shuffle.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Twiddle {
    re: f32,
    /// The bits of two floats: minus the imaginary part, and the imaginary part.
    im: u64,
}

impl From<Complex64> for Twiddle {
    fn from(factor: Complex64) -> Self {
        let Complex32 { re, im } = narrowed(factor);
        Self { re, im: cast([-im, im]) }
    }
}

impl<S: Lanes> Vector<S> {
    pub const LEN: usize = S::C32_LANES;
    /// The vectors in a [`Line`].
    pub const PARTS: usize = LINE / Self::LEN;

    #[inline(always)]
    pub fn splat(simd: S, value: Complex32) -> Self {
        Self(simd, cast(simd.splat_u64s(cast(value))))
    }

    /// The first of `points`.
    #[inline(always)]
    pub fn load(simd: S, points: &[Complex32]) -> Self {
        Self(simd, bytemuck::pod_read_unaligned(bytemuck::cast_slice(&points[..Self::LEN])))
    }

    #[inline(always)]
    pub fn store(self, points: &mut [Complex32]) {
        bytemuck::cast_slice_mut(&mut points[..Self::LEN]).copy_from_slice(bytemuck::bytes_of(&self.1));
    }

    #[inline(always)]
    pub fn load_part(simd: S, line: &Line, part: usize) -> Self {
        Self::load(simd, &line[part * Self::LEN..])
    }

    #[inline(always)]
    pub fn store_part(self, line: &mut Line, part: usize) {
        self.store(&mut line[part * Self::LEN..]);
    }

    /// Stores the lanes of `rows` as lines: lane *l* of row *r* becomes point *r* of line *l*.
    #[inline(always)]
    pub fn store_transposed(rows: [Self; LINE], lines: &mut [Line]) {
        let (simd, lines) = (rows[0].0, &mut lines[..Self::LEN]);
        let mut values = [rows[0].1; LINE];
        for row in 0..LINE {
            values[row] = rows[row].1;
        }
        for part in 0..Self::PARTS {
            let square = &mut values[part * Self::LEN..][..Self::LEN];
            simd.transpose(square);
            for lane in 0..Self::LEN {
                Self(simd, square[lane]).store_part(&mut lines[lane], part);
            }
        }
    }

    /// The first of `weights`, each in both parts of a lane.
    #[inline(always)]
    pub fn load_weights(simd: S, weights: &[f32]) -> Self {
        Self(simd, simd.doubled(weights))
    }

    /// With the real and imaginary parts exchanged.
    #[inline(always)]
    pub fn swapped(self) -> Self {
        Self(self.0, cast(self.0.swap_re_im_c32s(cast(self.1))))
    }

    /// The real parts times those of `gains`, and the imaginary parts likewise.
    #[inline(always)]
    pub fn scaled(self, gains: Self) -> Self {
        Self(self.0, self.0.mul_f32s(self.1, gains.1))
    }

    /// Plus `other`, [scaled](Self::scaled) by `gains`.
    #[inline(always)]
    pub fn plus_scaled(self, other: Self, gains: Self) -> Self {
        Self(self.0, self.0.multiply_add(other.1, gains.1, self.1))
    }

    #[inline(always)]
    pub fn minus_scaled(self, other: Self, gains: Self) -> Self {
        Self(self.0, self.0.multiply_subtract(other.1, gains.1, self.1))
    }

    #[inline(always)]
    pub fn turned(self, twiddle: &Twiddle) -> Self {
        let (re, im) = (self.0.splat_f32s(twiddle.re), cast(self.0.splat_u64s(twiddle.im)));
        self.scaled(Self(self.0, re)).plus_scaled(self.swapped(), Self(self.0, im))
    }
}

impl<S: Lanes> Add for Vector<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0, self.0.add_f32s(self.1, other.1))
    }
}

impl<S: Lanes> Sub for Vector<S> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0, self.0.sub_f32s(self.1, other.1))
    }
}

/// Quickest with the factor that was just loaded on the left.
impl<S: Lanes> Mul for Vector<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(self.0, self.0.product(self.1, other.1))
    }
}
