//! `[source.NAME]`, and how chains and spectra name a source and its receivers.

mod command;
mod demo;
mod file;
mod radio;
mod relay;

use std::fmt;
use std::time::Duration;

use ozyd_dsp::combine::Program;
use ozyd_dsp::{Geometry, Latency, Planner};
use ozyd_outputs::{Shape, Stream};
use ozyd_sources::Settings;

use crate::config::Context;
use crate::error::Result;
use crate::table::Table;
use crate::{Bandscope, Chain, Receiver, Spectrum, combine, history, placement};

type Reader = fn(&Table, &str, &mut Context) -> Result<Settings>;

const TYPES: &[(&str, Reader)] = &[
    ("ozy", radio::read_ozy),
    ("hpsdr", radio::read_hpsdr),
    ("file", file::read),
    ("command", command::read),
    ("ozyd", relay::read),
    ("demo", demo::read),
];

pub struct Source {
    pub name: String,
    /// As typed, but for the centres that were placed.
    pub settings: Settings,
    /// With everything filled in, and ready to start.
    pub input: ozyd_sources::Source,
    pub receivers: Vec<Receiver>,
    /// How far back a client may start.
    pub history: Duration,
    /// Shares its filters with any chain that is planned later.
    pub planner: Planner,
    /// Of its raw frames.
    pub recordings: Vec<ozyd_outputs::file::Settings>,
    pub chains: Vec<Chain>,
    pub spectra: Vec<Spectrum>,
    pub bandscopes: Vec<Bandscope>,
}

impl Source {
    pub fn geometry(&self) -> &Geometry {
        self.planner.geometry()
    }

    /// What a recording of its raw frames fills its placeholders from.
    pub fn raw_stream(&self) -> Stream {
        let (name, shape) = (self.name.clone(), Shape::Iq { fixed_gain: true });
        // The centre that a radio is asked for, without the remainder that its oscillator leaves.
        let frequency = self.settings.radio().map_or(self.input.centers[0], |radio| radio.center[0]);
        Stream { id: 0, name, frequency, rate: self.input.rate, shape }
    }

    /// The index of the receiver that the table names, if it names one.
    pub(crate) fn receiver(&self, table: &Table) -> Result<Option<usize>> {
        table.optional("receiver", |value| {
            value.choice(&self.receivers.iter().map(|receiver| (&*receiver.name, receiver.number)).collect::<Vec<_>>())
        })
    }

    /// Panics for a spare one.
    pub fn receiver_numbered(&self, number: usize) -> &Receiver {
        self.receivers.iter().find(|receiver| receiver.number == number).expect("a receiver with a name")
    }

    /// Those of its computed receivers, in order.
    pub fn programs(&self) -> Vec<Program> {
        self.receivers.iter().filter_map(|receiver| receiver.program.clone()).collect()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).field("input", &self.input).finish_non_exhaustive()
    }
}

/// `chains` are the tables of its own, around which a radio's receivers may have to be placed.
pub fn read(
    name: &str,
    table: &Table,
    chains: &[&(&str, Table)],
    latency: Latency,
    context: &mut Context,
) -> Result<Source> {
    let table = &Table { common: &["output", "combine", "history"], ..table.clone() };
    let mut settings = table.required("type", "\"ozy\"")?.choice(TYPES)?(table, name, context)?;
    placement::complete(&mut settings, table, chains, latency, context.running_source(name))?;
    let input = settings.describe().map_err(|error| table.mistake(error.key, error.problem, error.fix))?;
    let geometry = Geometry::new(input.layout, input.rate, latency).map_err(|error| table.unplannable(error))?;
    let receivers = combine::receivers(table, &input)?;
    let (computed, usable_offset) = (receivers.len() - input.centers.len(), input.usable_offset);
    let planner = Planner::new(Geometry { computed, usable_offset, ..geometry });
    Ok(Source {
        name: name.into(),
        settings,
        input,
        receivers,
        history: history::read(table, &geometry, &mut context.history_bytes, context.memory)?,
        planner,
        recordings: Vec::new(),
        chains: Vec::new(),
        spectra: Vec::new(),
        bandscopes: Vec::new(),
    })
}

/// The source that a chain's or a spectrum's table names, or the only one.
pub fn of<'a>(table: &Table, sources: &'a mut [Source]) -> Result<&'a mut Source> {
    if sources.len() == 1 && table.get("source").is_none() {
        return Ok(&mut sources[0]);
    }
    let names: Vec<&str> = sources.iter().map(|source| source.name.as_str()).collect();
    let value = table.required("source", &format!("{:?}", names[0]))?;
    let typed = value.literal()?;
    let index = names.iter().position(|&name| name == typed).ok_or_else(|| value.not_among(&typed, &names))?;
    Ok(&mut sources[index])
}
