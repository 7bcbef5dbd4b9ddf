//! `[chain.NAME]`.

use ozyd_audio::{Gain, Settings, Threshold};
use ozyd_dsp::{Hz, PlanError};
use ozyd_sources::ReceiverId;

use super::context::Context;
use super::{lookup, output};
use crate::document::{Table, Value};
use crate::error::Result;
use crate::quantity;
use crate::settings::{ChainConfig, SourceConfig};

pub const MAX_CHAINS: usize = 20_000;
/// The keys that [`settings`] reads, besides `mode`.
pub const SETTINGS: &[&str] =
    &["sample_rate", "passband", "transition", "stopband_db", "pitch", "deemphasis", "gain", "squelch"];

/// A list of frequencies makes a chain for each, with its hertz at the end of its name.
pub fn read(name: &str, table: &Table, sources: &mut [SourceConfig], context: &mut Context) -> Result<()> {
    table.allow(&[&["source", "receiver", "frequency", "mode"], SETTINGS, &["output"]].concat())?;
    let source = lookup::source(table, sources)?;
    let (settings, receiver) = (settings(table)?, lookup::receiver(table, source)?);
    let frequencies = table.required("frequency", "\"7.074 MHz\"")?;
    if frequencies.items().next().is_none() {
        return Err(frequencies.mistake("the list of frequencies is empty", "add one, as in [\"7.074 MHz\"]"));
    }
    if let Some(excess) = frequencies.items().nth(MAX_CHAINS - context.chain_names.len()) {
        let cause = format!("this makes too many chains; the limit is {MAX_CHAINS}");
        return Err(excess.mistake(cause, "split them between daemons"));
    }
    for value in frequencies.items() {
        let frequency = value.frequency()?;
        let is_listed = frequencies.value.get_ref().is_array();
        let name = if is_listed { listed_name(name, frequency) } else { name.into() };
        if !context.chain_names.insert(name.clone()) {
            let fix = "list each frequency once, and give each table a name of its own";
            return Err(value.mistake(format!("there is already a chain.{name}"), fix));
        }
        let mut chain =
            plan(name, frequency, settings, receiver, source, context).map_err(|error| match error.key {
                "frequency" => value.mistake(error.cause, error.fix),
                _ => table.unplannable(error),
            })?;
        chain.outputs = output::read_for_chain(table, &chain.info, source, context)?;
        output::check_headphones(table, source, &chain.outputs)?;
        source.chains.push(chain);
    }
    Ok(())
}

/// A chain with no outputs yet, on the `receiver` that is named or else on one that covers it.
pub fn plan(
    name: String,
    frequency: Hz,
    settings: Settings,
    receiver: Option<ReceiverId>,
    source: &SourceConfig,
    context: &mut Context,
) -> std::result::Result<ChainConfig, PlanError> {
    // In a reload it stays on its receiver, even if another now covers it better.
    let running = context.running_chains.get(&*name).filter(|(running, chain)| {
        let is_unmoved = |number| running.input.centers.get(number) == source.input.centers.get(number);
        let is_same = (chain.info.frequency, chain.settings) == (frequency, settings) && !chain.names_receiver;
        is_same
            && running.name == source.name
            && running.input.rate <= source.input.rate
            && is_unmoved(chain.plan.spec.receiver)
    });
    let fixed = receiver.or(running.map(|(_, chain)| chain.receiver()));
    let on = source.covering(fixed, frequency, settings.needs())?;
    let plans = settings.plan(context.planner(source), on.id.0, frequency - on.center)?;
    let chain = ChainConfig::new(context.next_stream_id(), name, frequency, on.center, settings, plans);
    Ok(ChainConfig { names_receiver: receiver.is_some(), ..chain })
}

pub fn listed_name(table_name: &str, frequency: Hz) -> String {
    format!("{table_name}_{}", frequency.as_f64())
}

pub fn settings(table: &Table) -> Result<Settings> {
    Ok(Settings {
        mode: table.optional("mode", Value::variant)?.unwrap_or_default(),
        sample_rate: table.optional("sample_rate", sample_rate)?,
        passband: table.optional("passband", passband)?,
        transition: table.optional("transition", Value::frequency)?,
        stopband_db: table.optional("stopband_db", Value::decibels)?,
        gain: table.optional("gain", gain)?,
        squelch: table.optional("squelch", squelch)?,
        deemphasis: table.optional("deemphasis", Value::duration)?,
        pitch: table.optional("pitch", Value::frequency)?,
    })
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

fn gain(value: Value) -> Result<Gain> {
    let text = value.literal()?;
    if text.eq_ignore_ascii_case("auto") {
        return Ok(Gain::Auto);
    }
    let fix = "write \"auto\", or a number of decibels such as 20 or \"-6 dB\"";
    quantity::decibels(&text).map(Gain::Decibels).map_err(|error| value.mistake(error.cause, fix))
}

fn squelch(value: Value) -> Result<Threshold> {
    let text = value.literal()?.to_lowercase();
    let threshold = match text.strip_suffix("dbfs") {
        Some(level) => quantity::decibels(level).map(Threshold::Dbfs),
        None => quantity::decibels(&text).map(Threshold::from_decibels),
    };
    let fix = "write decibels above the noise, such as 10, or a level, such as \"-90 dBFS\"";
    threshold.map_err(|error| value.mistake(error.cause, fix))
}
