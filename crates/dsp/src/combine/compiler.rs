//! Recursive descent straight to postfix, folding constants on the way.

use std::f64::consts::PI;
use std::ops::Range;

use num_complex::Complex64;

use super::Operation::{self, *};
use super::tokens::{Token, tokens};
use super::{ExpressionError, Instruction, Program};

type Result<T> = std::result::Result<T, ExpressionError>;

/// Of brackets and signs; it bounds the compiler's own stack.
const MOST_NESTING: usize = 200;
/// Loosest first.
const LEVELS: [&[(&str, Operation)]; 3] = [
    &[("<", Less), ("<=", LessOrEqual), (">", Greater), (">=", GreaterOrEqual), ("==", Equal), ("!=", NotEqual)],
    &[("+", Add), ("-", Subtract)],
    &[("*", Multiply), ("/", Divide)],
];
const FUNCTIONS: [(&str, Operation); 10] = [
    ("conj", Conj),
    ("abs", Abs),
    ("arg", Arg),
    ("re", Re),
    ("im", Im),
    ("exp", Exp),
    ("sqrt", Sqrt),
    ("min", Min),
    ("max", Max),
    ("if", If),
];
const CONSTANTS: [(&str, Complex64); 2] = [("j", Complex64::I), ("pi", Complex64::new(PI, 0.0))];

/// What the compiler knows of a value on the program's stack.
struct Operand {
    span: Range<usize>,
    real: bool,
    constant: Option<Complex64>,
}

struct Compiler<'a> {
    /// The next one last.
    tokens: Vec<(Token<'a>, Range<usize>)>,
    receivers: &'a [&'a str],
    instructions: Vec<Instruction>,
    stack: Vec<Operand>,
    nesting: usize,
}

pub fn compile(text: &str, receivers: &[&str]) -> Result<Program> {
    if text.len() > Program::MOST_BYTES {
        let cause = format!("the expression is {} bytes long, and the limit is {}", text.len(), Program::MOST_BYTES);
        return Err(ExpressionError::new(0..0, cause, "split it into several computed receivers"));
    }
    let tokens = tokens(text)?.into_iter().rev().collect();
    let mut compiler = Compiler { tokens, receivers, instructions: Vec::new(), stack: Vec::new(), nesting: 0 };
    compiler.binary(0)?;
    if let (token, span) = compiler.next()
        && token != Token::End
    {
        let fix = if token == Token::Symbol(")") { "it closes no bracket" } else { "put an operator before it" };
        return Err(ExpressionError::new(span.clone(), format!("`{}` is not expected here", &text[span]), fix));
    }
    if compiler.stack[0].constant.is_some() {
        return Err(ExpressionError::new(
            0..text.len(),
            "the expression uses no receiver",
            "write one such as rx1 - 0.5 * rx2",
        ));
    }
    let grow = |depth: &mut usize, instruction: &Instruction| {
        *depth = *depth + 1 - if let Instruction::Apply(operation) = instruction { operation.operands() } else { 0 };
        Some(*depth)
    };
    let depth = compiler.instructions.iter().scan(0, grow).max().unwrap_or(0);
    Ok(Program { instructions: compiler.instructions, depth })
}

impl<'a> Compiler<'a> {
    fn peek(&self) -> &(Token<'a>, Range<usize>) {
        self.tokens.last().expect("the end is never taken")
    }

    fn next(&mut self) -> (Token<'a>, Range<usize>) {
        let next = self.peek().clone();
        self.tokens.pop_if(|(token, _)| *token != Token::End);
        next
    }

    /// Returns where the symbol ends.
    fn expect(&mut self, symbol: &'static str, fix: &str) -> Result<usize> {
        match self.next() {
            (token, span) if token == Token::Symbol(symbol) => Ok(span.end),
            (_, span) => Err(ExpressionError::new(span, format!("`{symbol}` is missing here"), fix)),
        }
    }

    fn binary(&mut self, level: usize) -> Result<()> {
        let Some(operators) = LEVELS.get(level) else { return self.signed() };
        let (start, mut compared) = (self.peek().1.start, false);
        self.binary(level + 1)?;
        while let Some(&(_, operation)) = operators.iter().find(|(symbol, _)| self.peek().0 == Token::Symbol(symbol)) {
            let (_, span) = self.next();
            if level == 0 && std::mem::replace(&mut compared, true) {
                return Err(ExpressionError::new(
                    span,
                    "comparisons do not chain",
                    "multiply them, as in (a < b) * (b < c)",
                ));
            }
            self.binary(level + 1)?;
            self.apply(operation, start..self.top().span.end)?;
        }
        Ok(())
    }

    fn signed(&mut self) -> Result<()> {
        let (token, span) = self.next();
        self.nesting += 1;
        if self.nesting > MOST_NESTING {
            let cause = format!("the expression is nested more than {MOST_NESTING} deep");
            return Err(ExpressionError::new(span, cause, "split it into several computed receivers"));
        }
        match token {
            Token::Symbol("+") => self.signed()?,
            Token::Symbol("-") => {
                self.signed()?;
                self.apply(Negate, span.start..self.top().span.end)?;
            }
            Token::Symbol("(") => {
                self.binary(0)?;
                let end = self.expect(")", "close the bracket")?;
                self.stack.last_mut().expect("an operand was compiled").span = span.start..end;
            }
            Token::Number(value) => self.push(Instruction::Constant(value), span)?,
            Token::Name(name) => self.name(name, span)?,
            Token::Symbol(_) | Token::End => {
                return Err(ExpressionError::new(
                    span,
                    "a value is missing here",
                    "put a receiver, a number or a function",
                ));
            }
        }
        self.nesting -= 1;
        Ok(())
    }

    fn name(&mut self, name: &str, span: Range<usize>) -> Result<()> {
        let is_it = |known: &str| known.eq_ignore_ascii_case(name);
        if let Some((_, value)) = CONSTANTS.into_iter().find(|(known, _)| is_it(known)) {
            return self.push(Instruction::Constant(value), span);
        }
        if let Some((name, operation)) = FUNCTIONS.into_iter().find(|(known, _)| is_it(known)) {
            let usage =
                format!("write {name}({})", ["x", "a, b", "condition, then, otherwise"][operation.operands() - 1]);
            for operand in 0..operation.operands() {
                self.expect(if operand == 0 { "(" } else { "," }, &usage)?;
                self.binary(0)?;
            }
            let end = self.expect(")", &usage)?;
            return self.apply(operation, span.start..end);
        }
        let Some(number) = self.receivers.iter().position(|known| is_it(known)) else {
            let named: Vec<_> = self.receivers.iter().copied().filter(|name| !name.is_empty()).collect();
            let (receivers, functions) = (named.join(", "), FUNCTIONS.map(|(name, _)| name).join(", "));
            let fix = format!("the receivers are {receivers}; the functions are {functions}; the constants are j, pi");
            return Err(ExpressionError::new(span, format!("`{name}` is not known"), fix));
        };
        self.push(Instruction::Receiver(number), span)
    }

    fn top(&self) -> &Operand {
        self.stack.last().expect("an operand was compiled")
    }

    fn push(&mut self, instruction: Instruction, span: Range<usize>) -> Result<()> {
        if self.stack.len() == Program::MOST_DEPTH {
            let cause = format!("the expression holds more than {} values at once here", Program::MOST_DEPTH);
            return Err(ExpressionError::new(span, cause, "put the deepest bracket first, or split the expression"));
        }
        let constant = if let Instruction::Constant(value) = instruction { Some(value) } else { None };
        if constant.is_some_and(|value| value.is_nan() || value.norm() > f32::MAX.into()) {
            return Err(ExpressionError::new(
                span,
                "this constant is infinite, or too large",
                "look for a division by zero",
            ));
        }
        self.instructions.push(instruction);
        self.stack.push(Operand { span, real: constant.is_some_and(|value| value.im == 0.0), constant });
        Ok(())
    }

    fn apply(&mut self, operation: Operation, span: Range<usize>) -> Result<()> {
        let operands = self.stack.split_off(self.stack.len() - operation.operands());
        if let Some(complex) = operands[..operation.real_operands()].iter().find(|operand| !operand.real) {
            let fix = "take abs(), re() or im() of it";
            return Err(ExpressionError::new(
                complex.span.clone(),
                "this value is complex, and a real one is needed",
                fix,
            ));
        }
        if let Some(mut values) = operands.iter().map(|operand| operand.constant).collect::<Option<Vec<_>>>() {
            self.instructions.truncate(self.instructions.len() - values.len());
            values.resize(3, Complex64::ZERO);
            return self.push(Instruction::Constant(operation.apply(values[0], values[1], values[2])), span);
        }
        self.instructions.push(Instruction::Apply(operation));
        let real = operation.yields_real(operands.iter().all(|operand| operand.real));
        self.stack.push(Operand { span, real, constant: None });
        Ok(())
    }
}
