//! What becomes of a chain's I/Q after the engine, on the CPU for either back end. No threads and no I/O.
//!
//! [`Settings::plan`] turns a chain's keys into the engine's plan and a [`StagePlan`]. A [`Stage`] runs the latter on
//! any thread, and keeps a [`Meter`] current. [`Noise`] is the estimate that a receiver's chains share.

// A new mode must not fall into a wildcard arm.
#![warn(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod agc;
mod carrier_loop;
mod dc_block;
mod decimator;
mod demodulator;
mod discriminator;
mod edges;
mod lanes;
mod meter;
mod mode;
mod noise;
mod plan;
mod settings;
mod slicer;
mod squelch;
mod stage;

pub use meter::Meter;
pub use mode::Mode;
pub use noise::Noise;
pub use plan::StagePlan;
pub use settings::{Gain, Settings, Threshold};
pub use stage::Stage;
