//! The operations. Folding constants and the CPU back end both use these; `kernels/combine.cuh` is their twin.

use num_complex::Complex;
use rustfft::num_traits::Float;

/// The numbers are shared with the kernel, which tells the count of operands from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Negate = 2,
    Conj,
    Abs,
    Arg,
    Re,
    Im,
    Exp,
    Sqrt,
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    If,
}

impl Operation {
    pub const fn operands(self) -> usize {
        match self as u8 {
            code if code < Self::Add as u8 => 1,
            code if code < Self::If as u8 => 2,
            _ => 3,
        }
    }

    /// Operands beyond the operation's own are ignored. A comparison yields 1 or 0.
    #[inline(always)]
    pub fn apply<T: Float>(self, a: Complex<T>, b: Complex<T>, c: Complex<T>) -> Complex<T> {
        let zero = T::zero();
        let real = |re: T| Complex::new(re, zero);
        let truth = |holds: bool| real(if holds { T::one() } else { zero });
        match self {
            Self::Negate => -a,
            Self::Conj => a.conj(),
            Self::Abs => real(a.norm_sqr().sqrt()),
            // Adding zero turns -0 into +0, so that a negative real number lies on the upper side of the cut.
            Self::Arg => real((a.im + zero).atan2(a.re + zero)),
            Self::Re => real(a.re),
            Self::Im => real(a.im),
            Self::Exp => Complex::from_polar(a.re.exp(), a.im),
            Self::Sqrt => Complex::new(a.re, a.im + zero).sqrt(),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Min => real(a.re.min(b.re)),
            Self::Max => real(a.re.max(b.re)),
            Self::Less => truth(a.re < b.re),
            Self::LessOrEqual => truth(a.re <= b.re),
            Self::Greater => truth(a.re > b.re),
            Self::GreaterOrEqual => truth(a.re >= b.re),
            Self::Equal => truth(a == b),
            Self::NotEqual => truth(a != b),
            Self::If if a.re != zero => b,
            Self::If => c,
        }
    }

    /// How many of its first operands must be real: complex numbers have no order.
    pub(super) fn real_operands(self) -> usize {
        match self {
            Self::Min | Self::Max | Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 2,
            Self::If => 1,
            _ => 0,
        }
    }

    pub(super) fn yields_real(self, operands_are_real: bool) -> bool {
        match self {
            Self::Sqrt => false,
            Self::Abs | Self::Arg | Self::Re | Self::Im | Self::Equal | Self::NotEqual => true,
            _ => operands_are_real,
        }
    }
}
