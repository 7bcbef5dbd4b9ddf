//! A chain for each of a skimmer's dials that its source covers.

use std::time::Duration;

use ozyd_dsp::PlanError;

use super::dials::{Dial, SkimmerTable};
use crate::document::Value;
use crate::error::Result;
use crate::read::chain;
use crate::read::context::Context;
use crate::settings::{LeftOut, OutputConfig, SlotsConfig, SourceConfig};

const SHORTEST_DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Both lists are in the order of frequency.
pub fn add(
    skimmer: &SkimmerTable,
    source: &mut SourceConfig,
    is_on_air: bool,
    context: &mut Context,
) -> Result<(Vec<SlotsConfig>, Vec<LeftOut>)> {
    let (table, timeout) = (&skimmer.table, skimmer.table.optional("timeout", Value::duration)?);
    if timeout.is_some_and(|timeout| timeout.is_zero()) {
        return Err(table.mistake("timeout", "no decoder is done in no time", "give a time, such as \"60 s\""));
    }
    let unused = |&(band, mode)| LeftOut { band, mode, dial: None, why: "the mode is not used there", is_named: false };
    let (mut all, mut left_out) = (Vec::new(), Vec::from_iter(skimmer.unused.iter().map(unused)));
    for dial @ &Dial { band, mode, hertz, .. } in &skimmer.dials {
        let slots = SlotsConfig {
            skimmer: skimmer.name.into(),
            source: source.name.clone(),
            band,
            mode,
            dial: hertz,
            only_by: context.sun.map(|(sun, _)| sun).zip(dial.only_by),
            timeout: timeout.unwrap_or(SHORTEST_DEFAULT_TIMEOUT.max(2 * mode.slot())),
            is_on_air,
        };
        let is_for_later = dial.only_by.zip(context.sun).is_some_and(|(by, (_, now))| by != now);
        let (unplaced, is_covered) = (context.unplaced.get(&dial.chain).copied(), coverage(dial, source).is_ok());
        if is_for_later && context.moving_sources.contains(&source.name) {
            all.extend(unplaced.is_none().then_some(slots));
        } else if is_covered {
            add_chain(skimmer, dial, &slots, source, context)?;
            all.push(slots);
        }
        if all.last().is_none_or(|last| (last.mode, last.dial) != (mode, hertz)) {
            let (why, is_named) = (unplaced.unwrap_or("no receiver covers it"), dial.named_by.is_some());
            left_out.push(LeftOut { band, mode, dial: Some(hertz), why, is_named });
        }
    }

    // A period of the past may be all day or all night, and then holds nothing of the other's bands.
    let is_needed = |dial: &Dial| dial.named_by.is_some() && (context.period.is_none() || dial.only_by.is_none());
    let is_lost = |dial: &&Dial| all.is_empty() || is_needed(dial) && all.iter().all(|it| it.band != dial.band);
    if let Some(dial) = skimmer.dials.iter().find(is_lost) {
        let cause = context.unplaced.get(&dial.chain).map(ToString::to_string).or(coverage(dial, source).err());
        let what = if dial.named_by.is_some() { dial.band.to_string() } else { "any band".into() };
        let cause = format!("source.{} cannot skim {what}: {}", source.name, cause.unwrap_or_default());
        let fix =
            "leave the band out, or give the source a `center` near it; a radio without `center` is placed by ozyd";
        return Err(table.mistake(dial.named_by.unwrap_or("bands"), cause, fix));
    }
    all.sort_by_key(|slots| (slots.band, slots.mode));
    left_out.sort_by_key(|left| (left.band, left.mode));
    Ok((all, left_out))
}

/// The error says what is covered.
fn coverage(dial: &Dial, source: &SourceConfig) -> std::result::Result<(), String> {
    let found = source.covering(None, dial.frequency(), dial.settings().needs());
    found.map(drop).map_err(|uncovered| PlanError::from(uncovered).cause)
}

fn add_chain(
    skimmer: &SkimmerTable,
    dial: &Dial,
    slots: &SlotsConfig,
    source: &mut SourceConfig,
    context: &mut Context,
) -> Result<()> {
    if !context.chain_names.insert(dial.chain.clone()) {
        let cause = format!("there is already a chain.{}", dial.chain);
        return Err(skimmer.table.mistake("modes", cause, "give the skimmer, or that chain, another name"));
    }
    let planned = chain::plan(dial.chain.clone(), dial.frequency(), dial.settings(), None, source, context);
    let mut chain = planned.map_err(|error| skimmer.table.unplannable(error))?;
    chain.outputs.push(OutputConfig::Slots(slots.clone()));
    source.chains.push(chain);
    Ok(())
}
