//! OpenHPSDR wire formats, with no I/O.
//!
//! Both directions carry 512-byte frames: three sync bytes, five control or status bytes, and samples.

mod alex;
mod control;
mod detect;
mod front_end;
mod pack;
mod status;
mod sync;

pub use alex::Filters;
pub use control::{ControlFrames, Registers};
pub use detect::detect_receivers;
pub use front_end::{Antenna, Attenuation, Rate, Reference};
pub use pack::Packer;
pub use status::{General, Status};
pub use sync::{Ending, Found, FrameSync};

pub const FRAME_BYTES: usize = 512;
pub const SYNC: [u8; 3] = [0x7f; 3];
/// The most receivers that any radio puts in a frame.
pub const MAX_RECEIVERS: usize = 12;

pub type Frame = [u8; FRAME_BYTES];
