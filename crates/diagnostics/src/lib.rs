//! What every stage uses to tell how it is doing: a heartbeat, and ways to keep the log short.

mod heartbeat;
mod log_targets;
mod tally;

pub use heartbeat::{Heartbeat, STALLED_AFTER};
pub use log_targets::{DECODED, PROGRAM_STDERR, RECURRING};
pub use tally::Tally;
