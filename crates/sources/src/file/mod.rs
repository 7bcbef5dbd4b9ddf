//! Recordings: bare samples, or Ozy frames as they came off the USB.

mod settings;

pub use settings::{FileFormat, FileSettings};
