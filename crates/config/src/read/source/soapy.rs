//! `type = "soapy"`.

use ozyd_dsp::Encoding;
use ozyd_sources::{Settings, SoapySettings};

use super::levels;
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;

const FORMATS: [(&str, Encoding); 3] = [("cf32", Encoding::Cf32), ("cs16", Encoding::Cs16), ("cs8", Encoding::Cs8)];

pub fn read(table: &Table, _name: &str, _context: &mut Context) -> Result<Settings> {
    let own = ["device", "channel", "format", "sample_rate", "center", "bandwidth", "antenna", "gains", "settings"];
    table.allow(&[&["type", "gain_db", "ppm", "calibration_db"], &own[..]].concat())?;
    let (gain_db, auto_gain) = levels::gain(table)?;
    let setting = |value: Value| value.boolean().map(|flag| flag.to_string()).or_else(|_| value.literal());
    Ok(Settings::Soapy(SoapySettings {
        channel: table.optional("channel", Value::whole)?.unwrap_or_default(),
        format: table.optional("format", |value| value.choice(&FORMATS))?.unwrap_or(Encoding::Cf32),
        sample_rate: table.optional("sample_rate", Value::frequency)?.unwrap_or(SoapySettings::USUAL_RATE),
        center: table.list("center", Value::on_the_air)?,
        bandwidth: table.optional("bandwidth", Value::frequency)?,
        antenna: table.optional("antenna", Value::literal)?,
        gain_db,
        auto_gain,
        gains: pairs(table, "gains", "{ LNA = 16, VGA = 20 }", Value::decibels)?,
        settings: pairs(table, "settings", "{ biastee = true }", setting)?,
        calibration: levels::calibration(table)?,
        device: table.required("device", "\"driver=rtlsdr\"")?.text()?.trim().into(),
    }))
}

/// A table whose keys are the driver's to judge.
fn pairs<'a, T>(
    table: &Table<'a>,
    key: &str,
    example: &str,
    read: impl Fn(Value<'a>) -> Result<T>,
) -> Result<Vec<(String, T)>> {
    let pairs = table.optional(key, |value| value.table(example))?;
    pairs.iter().flat_map(Table::values).map(|value| Ok((value.key.into(), read(value)?))).collect()
}
