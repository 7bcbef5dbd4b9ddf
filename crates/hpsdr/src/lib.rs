//! OpenHPSDR wire formats, with no I/O.

mod front_end;

pub use front_end::{Antenna, Attenuation, Rate, Reference};
