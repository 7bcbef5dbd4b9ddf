//! Between the doubles that plans and references are worked out in, and the floats that samples travel as.

use crate::{Complex32, Complex64};

#[inline(always)]
pub fn narrowed(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

#[inline(always)]
pub fn widened(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}
