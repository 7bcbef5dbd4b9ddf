//! How a block's bytes cross the bus and its steps get run.

use crate::Result;
use crate::abi::{Address, Step};

/// A block is `input` and `run` as often as needed, then `finish`; `collect` returns blocks in the same order.
pub trait Executor: Send {
    fn depth(&self) -> usize;

    /// Leaves the GPU idle, so that its tables can change. Nothing is in flight.
    fn pause(&mut self) -> Result<()>;

    /// Gets ready for blocks that take about `points` of transforms and yield up to `output_bytes`.
    fn prepare(&mut self, points: usize, output_bytes: usize) -> Result<()>;

    /// Where kernels will find `frames`, which the GPU can reach in place at `mapped`.
    fn input(&mut self, frames: &[u8], mapped: Address) -> Result<Address>;

    /// Where kernels are to put this block's output.
    fn output(&self) -> Address;

    /// Queues a step that has items, after all earlier ones.
    fn run(&mut self, step: Step) -> Result<()>;

    fn finish(&mut self, output_bytes: usize) -> Result<()>;

    fn collect(&mut self) -> Result<&[f32]>;
}
