//! Child processes that never outlive the daemon, and leave nothing behind.

pub mod keeper;
mod niced;
pub mod orphans;

pub use niced::NicedChild;
