//! Products, point by point. With `ADD` they add to `sums`, and without it they replace them.

use ozyd_dsp::Complex32;

use super::simd::{Lanes, Vector};

/// Of `points` and real `weights`, as many as there are weights. Nothing is fused, so a point rounds alike wherever it lies.
#[inline(always)]
pub fn weigh<S: Lanes, const ADD: bool>(simd: S, sums: &mut [Complex32], points: &[Complex32], weights: &[f32]) {
    let (len, sums, points) = (Vector::<S>::LEN, &mut sums[..weights.len()], &points[..weights.len()]);
    for ((sums, points), weights) in
        sums.chunks_exact_mut(len).zip(points.chunks_exact(len)).zip(weights.chunks_exact(len))
    {
        let (points, weights) = (Vector::load(simd, points), Vector::load_weights(simd, weights));
        if ADD { Vector::load(simd, sums) + points.scaled(weights) } else { points.scaled(weights) }.store(sums);
    }
    for i in weights.len() / len * len..weights.len() {
        sums[i] = if ADD { sums[i] + points[i] * weights[i] } else { points[i] * weights[i] };
    }
}

/// Of `a` and `b`. All are of one length.
#[inline(always)]
pub fn multiply<S: Lanes, const ADD: bool>(simd: S, sums: &mut [Complex32], a: &[Complex32], b: &[Complex32]) {
    let len = Vector::<S>::LEN;
    for ((sums, a), b) in sums.chunks_exact_mut(len).zip(a.chunks_exact(len)).zip(b.chunks_exact(len)) {
        let products = Vector::load(simd, a) * Vector::load(simd, b);
        if ADD { Vector::load(simd, sums) + products } else { products }.store(sums);
    }
    for i in sums.len() / len * len..sums.len() {
        sums[i] = if ADD { sums[i] + a[i] * b[i] } else { a[i] * b[i] };
    }
}

/// Sets `sums` to `newest` and `oldest` times their `responses`, and has the one take the other's place.
#[inline(always)]
pub fn multiply_and_replace<S: Lanes>(
    simd: S,
    sums: &mut [Complex32],
    newest: &[Complex32],
    oldest: &mut [Complex32],
    responses: [&[Complex32]; 2],
) {
    let (len, size) = (Vector::<S>::LEN, sums.len());
    let spectra = newest.chunks_exact(len).zip(oldest.chunks_exact_mut(len));
    let gains = responses[0].chunks_exact(len).zip(responses[1].chunks_exact(len));
    for ((sums, (newest, oldest)), (first, last)) in sums.chunks_exact_mut(len).zip(spectra).zip(gains) {
        let newest = Vector::load(simd, newest);
        (Vector::load(simd, first) * newest + Vector::load(simd, last) * Vector::load(simd, oldest)).store(sums);
        newest.store(oldest);
    }
    for i in size / len * len..size {
        sums[i] = responses[0][i] * newest[i] + responses[1][i] * std::mem::replace(&mut oldest[i], newest[i]);
    }
}
