use super::Instruction::*;
use super::*;

fn compile(text: &str) -> Result<Program, ExpressionError> {
    Program::compile(text, &["rx1", "rx2"])
}

#[test]
fn constants_are_folded_and_operators_bind_as_usual() {
    let program = compile("rx1 - (0.5 + 3e-1j) * 2 * RX2").unwrap();
    let weight = Constant(Complex64::new(1.0, 0.6));
    assert_eq!(
        program.instructions(),
        [Receiver(0), weight, Receiver(1), Apply(Operation::Multiply), Apply(Operation::Subtract)]
    );
    assert_eq!(program.depth(), 3);
    for (text, value) in [
        ("8 / 4 / 2 - 1 - 1", -1.0),
        ("-2 * -3 + 1", 7.0),
        ("−2 – 3", -5.0),
        ("im(sqrt(-4))", 2.0),
        ("if(1 < 2, 5, 6)", 5.0),
    ] {
        assert_eq!(compile(&format!("({text}) * rx1")).unwrap().instructions()[0], Constant(value.into()), "{text}");
    }
}

#[test]
fn a_mistake_is_pointed_at() {
    for (text, culprit, cause) in [
        ("rx1 + rx3", "rx3", "not known"),
        ("rx1 + 2rx2", "2rx2", "not a number"),
        ("rx1 rx2", "rx2", "not expected"),
        ("rx1 × 2", "×", "means nothing"),
        ("rx1 * * 2", "*", "value is missing"),
        ("if(rx1 * 2 > 1, 0, rx1)", "rx1 * 2", "complex"),
        ("min(abs(rx1))", ")", "`,` is missing"),
        ("rx1 * (1 / 0)", "1 / 0", "infinite"),
        ("0 < re(rx1) <= 1", "<=", "do not chain"),
        ("(rx1", "", "`)` is missing"),
        ("1 + j", "1 + j", "no receiver"),
    ] {
        let error = compile(text).unwrap_err();
        assert_eq!((&text[error.span.clone()], error.cause.contains(cause)), (culprit, true), "{text}: {error}");
    }
}

#[test]
fn limits_hold() {
    let nested = |depth: usize| format!("{}rx1{}", "rx1 + (".repeat(depth - 1), ")".repeat(depth - 1));
    assert_eq!(compile(&nested(90)).unwrap().depth(), 90);
    assert!(compile(&nested(91)).unwrap_err().cause.contains("more than 90"));
    assert!(compile(&"(".repeat(10_000)).unwrap_err().cause.contains("nested"));
    assert!(compile(&"rx1 + ".repeat(10_000)).unwrap_err().cause.contains("limit"));
    assert!(Program::can_name("quiet_2") && !["abs", "j", "2x", "a b", "(a)", ""].into_iter().any(Program::can_name));
}
