//! The engine follows a raw ring block by block, and has a [`Backend`] turn each block into samples and rows.

mod backend;
mod block;
mod cpu;
mod engine;
mod roster;
mod rows;

pub use backend::{Backend, EngineError, Job, Span};
pub use block::{Batch, Block};
pub use cpu::{CpuBackend, resize_ring, with_workers};
pub use engine::{Engine, Step};
pub use roster::{ChainEntry, Roster, SpectrumEntry, StreamId};
