//! `type = "rx888"`.

use ozyd_sources::{Rx888Settings, Settings};

use super::levels;
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;

pub fn read(table: &Table, _name: &str, context: &mut Context) -> Result<Settings> {
    let own = ["firmware", "serial", "sample_rate", "attenuator_db", "dither", "random", "bias_tee"];
    table.allow(&[&["type", "gain_db", "ppm", "calibration_db"], &own[..]].concat())?;
    let (default, (gain_db, auto_gain)) = (Rx888Settings::default(), levels::gain(table)?);
    let serial = |value: Value| Ok(value.text()?.trim().to_uppercase().trim_start_matches("0X").to_owned());
    Ok(Settings::Rx888(Rx888Settings {
        firmware: table.optional("firmware", |value| value.path(context.folder))?,
        serial: table.optional("serial", serial)?,
        sample_rate: table.optional("sample_rate", Value::frequency)?.unwrap_or(default.sample_rate),
        attenuator_db: table.optional("attenuator_db", Value::decibels)?.unwrap_or(default.attenuator_db),
        gain_db: gain_db.unwrap_or(default.gain_db),
        auto_gain,
        dither: table.optional("dither", Value::boolean)?.unwrap_or(default.dither),
        random: table.optional("random", Value::boolean)?.unwrap_or(default.random),
        bias_tee: table.optional("bias_tee", Value::boolean)?.unwrap_or(default.bias_tee),
        calibration: levels::calibration(table)?,
    }))
}
