//! Runs a computed receiver's program, an instruction at a time over a run of samples.

use ozyd_dsp::combine::{Instruction, Operation, Program};
use ozyd_dsp::{Complex32, Encoding, narrowed};

use super::simd::InstructionSet;

/// Short enough that a usual stack stays in the nearest cache.
const RUN: usize = 256;

pub struct Combiner {
    set: InstructionSet,
    program: Program,
    stack: Vec<[Complex32; RUN]>,
}

impl Combiner {
    pub fn new(set: InstructionSet, program: &Program) -> Self {
        Self { set, program: program.clone(), stack: vec![[Complex32::ZERO; RUN]; program.depth()] }
    }

    /// Fills `output`. `load(receiver, offset, samples)` gives that receiver's samples from `offset` into it.
    pub fn run(&mut self, load: impl Fn(usize, usize, &mut [Complex32]), output: &mut [Complex32]) {
        self.set.vectorised(
            #[inline(always)]
            || {
                for (number, output) in output.chunks_mut(RUN).enumerate() {
                    let mut top = 0;
                    for instruction in self.program.instructions() {
                        match *instruction {
                            Instruction::Receiver(receiver) => {
                                load(receiver, number * RUN, &mut self.stack[top][..output.len()])
                            }
                            Instruction::Constant(value) => self.stack[top].fill(narrowed(value)),
                            Instruction::Apply(operation) => {
                                top -= operation.operands();
                                apply(operation, &mut self.stack[top..]);
                            }
                        }
                        top += 1;
                    }
                    for (output, value) in output.iter_mut().zip(&self.stack[0]) {
                        // NaN fails the comparison too.
                        let usable =
                            (value.re.abs() <= Encoding::FLOAT_LIMIT) & (value.im.abs() <= Encoding::FLOAT_LIMIT);
                        *output = if usable { *value } else { Complex32::ZERO };
                    }
                }
            },
        );
    }
}

/// Leaves the result in the first of `operands`.
#[inline(always)]
fn apply(operation: Operation, operands: &mut [[Complex32; RUN]]) {
    // A loop for each operation, so that none has a branch in it.
    macro_rules! loops {
        ($($name:ident)*) => {
            match operation {
                $(Operation::$name => {
                    const OPERANDS: usize = Operation::$name.operands();
                    let (first, rest) = operands[..OPERANDS].split_at_mut(1);
                    for (i, a) in first[0].iter_mut().enumerate() {
                        let [b, c] = [0, 1].map(|n| rest.get(n).map_or(Complex32::ZERO, |operand| operand[i]));
                        *a = Operation::$name.apply(*a, b, c);
                    }
                })*
            }
        };
    }
    loops!(Negate Conj Abs Arg Re Im Exp Sqrt Add Subtract Multiply Divide Min Max Less LessOrEqual Greater GreaterOrEqual Equal NotEqual If);
}
