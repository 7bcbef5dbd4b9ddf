//! A user's arithmetic over receivers, compiled to a postfix program that runs on every sample.

mod compiler;
mod operation;
mod tokens;

use std::ops::Range;

use num_complex::Complex64;
pub use operation::Operation;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    Receiver(usize),
    Constant(Complex64),
    /// Replaces its operands, the last of which is on top of the stack.
    Apply(Operation),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    instructions: Vec<Instruction>,
    depth: usize,
}

/// What is wrong with an expression, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}: {fix}")]
pub struct ExpressionError {
    /// Bytes of the text.
    pub span: Range<usize>,
    pub cause: String,
    pub fix: String,
}

impl ExpressionError {
    fn new(span: Range<usize>, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { span, cause: cause.into(), fix: fix.into() }
    }
}

impl Program {
    /// Sixty-four threads' stacks of this depth fit the shared memory of any GPU.
    pub const MOST_DEPTH: usize = 90;
    pub const MOST_BYTES: usize = 16_384;

    /// `receivers` are the names that the expression may use, by number; one that it may not use is empty.
    pub fn compile(text: &str, receivers: &[&str]) -> Result<Self, ExpressionError> {
        compiler::compile(text, receivers)
    }

    /// Whether a receiver could be called `name` in an expression.
    pub fn can_name(name: &str) -> bool {
        Self::compile(name, &[name]).is_ok_and(|program| program.instructions == [Instruction::Receiver(0)])
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    }

    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The most values that are ever on the stack.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Each use of a receiver, in the text's order.
    pub fn receivers(&self) -> impl Iterator<Item = usize> {
        self.instructions.iter().filter_map(|instruction| match instruction {
            Instruction::Receiver(number) => Some(*number),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests;
