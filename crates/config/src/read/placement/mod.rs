//! Centres for a radio whose table gives none.

mod fit;
mod keep;

use std::collections::HashMap;

use fit::{Placed, place};
use ozyd_audio::Mode;
use ozyd_dsp::{ChainSpec, Geometry, Hz, Latency, Layout};
use ozyd_sources::Settings;

use super::chain;
use super::chain::MAX_CHAINS;
use crate::document::Table;
use crate::error::{Mistake, Result};
use crate::settings::SourceConfig;

/// A radio's centre can end up this far from the one asked for.
const TUNING_STEP: Hz = Hz::new(1);
const MOST_NAMED: usize = 8;

/// One frequency of a chain's table.
struct WantedChain<'a> {
    name: &'a str,
    table: &'a Table<'a>,
    frequency: Hz,
    settings: ozyd_audio::Settings,
    band: [Hz; 2],
}

/// Fills in the centres of a radio that has none, for those `chains` that are its own.
pub fn complete(
    settings: &mut Settings,
    table: &Table,
    chains: &[&(&str, Table)],
    latency: Latency,
    running: Option<&SourceConfig>,
) -> Result<()> {
    let Some(radio) = settings.radio_mut().filter(|radio| radio.center.is_empty()).map(|radio| radio.clone()) else {
        return Ok(());
    };
    let wants = wants(chains)?;
    if wants.is_empty() {
        return Ok(());
    } else if radio.adc.len() > 1 {
        return Err(table.mistake("adc", "a list of ADCs needs a list of centres", "add `center`, or give one ADC"));
    }
    let bands: Vec<_> = wants.iter().map(|want| want.band).collect();
    let running = running.and_then(|source| Some((&source.settings.radio()?.center, held(&wants, source))));
    let attempt = |rate: Hz, centers: &[Hz]| {
        let mut trial = settings.clone();
        let radio = trial.radio_mut().expect("it is a radio");
        (radio.sample_rate, radio.center) = (rate, centers.into());
        trial.describe()
    };
    // The receivers that it takes at a rate, and those that there are.
    let plan = |rate: Hz| {
        let input = attempt(rate, &[Hz::ZERO]).map_err(|error| table.mistake(error.key, error.problem, error.fix))?;
        let most = input.capabilities.expect("it is a radio").most_receivers;
        let reach = |layout| Geometry::new(layout, input.rate, latency).map(|geometry| geometry.coverage()[1]);
        let reaches = (1..=most).map(Layout::ozy).chain([input.layout]).filter_map(|layout| reach(layout).ok());
        let (reach, free) =
            (reaches.chain(input.usable_offset).min().unwrap_or_default() - TUNING_STEP, most - radio.spare_receivers);
        let kept = running.as_ref().map(|(centers, held)| keep::replace(&bands, held, centers, reach, free));
        let afresh = place(&bands, reach);
        let fits_afresh = afresh.len() <= free;
        Ok::<_, Mistake>((kept.unwrap_or(afresh), free, fits_afresh))
    };

    let (placed, free, fits_afresh) = plan(radio.sample_rate)?;
    for Placed { center, bands } in placed.iter().filter(|placed| !placed.bands.is_empty()) {
        if let Err(error) = attempt(radio.sample_rate, &[*center]) {
            let WantedChain { table, frequency, .. } = wants[bands[0]];
            return Err(table.mistake("frequency", format!("the radio cannot receive {frequency}"), error.fix));
        }
    }
    if placed.len() > free {
        let mut faster = (1..=5).map(|doublings| radio.sample_rate * (1 << doublings));
        let enough = faster.find(|&rate| plan(rate).is_ok_and(|(placed, free, _)| placed.len() <= free));
        return Err(too_many(&wants, placed, free, enough, radio.spare_receivers, fits_afresh));
    }
    settings.radio_mut().expect("it is a radio").center = placed.iter().map(|placed| placed.center).collect();
    Ok(())
}

fn wants<'a>(chains: &[&'a (&'a str, Table<'a>)]) -> Result<Vec<WantedChain<'a>>> {
    let mut wants = Vec::new();
    for (name, table) in chains {
        let settings = chain::settings(table)?;
        let passband = match settings.passband {
            None if settings.mode == Mode::Iq => ChainSpec::iq(Hz::ZERO, settings.rate()).passband,
            _ => settings.needs(),
        };
        for value in table.required("frequency", "\"7.074 MHz\"")?.items().take(MAX_CHAINS - wants.len()) {
            let frequency = value.on_the_air()?;
            // A passband that is back to front is refused later, by name.
            let [low, high] = passband.map(|end| frequency + end);
            wants.push(WantedChain { name, table, frequency, settings, band: [low.min(high), low.max(high)] });
        }
    }
    Ok(wants)
}

/// For each want that is running as it is, the receiver of the radio's own that serves it.
fn held(wants: &[WantedChain], running: &SourceConfig) -> Vec<Option<usize>> {
    let own = running.chains.iter().filter(|chain| chain.plan.spec.receiver < running.input.centers.len());
    let chains: HashMap<_, _> = own.map(|chain| (&*chain.info.name, chain)).collect();
    let serving = |want: &WantedChain| {
        let names = [want.name.into(), chain::listed_name(want.name, want.frequency)];
        let mut named = names.iter().filter_map(|name| chains.get(&**name));
        let same = named.find(|chain| (chain.info.frequency, chain.settings) == (want.frequency, want.settings));
        same.map(|chain| chain.plan.spec.receiver)
    };
    wants.iter().map(serving).collect()
}

/// Names the chains on the receivers that serve the fewest.
fn too_many(
    wants: &[WantedChain],
    mut placed: Vec<Placed>,
    free: usize,
    enough: Option<Hz>,
    spares: usize,
    fits_afresh: bool,
) -> Mistake {
    placed.sort_by_key(|placed| std::cmp::Reverse(placed.bands.len()));
    let left_out: Vec<_> = placed[free..].iter().flat_map(|placed| &placed.bands).map(|&band| &wants[band]).collect();
    let mut names: Vec<_> =
        left_out.iter().take(MOST_NAMED).map(|want| format!("chain.{} at {}", want.name, want.frequency)).collect();
    names.extend((left_out.len() > MOST_NAMED).then(|| format!("{} more", left_out.len() - MOST_NAMED)));
    let cause = format!(
        "the chains need {} receivers and the radio has {free} for them, which leaves out {}",
        placed.len(),
        names.join(", ")
    );
    let fixes = [
        fits_afresh.then(|| "restart ozyd, which may move the receivers of unchanged chains".into()),
        enough.map(|rate| format!("set sample_rate = \"{rate}\"")),
        (placed.len() <= free + spares).then(|| format!("set spare_receivers = {}", free + spares - placed.len())),
        Some("move those chains to another radio".into()),
    ];
    left_out[0].table.mistake("frequency", cause, fixes.into_iter().flatten().collect::<Vec<_>>().join(", or "))
}
