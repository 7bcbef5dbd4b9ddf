//! Turns what a user asks for into sizes, tables and phases that either back end can run.

mod chain;
mod coarse;
mod error;
mod planner;
mod resampler;
mod sharp;
mod spectrum;

pub use chain::{ChainPlan, ChainSpec, FilterPlan, Mixer};
pub use coarse::Coarse;
pub use error::PlanError;
pub use planner::Planner;
pub use resampler::Resampler;
pub use sharp::Sharp;
pub use spectrum::{SpectrumPlan, SpectrumSpec};
