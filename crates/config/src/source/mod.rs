//! `[source.NAME]`, and how chains and spectra name a source and its receivers.

mod command;
mod demo;
mod file;
mod radio;
mod relay;

use std::time::Duration;

use ozyd_dsp::combine::Program;
use ozyd_dsp::{Geometry, Latency};
use ozyd_outputs::{Shape, StreamInfo};
use ozyd_sources::{Input, ReceiverId, Settings};

use crate::config::Context;
use crate::error::Result;
use crate::table::Table;
use crate::{BandscopeConfig, ChainConfig, Receiver, SpectrumConfig, combine, history, placement};

type Reader = fn(&Table, &str, &mut Context) -> Result<Settings>;

const TYPES: &[(&str, Reader)] = &[
    ("ozy", radio::read_ozy),
    ("hpsdr", radio::read_hpsdr),
    ("file", file::read),
    ("command", command::read),
    ("ozyd", relay::read),
    ("demo", demo::read),
];

#[derive(Debug)]
pub struct SourceConfig {
    pub name: String,
    /// As typed, but for the centres that were placed.
    pub settings: Settings,
    pub input: Input,
    pub geometry: Geometry,
    pub receivers: Vec<Receiver>,
    /// How far back a client may start.
    pub history: Duration,
    /// Of its raw frames.
    pub recordings: Vec<ozyd_outputs::file::Settings>,
    pub chains: Vec<ChainConfig>,
    pub spectra: Vec<SpectrumConfig>,
    pub bandscopes: Vec<BandscopeConfig>,
}

impl SourceConfig {
    /// What a recording of its raw frames fills its placeholders from.
    pub fn raw_stream(&self) -> StreamInfo {
        let (name, shape) = (self.name.clone(), Shape::Iq { fixed_gain: true });
        // The centre that a radio is asked for, without the remainder that its oscillator leaves.
        let frequency = self.settings.radio().map_or(self.input.centers[0], |radio| radio.center[0]);
        StreamInfo { id: 0, name, frequency, rate: self.input.rate, shape }
    }

    /// The receiver that the table names, if it names one.
    pub(crate) fn named_receiver(&self, table: &Table) -> Result<Option<ReceiverId>> {
        table.optional("receiver", |value| {
            value.choice(&self.receivers.iter().map(|receiver| (&*receiver.name, receiver.id)).collect::<Vec<_>>())
        })
    }

    /// Panics for a spare one.
    pub fn receiver(&self, id: ReceiverId) -> &Receiver {
        self.receivers.iter().find(|receiver| receiver.id == id).expect("a receiver with a name")
    }

    /// Those of its computed receivers, in order.
    pub fn programs(&self) -> Vec<Program> {
        self.receivers.iter().filter_map(|receiver| receiver.program.clone()).collect()
    }
}

/// `chains` are the tables of its own, around which a radio's receivers may have to be placed.
pub fn read(
    name: &str,
    table: &Table,
    chains: &[&(&str, Table)],
    latency: Latency,
    context: &mut Context,
) -> Result<SourceConfig> {
    let table = &Table { common: &["output", "combine", "history"], ..table.clone() };
    let mut settings = table.required("type", "\"ozy\"")?.choice(TYPES)?(table, name, context)?;
    placement::complete(&mut settings, table, chains, latency, context.running_source(name))?;
    let input = settings.describe().map_err(|error| table.mistake(error.key, error.problem, error.fix))?;
    let geometry = Geometry::new(input.layout, input.rate, latency).map_err(|error| table.unplannable(error))?;
    let receivers = combine::receivers(table, &input)?;
    let (computed, usable_offset) = (receivers.len() - input.centers.len(), input.usable_offset);
    let geometry = Geometry { computed, usable_offset, ..geometry };
    Ok(SourceConfig {
        name: name.into(),
        settings,
        input,
        receivers,
        history: history::read(table, &geometry, &mut context.history_bytes, context.memory)?,
        geometry,
        recordings: Vec::new(),
        chains: Vec::new(),
        spectra: Vec::new(),
        bandscopes: Vec::new(),
    })
}

/// The source that a chain's or a spectrum's table names, or the only one.
pub fn of<'a>(table: &Table, sources: &'a mut [SourceConfig]) -> Result<&'a mut SourceConfig> {
    if sources.len() == 1 && table.get("source").is_none() {
        return Ok(&mut sources[0]);
    }
    let names: Vec<&str> = sources.iter().map(|source| source.name.as_str()).collect();
    let value = table.required("source", &format!("{:?}", names[0]))?;
    let typed = value.literal()?;
    let index = names.iter().position(|&name| name == typed).ok_or_else(|| value.not_among(&typed, &names))?;
    Ok(&mut sources[index])
}
