//! Sums and peaks kept in several lanes, which lets the compiler use vector registers for them.

const LANES: usize = 16;

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The largest magnitude.
pub fn peak(values: &[f32]) -> f32 {
    // Without their signs, floats are in the order of their bits.
    f32::from_bits(values.iter().map(|value| value.abs().to_bits() as i32).fold(0, i32::max) as u32)
}

/// Multiplies by a gain that goes in a straight line from `from` to `to`, which the last value gets.
pub fn ramp(values: &mut [f32], from: f32, to: f32) {
    let (step, last) = ((from - to) / values.len() as f32, values.len() as i32 - 1);
    for (position, value) in values.iter_mut().enumerate() {
        // Counted from the lower gain, which may be too small to survive a subtraction.
        *value *= if to < from {
            to + step * (last - position as i32) as f32
        } else {
            from - step * (position as i32 + 1) as f32
        };
    }
}
