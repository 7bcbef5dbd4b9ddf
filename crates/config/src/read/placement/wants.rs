//! The chains that a radio's receivers are placed around.

use std::collections::HashMap;

use ozyd_audio::{Mode, Settings};
use ozyd_dsp::{ChainSpec, Hz};
use ozyd_spots::Daylight;

use crate::document::Table;
use crate::error::Result;
use crate::read::chain::{self, MAX_CHAINS};
use crate::read::skimmer::{Dial, SkimmerTable};
use crate::settings::SourceConfig;

/// One frequency of a chain's table, or one dial of a skimmer's.
#[derive(Clone, Copy)]
pub struct WantedChain<'a> {
    pub name: &'a str,
    pub table: &'a Table<'a>,
    /// The key that asks for it.
    pub key: &'static str,
    pub frequency: Hz,
    settings: Settings,
    pub band: [Hz; 2],
    pub only_by: Option<Daylight>,
}

pub fn of_chains<'a>(chains: &[&'a (&'a str, Table<'a>)]) -> Result<Vec<WantedChain<'a>>> {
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
            let band = [low.min(high), low.max(high)];
            wants.push(WantedChain { name, table, key: "frequency", frequency, settings, band, only_by: None });
        }
    }
    Ok(wants)
}

pub fn of_dial<'a>(skimmer: &'a SkimmerTable<'a>, dial: &'a Dial) -> WantedChain<'a> {
    let (frequency, settings, key) = (dial.frequency(), dial.settings(), dial.named_by.unwrap_or("bands"));
    let band = settings.needs().map(|end| frequency + end);
    WantedChain { name: &dial.chain, table: &skimmer.table, key, frequency, settings, band, only_by: dial.only_by }
}

/// For each want that is running as it is, the receiver of the radio's own that serves it.
pub fn held(wants: &[WantedChain], running: &SourceConfig) -> Vec<Option<usize>> {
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
