//! The engine follows a raw ring block by block, and has a [`Backend`] turn each block into samples and rows.

mod backend;
mod block;
mod cpu;
mod engine;
mod roster;
mod rows;

pub use backend::{Backend, BlockWork, EngineError, HEADPHONE_FRAME_BYTES, HEADPHONE_FRAME_SAMPLES, Span};
pub use block::{Batch, Block};
pub use cpu::{Combiner, CpuBackend, InstructionSet, copy_ring, cpu_name, with_workers};
pub use engine::{BackendChange, Engine, Step};
pub use roster::{ChainEntry, Roster, SpectrumEntry, StreamId};
