//! WAV, and RF64 past 4 GiB.

mod write;

pub use write::{Coding, Header, METADATA_ID, Room, trailer};
