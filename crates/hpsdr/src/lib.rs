//! OpenHPSDR wire formats, with no I/O.
//!
//! Over USB and in Protocol 1, both directions carry 512-byte frames: three sync bytes, five control or status bytes,
//! and samples.

mod alex;
mod board;
mod control;
mod detect;
pub mod discovery;
mod front_end;
pub mod pacer;
mod pack;
pub mod protocol1;
pub mod protocol2;
pub mod radio;
mod status;
mod sync;

pub use alex::{Filters, N2adr};
pub use board::{Board, Gains, Protocol};
pub use control::{ControlFrames, Registers, audio_rows};
pub use detect::detect_receivers;
pub use front_end::{Antenna, Rate, Reference};
pub use pack::Packer;
pub use status::{General, RadioStatus};
pub use sync::{Ending, Found, FrameSync};

pub const FRAME_BYTES: usize = 512;
pub const SYNC: [u8; 3] = [0x7f; 3];
/// The most receivers that any radio puts in a frame.
pub const MAX_RECEIVERS: usize = 12;

pub type Frame = [u8; FRAME_BYTES];
