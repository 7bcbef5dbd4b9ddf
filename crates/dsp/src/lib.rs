//! The mathematics of ozyd, with no threads and no I/O: the plan that both back ends run, and its reference.

pub mod combine;
mod geometry;
mod hz;
mod kaiser;
mod layout;
mod peak;
mod plan;
mod precision;
pub mod reference;
pub mod smooth;
mod turns;

pub use geometry::{Geometry, Latency};
pub use hz::Hz;
pub use kaiser::{Edge, Kernel};
pub use layout::{Encoding, Layout};
pub use num_complex::{Complex32, Complex64};
pub use peak::Peak;
pub use plan::*;
pub use precision::{narrowed, widened};
pub use turns::Turns;
