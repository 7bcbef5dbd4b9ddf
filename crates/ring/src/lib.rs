//! The raw ring: a source's bytes as they came, and the timeline that gives each sample an index and a UTC time.
//!
//! One [`Writer`] appends frames and gaps. Any number of [`Reader`]s follow it, each at a place of its own.

mod memory;
mod reader;
mod ring;
mod timeline;
mod trail;
mod writer;

pub use reader::{Available, Piece, Reader};
pub use ring::{Pace, Ring, Totals};
pub use timeline::{Anchor, Conditions, Flags, Gain, Mark, Tuned};
pub use writer::{Closed, Writer};

/// A gap longer than this is an outage: from here on the index moves, but nothing is computed.
pub const OUTAGE_AFTER: std::time::Duration = std::time::Duration::from_secs(10);
