//! A source's `combine`: receivers that are computed from its others.

use ozyd_dsp::combine::Program;
use ozyd_sources::{Input, ReceiverId};

use crate::document::{Table, Value};
use crate::error::{Mistake, Result};
use crate::settings::Receiver;

const MOST: usize = 32;
const EXAMPLE: &str = "combine = { quiet = \"rx1 - 0.5 * rx2\" }";

/// The source's own receivers, then those that `table` computes.
pub fn receivers(table: &Table, input: &Input) -> Result<Vec<Receiver>> {
    let own = |(number, &center)| Receiver {
        id: ReceiverId(number),
        name: ReceiverId(number).to_string(),
        center,
        program: None,
    };
    let mut receivers: Vec<_> = input.centers.iter().enumerate().map(own).collect();
    let Some(combine) = table.optional("combine", |value| value.table(EXAMPLE))? else { return Ok(receivers) };
    if let Some(excess) = combine.values().nth(MOST) {
        return Err(excess.mistake(format!("a source can compute at most {MOST} receivers"), "leave some out"));
    }
    for (number, value) in (input.layout.receivers..).zip(combine.values()) {
        receivers.push(computed(number, value, &receivers)?);
    }
    Ok(receivers)
}

fn computed(number: usize, value: Value, earlier: &[Receiver]) -> Result<Receiver> {
    let name = value.key;
    let is_taken = earlier
        .iter()
        .map(|other| other.name.as_str())
        .chain(["bandscope"])
        .any(|other| other.eq_ignore_ascii_case(name));
    if is_taken || !Program::can_name(name) {
        let fix = "use letters, digits and _, and no name that a receiver, a function or a constant has";
        return Err(value.mistake(format!("a computed receiver cannot be called {name:?}"), fix));
    }
    let mut names = vec![""; number];
    earlier.iter().for_each(|receiver| names[receiver.id.0] = &receiver.name);
    let text = value.text()?;
    let program = Program::compile(text, &names)
        .map_err(|error| Mistake::within(value.value.span(), text, error.span, error.cause, error.fix))?;

    let mut used = earlier.iter().filter(|receiver| program.receivers().any(|used| used == receiver.id.0));
    let first = used.next().expect("a program uses a receiver");
    if let Some(other) = used.find(|other| other.center != first.center) {
        let cause = format!("{} is at {} and {} at {}", first.name, first.center, other.name, other.center);
        return Err(value.mistake(cause, "combine receivers that have the same `center`"));
    }
    Ok(Receiver { id: ReceiverId(number), name: name.into(), center: first.center, program: Some(program) })
}
