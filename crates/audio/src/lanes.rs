//! Inner loops that use the processor's vector registers. They must be inlined into a function that `pulp` has compiled
//! for this processor, as [`crate::Stage`] sees to.

use std::f32::consts::{FRAC_PI_2, PI};

use pulp::Simd;

/// The widest vector holds this many floats, so a multiple of it leaves no rest.
pub const WIDEST: usize = 16;

/// The arctangent over its argument, in powers of that squared, from the highest. It is within 2e-8 up to 1
/// (Abramowitz and Stegun, 4.4.49).
const ARCTANGENT: [f64; 9] = [
    0.0028662257,
    -0.0161657367,
    0.0429096138,
    -0.07528964,
    0.1065626393,
    -0.1420889944,
    0.1999355085,
    -0.3333314528,
    1.0,
];

/// The sums of the products of `a` with each of `others`, which are at least as long.
#[inline(always)]
pub fn dots<S: Simd, const N: usize>(simd: S, a: &[f32], others: [&[f32]; N]) -> [f32; N] {
    let (vectors, rest) = S::as_simd_f32s(a);
    let mut theirs = [vectors; N];
    for n in 0..N {
        theirs[n] = &S::as_simd_f32s(others[n]).0[..vectors.len()];
    }
    let mut sums = [simd.splat_f32s(0.0); N];
    for (position, &vector) in vectors.iter().enumerate() {
        for n in 0..N {
            sums[n] = simd.mul_add_e_f32s(vector, theirs[n][position], sums[n]);
        }
    }
    let mut results = [0.0; N];
    for n in 0..N {
        let pairs = rest.iter().zip(&others[n][a.len() - rest.len()..]);
        results[n] = pairs.fold(simd.reduce_sum_f32s(sums[n]), |sum, (a, b)| sum + a * b);
    }
    results
}

/// The largest magnitude.
#[inline(always)]
pub fn peak<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let ((vectors, rest), mut peaks) = (S::as_simd_f32s(values), simd.splat_f32s(0.0));
    for &vector in vectors {
        peaks = simd.max_f32s(peaks, simd.abs_f32s(vector));
    }
    rest.iter().fold(simd.reduce_max_f32s(peaks), |peak, value| peak.max(value.abs()))
}

/// Multiplies by a gain that goes in a straight line from `from` to `to`, which the last value gets.
#[inline(always)]
pub fn ramp(values: &mut [f32], from: f32, to: f32) {
    let step = (from - to) / values.len() as f32;
    // It is counted from the lower gain, which may be too small to survive a subtraction.
    let (lower, origin) = if to < from { (to, values.len() as i32 - 1) } else { (from, -1) };
    for (position, value) in values.iter_mut().enumerate() {
        *value *= lower + step * (origin - position as i32) as f32;
    }
}

/// The angle of a point, as `atan2` gives it, but with no branch and no call. The origin's is zero.
#[inline(always)]
pub fn angle(x: f32, y: f32) -> f32 {
    let is_steep = y.abs() > x.abs();
    let (small, large) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let tangent = small / if large > 0.0 { large } else { 1.0 };
    let (square, mut sum) = (tangent * tangent, ARCTANGENT[0] as f32);
    for &weight in &ARCTANGENT[1..] {
        sum = sum * square + weight as f32;
    }
    let in_quadrant = if is_steep { FRAC_PI_2 - sum * tangent } else { sum * tangent };
    (if x < 0.0 { PI - in_quadrant } else { in_quadrant }).copysign(y)
}

#[test]
fn an_angle_is_the_arctangent_all_the_way_round() {
    for (thousandths, radius) in (-3141..=3141).zip([1e-15, 1.0, 3e7].into_iter().cycle()) {
        let (sine, cosine) = (f64::from(thousandths) / 1000.0).sin_cos();
        let [x, y] = [cosine, sine].map(|part| (part * radius) as f32);
        assert!((f64::from(angle(x, y)) - f64::from(y).atan2(x.into())).abs() < 4e-7, "{thousandths}");
    }
    assert_eq!(angle(-0.0, 0.0), 0.0);
}
