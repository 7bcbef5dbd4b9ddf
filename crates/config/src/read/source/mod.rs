//! `[source.NAME]`.

mod archive;
mod command;
mod demo;
mod file;
mod levels;
mod radio;
mod relay;
mod rx888;
mod soapy;

use ozyd_dsp::{Geometry, Latency};
use ozyd_sources::Settings;

use super::context::Context;
use super::placement::Wanting;
use super::{combine, history, placement};
use crate::document::Table;
use crate::error::Result;
use crate::settings::SourceConfig;

type ReadSource = fn(&Table, &str, &mut Context) -> Result<Settings>;

const TYPES: &[(&str, ReadSource)] = &[
    ("ozy", radio::read_ozy),
    ("hpsdr", radio::read_hpsdr),
    ("rx888", rx888::read),
    ("soapy", soapy::read),
    ("file", file::read),
    ("command", command::read),
    ("ozyd", relay::read),
    ("demo", demo::read),
];

/// A radio's receivers may have to be placed around what is `wanting`.
pub fn read(
    name: &str,
    table: &Table,
    wanting: &Wanting,
    latency: Latency,
    context: &mut Context,
) -> Result<SourceConfig> {
    let table = &Table { common: &["output", "combine", "history", "archive"], ..table.clone() };
    let replayed = context.period.zip(archive::table(table, name)?);
    let mut settings = match &replayed {
        Some((period, archive)) => file::archived(table, archive, name, *period, context)?,
        None => table.required("type", "\"ozy\"")?.choice(TYPES)?(table, name, context)?,
    };
    placement::complete(name, &mut settings, table, wanting, latency, context)?;
    let input = settings.describe().map_err(|error| {
        replayed.as_ref().map_or(table, |(_, archive)| archive).mistake(error.key, error.problem, error.fix)
    })?;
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
        archive: if replayed.is_some() { None } else { archive::read(table, name, &geometry, context)? },
        geometry,
        recordings: Vec::new(),
        chains: Vec::new(),
        spectra: Vec::new(),
        bandscopes: Vec::new(),
    })
}
