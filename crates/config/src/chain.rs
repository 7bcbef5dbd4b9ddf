//! `[chain.NAME]`.

use ozyd_dsp::{ChainPlan, ChainSpec, Hz};
use ozyd_outputs::{Shape, Stream};

use crate::config::Context;
use crate::error::{Mistake, Result};
use crate::table::Table;
use crate::value::Value;
use crate::{Output, Source, output, source};

const KEYS: &[&str] = &[
    "source",
    "receiver",
    "frequency",
    "mode",
    "sample_rate",
    "passband",
    "transition",
    "stopband_db",
    "gain",
    "output",
];
const DEFAULT_RATE: u32 = 12_000;

#[derive(Debug)]
pub struct Chain {
    pub stream: Stream,
    pub plan: ChainPlan,
    pub gain_db: Option<f64>,
    pub outputs: Vec<Output>,
}

pub fn read(name: &str, table: &Table, sources: &mut [Source], context: &mut Context) -> Result<()> {
    table.allow(KEYS)?;
    table.optional("mode", |value| value.choice(&[("iq", ())]))?;
    let source = source::of(table, sources)?;
    let frequency = table.required("frequency", "\"7.074 MHz\"")?.frequency()?;
    let passband = table.optional("passband", passband)?;
    let receiver = receiver(table, source, frequency, passband.unwrap_or_default())?;

    let rate = table.optional("sample_rate", sample_rate)?.unwrap_or(DEFAULT_RATE);
    let mut spec = ChainSpec { receiver, ..ChainSpec::iq(frequency - source.input.centers[receiver], rate) };
    spec.passband = passband.unwrap_or(spec.clipped_to(source.geometry()).passband);
    // The default edge narrows to what a wide passband leaves of the band.
    let room = Hz::new(rate.into()) / 2 - spec.passband[0].abs().max(spec.passband[1].abs());
    let default_transition = if room > Hz::ZERO { spec.transition.min(room) } else { spec.transition };
    spec.transition = table.optional("transition", Value::frequency)?.unwrap_or(default_transition);
    spec.stopband_db = table.optional("stopband_db", Value::decibels)?.unwrap_or(spec.stopband_db);
    let plan = source.planner.chain(&spec).map_err(|error| table.unplannable(error))?;

    let gain_db = table.optional("gain", Value::decibels)?;
    let shape = Shape::Iq { fixed_gain: gain_db.is_some() };
    let stream = Stream { id: context.next_stream_id(), name: name.into(), frequency, rate: plan.rate(), shape };
    let outputs = output::read_all(table, &stream, context)?;
    source.chains.push(Chain { stream, plan, gain_db, outputs });
    Ok(())
}

fn sample_rate(value: Value) -> Result<u32> {
    let rate = value.frequency()?;
    let whole = u32::try_from(rate.as_f64() as i64).ok().filter(|&whole| Hz::new(whole.into()) == rate);
    let fix = "use a whole number of samples a second, such as 12000 or \"48 kHz\"";
    whole.ok_or_else(|| value.mistake(format!("a chain cannot run at {rate}"), fix))
}

fn passband(value: Value) -> Result<[Hz; 2]> {
    let ends = value.items().map(Value::frequency).collect::<Result<Vec<_>>>()?;
    let fix = "give both ends in hertz from `frequency`, as in [-3000, 3000] or [200, 4000]";
    ends.try_into().map_err(|_| value.mistake("a passband has two ends", fix))
}

/// Of the receivers that the table allows, the one that covers `passband` with the most room to spare.
fn receiver(table: &Table, source: &Source, frequency: Hz, passband: [Hz; 2]) -> Result<usize> {
    let named = source.receiver(table)?;
    let allowed = (0..source.input.centers.len()).filter(|&index| named.is_none_or(|named| named == index));
    let coverages: Vec<_> = allowed
        .map(|index| (index, source.geometry().coverage().map(|end| end + source.input.centers[index])))
        .collect();
    let best = |frequency: Hz| {
        let room = |[low, high]: [Hz; 2]| (frequency + passband[0] - low).min(high - frequency - passband[1]);
        let covering = coverages.iter().rev().filter(|&&(_, coverage)| room(coverage) >= Hz::ZERO);
        covering.max_by_key(|&&(_, coverage)| room(coverage)).map(|&(index, _)| index)
    };
    best(frequency).ok_or_else(|| {
        let in_larger_unit = [1e3, 1e6].map(|unit| Hz::from_f64(frequency.as_f64() * unit));
        let meant = in_larger_unit.into_iter().find(|&meant| best(meant).is_some());
        uncovered(table, frequency, passband, meant, &coverages)
    })
}

fn uncovered(
    table: &Table,
    frequency: Hz,
    passband: [Hz; 2],
    meant: Option<Hz>,
    covered: &[(usize, [Hz; 2])],
) -> Mistake {
    let [from, to] = passband.map(|end| frequency + end);
    let wanted = if from == to { frequency.to_string() } else { format!("the passband from {from} to {to}") };
    let covered = covered.iter().map(|(index, [low, high])| format!("rx{} covers {low} to {high}", index + 1));
    let cause = format!("no receiver covers {wanted}; {}", covered.collect::<Vec<_>>().join(", "));
    let fix = match meant {
        Some(meant) => format!("a bare number is in hertz; did you mean \"{meant}\"?"),
        None => "change `frequency` or `passband`, or give the source a `center` near it".into(),
    };
    table.mistake("frequency", cause, fix)
}
