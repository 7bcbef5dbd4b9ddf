//! `type = "ozyd"`.

use ozyd_sources::{RelaySettings, Settings};

use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;

pub fn read(table: &Table, _name: &str, _context: &mut Context) -> Result<Settings> {
    table.allow(&["type", "address", "sample_rate", "center", "calibration_db"])?;
    let address = table.required("address", "\"192.168.1.30:5001\"")?.literal()?;
    Ok(Settings::Relay(RelaySettings {
        address: address.parse().map_or(address, |port: u16| format!("127.0.0.1:{port}")),
        sample_rate: table.required("sample_rate", "\"384 kHz\"")?.frequency()?,
        center: table.required("center", "\"7.1 MHz\"")?.frequency()?,
        calibration_db: table.optional("calibration_db", Value::decibels)?,
    }))
}
