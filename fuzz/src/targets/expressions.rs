//! The expressions of `combine`.

use std::path::Path;

use ozyd_dsp::combine::{Instruction, Program};

use crate::Target;

pub const TARGET: Target = Target {
    name: "expressions",
    check,
    seeds,
    words: "rx1|rx2|quiet|(|)|,|+|-|*|/|<=|==|!=|if(|abs(|arg(|min(|max(|sqrt(|exp(|conj(|re(|im(|pi|j|2e|é|\u{a0}",
};

fn compile(text: &str) -> Option<Program> {
    let compiled = Program::compile(text, &["rx1", "rx2", "", "quiet"]);
    compiled.inspect_err(|error| assert!(text.get(error.span.clone()).is_some(), "{error} points nowhere")).ok()
}

fn check(input: &[u8], _: &Path) {
    let text = String::from_utf8_lossy(input);
    let Some(program) = compile(&text) else { return };
    // The kernel trusts all of this.
    let (mut held, mut deepest) = (0, 0);
    for instruction in program.instructions() {
        match *instruction {
            Instruction::Receiver(number) => assert!([0, 1, 3].contains(&number)),
            Instruction::Constant(value) => assert!((value.re as f32).is_finite() && (value.im as f32).is_finite()),
            Instruction::Apply(operation) => held -= operation.operands(),
        }
        held += 1;
        deepest = deepest.max(held);
    }
    assert!(held == 1 && deepest == program.depth() && deepest <= Program::MOST_DEPTH);
    assert!(program.receivers().next().is_some());

    assert_eq!(compile(&text.to_ascii_uppercase()).as_ref(), Some(&program));
    // It may be too deep by one.
    assert!(compile(&format!("( {text} )")).is_none_or(|bracketed| bracketed == program));
}

fn seeds() -> Vec<Vec<u8>> {
    let nested = format!("{}rx1{}", "rx1 + (".repeat(88), ")".repeat(88));
    crate::lines(&format!(
        "rx1 - (0.6 + 3e-1j) * rx2
        rx1 - 0.67 * exp(j * 27 * pi / 180) * conj(rx2)
        if(abs(quiet) > 0.05, 0, -quiet / 1_000)
        min(re(rx1), max(im(sqrt(rx2)), arg(-1))) * (rx1 != rx2)
        {nested}"
    ))
}
