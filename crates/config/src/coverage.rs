//! Which receiver covers a frequency. There is no TOML here, so a client's request takes the same way.

use std::fmt;

use ozyd_dsp::{Geometry, Hz, PlanError};
use ozyd_sources::ReceiverId;

use crate::quantity::FORGOTTEN_UNIT;
use crate::settings::Receiver;

/// No receiver covers what was asked for. Its text suits a client, who cannot change the configuration.
#[derive(Debug)]
pub struct Uncovered {
    cause: String,
    /// What would be covered, if a unit was forgotten.
    meant: Option<String>,
}

impl fmt::Display for Uncovered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.cause)?;
        self.meant.iter().try_for_each(|meant| write!(f, "; {FORGOTTEN_UNIT} {meant}?"))
    }
}

impl From<Uncovered> for PlanError {
    fn from(Uncovered { cause, meant }: Uncovered) -> Self {
        let fix = match meant {
            Some(meant) => format!("{FORGOTTEN_UNIT} {meant}?"),
            None => "change `frequency` or `passband`, or give the source a `center` near it or a higher `sample_rate`"
                .into(),
        };
        Self::new("frequency", cause, fix)
    }
}

/// Of the receivers, or the `named` one, the one that covers `passband` with the most room to spare.
pub fn covering<'a>(
    geometry: &Geometry,
    receivers: &'a [Receiver],
    named: Option<ReceiverId>,
    frequency: Hz,
    passband: [Hz; 2],
) -> Result<&'a Receiver, Uncovered> {
    let allowed = |receiver: &&Receiver| named.map_or(receiver.program.is_none(), |named| named == receiver.id);
    let coverage = |receiver: &Receiver| geometry.coverage().map(|end| end + receiver.center);
    let coverages: Vec<_> = receivers.iter().filter(allowed).map(|receiver| (receiver, coverage(receiver))).collect();
    let room =
        |frequency: Hz, [low, high]: [Hz; 2]| (frequency + passband[0] - low).min(high - frequency - passband[1]);
    let best = |frequency: Hz| {
        let covering = coverages.iter().rev().filter(|&&(_, coverage)| room(frequency, coverage) >= Hz::ZERO);
        covering.max_by_key(|&&(_, coverage)| room(frequency, coverage)).map(|&(receiver, _)| receiver)
    };
    best(frequency).ok_or_else(|| {
        let in_larger_units = |typed: Hz| [1e3, 1e6].map(|unit| Hz::from_f64(typed.as_f64() * unit));
        let meant = in_larger_units(frequency).into_iter().find(|&meant| best(meant).is_some());
        let mut centers = coverages.iter().flat_map(|(receiver, _)| in_larger_units(receiver.center)).map(to_kilohertz);
        let center = centers.find(|&center| room(frequency, geometry.coverage().map(|end| end + center)) >= Hz::ZERO);
        let meant = meant.map(|meant| format!("\"{meant}\"")).or(center.map(|center| format!("center = \"{center}\"")));
        uncovered(frequency, passband, meant, &coverages)
    })
}

/// A radio is tuned a little beside what was typed.
fn to_kilohertz(frequency: Hz) -> Hz {
    Hz::from_f64((frequency.as_f64() / 1e3).round() * 1e3)
}

fn uncovered(frequency: Hz, passband: [Hz; 2], meant: Option<String>, covered: &[(&Receiver, [Hz; 2])]) -> Uncovered {
    let [from, to] = passband.map(|end| frequency + end);
    let wanted = if from == to { frequency.to_string() } else { format!("the passband from {from} to {to}") };
    let covered = covered.iter().map(|(receiver, [low, high])| format!("{} covers {low} to {high}", receiver.name));
    let cause = format!("no receiver covers {wanted}; {}", covered.collect::<Vec<_>>().join(", "));
    Uncovered { cause, meant }
}
