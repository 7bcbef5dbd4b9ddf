//! A computed receiver's program on the device.

use std::sync::Arc;

use ozyd_dsp::Complex32;
use ozyd_dsp::combine::{Instruction, Program};

use crate::Result;
use crate::abi::{self, Address, Step, WARP};
use crate::arena::{Arena, Region};

pub struct Combiner {
    program: Region,
    length: usize,
    /// Threads in a thread block: as many as have room for their stacks.
    lanes: usize,
    stack_bytes: usize,
}

impl Combiner {
    pub fn new(arena: &Arc<Arena>, program: &Program) -> Result<Self> {
        let encode = |instruction: &Instruction| match *instruction {
            Instruction::Receiver(number) => abi::Instruction { code: 0, receiver: number as u32, constant: [0.0; 2] },
            Instruction::Constant(value) => {
                abi::Instruction { code: 1, receiver: 0, constant: [value.re as f32, value.im as f32] }
            }
            Instruction::Apply(operation) => abi::Instruction { code: operation as u32, ..Default::default() },
        };
        let instructions: Vec<_> = program.instructions().iter().map(encode).collect();
        let stack_bytes = program.depth() * size_of::<Complex32>();
        let lanes = (arena.gpu.card.shared_bytes / stack_bytes / WARP * WARP).min(abi::MOST_THREADS);
        Ok(Self { program: arena.copy_of(&instructions)?, length: instructions.len(), lanes, stack_bytes })
    }

    /// Computes `samples` of `receiver` from `position`, in the rings of `ring_len` that start at `ring`.
    pub fn step(&self, ring: Address, ring_len: usize, receiver: usize, position: usize, samples: usize) -> Step {
        let combine = abi::Combine {
            program: self.program.address,
            ring,
            length: self.length as u32,
            ring_len: ring_len as u32,
            receiver: receiver as u32,
            position: position as u32,
            samples: samples as u32,
            lanes: self.lanes as u32,
        };
        Step::new(combine, samples.div_ceil(self.lanes), self.lanes, self.lanes * self.stack_bytes)
    }
}
