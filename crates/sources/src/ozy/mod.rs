//! Ozy or Magister with Mercury, over USB.

mod settings;

pub use settings::{FilterBoard, OzySettings};
