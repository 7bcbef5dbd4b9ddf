//! DFTs of a few points, in registers. Each lane is a transform of its own.

use std::f32::consts::FRAC_1_SQRT_2;

use ozyd_dsp::Complex32;

use super::Direction;
use crate::cpu::simd::{Lanes, Vector};

/// In the order of a transform's passes. Powers of two go first, which leaves the strides odd factors for longest,
/// and so keeps a butterfly's points in different sets of the cache. Twelve goes last, where it needs no registers
/// for twiddles.
pub const RADICES: [usize; 8] = [8, 4, 10, 6, 2, 5, 3, 12];

/// Calls `$function`, whose last generic parameter is one of [`RADICES`].
macro_rules! with_radix {
    ($radix:expr, $function:ident $arguments:tt) => {
        with_radix!($radix, $function $arguments, 2 3 4 5 6 8 10 12)
    };
    ($radix:expr, $function:ident $arguments:tt, $($each:literal)*) => {
        match $radix {
            $($each => $function::<_, $each> $arguments,)*
            _ => unreachable!("a radix with no butterfly"),
        }
    };
}
pub(super) use with_radix;

pub trait Dft<S: Lanes, const RADIX: usize>: Copy {
    fn dft(self, x: [Vector<S>; RADIX]) -> [Vector<S>; RADIX];
}

#[derive(Clone, Copy)]
pub struct Butterflies<S: Lanes> {
    simd: S,
    /// Swapping a number's parts and scaling them by these is a quarter turn in the transform's direction.
    quarter: Vector<S>,
}

impl<S: Lanes> Butterflies<S> {
    #[inline(always)]
    pub fn new(simd: S, direction: Direction) -> Self {
        let sign = direction as i8 as f32;
        Self { simd, quarter: Vector::splat(simd, Complex32::new(-sign, sign)) }
    }

    #[inline(always)]
    fn gain(self, gain: f32) -> Vector<S> {
        Vector::splat(self.simd, Complex32::new(gain, gain))
    }

    /// `a` plus and minus `gain` times a quarter turn of `b`.
    #[inline(always)]
    fn across(self, a: Vector<S>, b: Vector<S>, gain: f32) -> [Vector<S>; 2] {
        let (b, gains) = (b.swapped(), self.quarter.scaled(self.gain(gain)));
        [a.plus_scaled(b, gains), a.minus_scaled(b, gains)]
    }

    /// Good and Thomas's map, by which coprime factors `A` and `B` need no twiddles between them.
    #[inline(always)]
    fn coprime<const A: usize, const B: usize, const RADIX: usize>(
        self,
        mut x: [Vector<S>; RADIX],
    ) -> [Vector<S>; RADIX]
    where
        Self: Dft<S, A> + Dft<S, B>,
    {
        let mut rows = [[x[0]; B]; A];
        for b in 0..B {
            let mut column = [x[0]; A];
            for a in 0..A {
                column[a] = x[(B * a + A * b) % RADIX];
            }
            for (row, value) in rows.iter_mut().zip(self.dft(column)) {
                row[b] = value;
            }
        }
        for row in &mut rows {
            *row = self.dft(*row);
        }
        for k in 0..RADIX {
            x[k] = rows[k % A][k % B];
        }
        x
    }
}

impl<S: Lanes> Dft<S, 2> for Butterflies<S> {
    #[inline(always)]
    fn dft(self, [a, b]: [Vector<S>; 2]) -> [Vector<S>; 2] {
        [a + b, a - b]
    }
}

impl<S: Lanes> Dft<S, 3> for Butterflies<S> {
    #[inline(always)]
    fn dft(self, [a, b, c]: [Vector<S>; 3]) -> [Vector<S>; 3] {
        const SINE: f32 = 0.866_025_4;
        let [first, second] = self.across(a.minus_scaled(b + c, self.gain(0.5)), b - c, SINE);
        [a + (b + c), first, second]
    }
}

impl<S: Lanes> Dft<S, 4> for Butterflies<S> {
    #[inline(always)]
    fn dft(self, [a, b, c, d]: [Vector<S>; 4]) -> [Vector<S>; 4] {
        let [first, third] = self.across(a - c, b - d, 1.0);
        [(a + c) + (b + d), first, (a + c) - (b + d), third]
    }
}

impl<S: Lanes> Dft<S, 5> for Butterflies<S> {
    #[inline(always)]
    fn dft(self, [a, b, c, d, e]: [Vector<S>; 5]) -> [Vector<S>; 5] {
        // Of a fifth of a turn and of two fifths; the second sine is given over the first.
        const COSINES: [f32; 2] = [0.309_017, -0.809_017];
        const SINES: [f32; 2] = [0.951_056_54, 0.618_034];
        let (near, far, ratio) = (self.gain(COSINES[0]), self.gain(COSINES[1]), self.gain(SINES[1]));
        let (outer, inner) = (b + e, c + d);
        let [first, fourth] = self.across(
            a.plus_scaled(outer, near).plus_scaled(inner, far),
            (b - e).plus_scaled(c - d, ratio),
            SINES[0],
        );
        let [third, second] = self.across(
            a.plus_scaled(outer, far).plus_scaled(inner, near),
            (c - d).minus_scaled(b - e, ratio),
            SINES[0],
        );
        [a + (outer + inner), first, second, third, fourth]
    }
}

impl<S: Lanes> Dft<S, 8> for Butterflies<S> {
    #[inline(always)]
    fn dft(self, x: [Vector<S>; 8]) -> [Vector<S>; 8] {
        let (even, odd) = (self.dft([x[0], x[2], x[4], x[6]]), self.dft([x[1], x[3], x[5], x[7]]));
        let ([eighth, _], [_, three_eighths]) = (self.across(odd[1], odd[1], 1.0), self.across(odd[3], odd[3], 1.0));
        let ([second, sixth], gain) = (self.across(even[2], odd[2], 1.0), self.gain(FRAC_1_SQRT_2));
        [
            even[0] + odd[0],
            even[1].plus_scaled(eighth, gain),
            second,
            even[3].minus_scaled(three_eighths, gain),
            even[0] - odd[0],
            even[1].minus_scaled(eighth, gain),
            sixth,
            even[3].plus_scaled(three_eighths, gain),
        ]
    }
}

macro_rules! coprime {
    ($($radix:literal = $a:literal * $b:literal),*) => {$(
        impl<S: Lanes> Dft<S, $radix> for Butterflies<S> {
            #[inline(always)]
            fn dft(self, x: [Vector<S>; $radix]) -> [Vector<S>; $radix] {
                self.coprime::<$a, $b, $radix>(x)
            }
        }
    )*};
}

coprime!(6 = 2 * 3, 10 = 2 * 5, 12 = 4 * 3);
