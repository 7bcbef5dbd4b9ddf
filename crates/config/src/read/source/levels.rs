//! The keys that every kind of radio has for its frequency and its level.

use ozyd_sources::Calibration;

use crate::document::{Table, Value};
use crate::error::Result;

pub fn calibration(table: &Table) -> Result<Calibration> {
    Ok(Calibration {
        ppm: table.optional("ppm", Value::ppm)?.unwrap_or_default(),
        calibration_db: table.optional("calibration_db", Value::decibels)?,
    })
}

/// `gain_db`: its number, and whether it is `"auto"` instead.
pub fn gain(table: &Table) -> Result<(Option<f64>, bool)> {
    let Some(value) = table.get("gain_db") else { return Ok((None, false)) };
    match value.text().map(str::trim) {
        Ok(word) if word.eq_ignore_ascii_case("auto") => Ok((None, true)),
        Ok(word) if word.starts_with(char::is_alphabetic) => {
            Err(value.mistake(format!("\"{word:.60}\" is no gain"), "write a number of decibels, or \"auto\""))
        }
        _ => Ok((Some(value.decibels()?), false)),
    }
}
