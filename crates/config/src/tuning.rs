//! From a frequency and a chain's settings to its plans. No TOML here, so a client's request takes the same way.

use ozyd_audio::{Settings, StagePlan};
use ozyd_dsp::{ChainPlan, Geometry, Hz, PlanError};

use crate::{Receiver, Source};

/// Starts the one fix for an uncovered frequency that suits a client as well as a file.
pub const FORGOTTEN_UNIT: &str = "a bare number is in hertz; did you mean";

impl Source {
    /// `receiver` is one of this source's, or `None` for whichever covers the chain best.
    pub fn plan_chain(
        &mut self,
        frequency: Hz,
        receiver: Option<usize>,
        settings: &Settings,
    ) -> Result<(ChainPlan, StagePlan), PlanError> {
        let receiver = covering(self.geometry(), &self.receivers, receiver, frequency, settings.needs())?;
        let offset = frequency - self.receiver_numbered(receiver).center;
        settings.plan(&mut self.planner, receiver, offset)
    }
}

/// Of the receivers, or the `named` one, the one that covers `passband` with the most room to spare.
pub fn covering(
    geometry: &Geometry,
    receivers: &[Receiver],
    named: Option<usize>,
    frequency: Hz,
    passband: [Hz; 2],
) -> Result<usize, PlanError> {
    let allowed = |receiver: &&Receiver| named.map_or(receiver.program.is_none(), |named| named == receiver.number);
    let coverage = |receiver: &Receiver| geometry.coverage().map(|end| end + receiver.center);
    let coverages: Vec<_> = receivers.iter().filter(allowed).map(|receiver| (receiver, coverage(receiver))).collect();
    let room =
        |frequency: Hz, [low, high]: [Hz; 2]| (frequency + passband[0] - low).min(high - frequency - passband[1]);
    let best = |frequency: Hz| {
        let covering = coverages.iter().rev().filter(|&&(_, coverage)| room(frequency, coverage) >= Hz::ZERO);
        covering.max_by_key(|&&(_, coverage)| room(frequency, coverage)).map(|(receiver, _)| receiver.number)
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

fn uncovered(frequency: Hz, passband: [Hz; 2], meant: Option<String>, covered: &[(&Receiver, [Hz; 2])]) -> PlanError {
    let [from, to] = passband.map(|end| frequency + end);
    let wanted = if from == to { frequency.to_string() } else { format!("the passband from {from} to {to}") };
    let covered = covered.iter().map(|(receiver, [low, high])| format!("{} covers {low} to {high}", receiver.name));
    let cause = format!("no receiver covers {wanted}; {}", covered.collect::<Vec<_>>().join(", "));
    let fix = match meant {
        Some(meant) => format!("{FORGOTTEN_UNIT} {meant}?"),
        None => "change `frequency` or `passband`, or give the source a `center` near it".into(),
    };
    PlanError::new("frequency", cause, fix)
}
