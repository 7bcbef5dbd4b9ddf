//! `type = "ozy"`.

use ozyd_sources::{OzySettings, Settings};

use crate::config::Context;
use crate::error::Result;
use crate::table::Table;
use crate::value::Value;

const KEYS: &[&str] = &[
    "type",
    "sample_rate",
    "center",
    "firmware",
    "fpga",
    "preamp",
    "gain_db",
    "dither",
    "random",
    "antenna",
    "filter_board",
    "reference",
];

pub fn read(table: &Table, _name: &str, context: &mut Context) -> Result<Settings> {
    table.allow(KEYS)?;
    let default = OzySettings::default();
    Ok(Settings::Ozy(OzySettings {
        sample_rate: table.optional("sample_rate", Value::frequency)?.unwrap_or(default.sample_rate),
        center: table.list("center", Value::frequency)?,
        firmware: table.optional("firmware", |value| value.path(context.folder))?,
        fpga: table.optional("fpga", |value| value.path(context.folder))?,
        preamp: table.optional("preamp", Value::boolean)?.unwrap_or(default.preamp),
        gain_db: table.optional("gain_db", Value::decibels)?.unwrap_or(default.gain_db),
        dither: table.optional("dither", Value::boolean)?.unwrap_or(default.dither),
        random: table.optional("random", Value::boolean)?.unwrap_or(default.random),
        antenna: table.optional("antenna", Value::variant)?.unwrap_or(default.antenna),
        filter_board: table.optional("filter_board", Value::variant)?.unwrap_or(default.filter_board),
        reference: table.optional("reference", Value::variant)?.unwrap_or(default.reference),
    }))
}
