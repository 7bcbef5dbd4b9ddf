//! From a skimmer's chains to stored and reported spots.
//!
//! A chain's audio is cut into slots. Those wait in one fair queue, from which the dispatcher gives each to a decoder on
//! this machine or to the farm. What that prints is stored together with its reports, and each reporter then empties its
//! outbox in the store at its collector's pace.

mod alarms;
mod chance;
mod clock;
mod cutter;
mod decoder;
mod dispatcher;
mod farm;
mod intake;
mod monitor;
mod queue;
mod report;
mod skimmers;
mod slot;
mod store;
mod storer;

pub use decoder::find_decoders;
pub use farm::work;
pub use skimmers::{PreparedSkimmers, Skimmers};
