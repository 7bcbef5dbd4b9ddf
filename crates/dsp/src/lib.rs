//! The mathematics of ozyd, with no threads and no I/O.

mod hz;
mod layout;

pub use hz::Hz;
pub use layout::{Encoding, Layout};
pub use num_complex::{Complex32, Complex64};
