//! `[station]`.

use ozyd_spots::{Callsign, Locator};

use crate::document::{Table, Value};
use crate::error::Result;
use crate::settings::StationConfig;

/// PSKReporter's strings hold 254.
const LONGEST_ANTENNA_BYTES: usize = 200;

pub fn read(root: &Table) -> Result<StationConfig> {
    let Some(table) = root.optional("station", |value| value.table("[station]"))? else {
        return Ok(StationConfig::default());
    };
    table.allow(&["callsign", "locator", "antenna"])?;
    Ok(StationConfig {
        callsign: table.optional("callsign", |value| parsed(value, Callsign::parse, "\"K1ABC\" or \"PJ4/K1ABC\""))?,
        locator: table.optional("locator", |value| parsed(value, Locator::parse, "\"JO51\" or \"JO51xl\""))?,
        antenna: table.optional("antenna", antenna)?.unwrap_or_default(),
    })
}

fn parsed<T>(value: Value, parse: fn(&str) -> Option<T>, example: &str) -> Result<T> {
    let text = value.literal()?;
    parse(&text).ok_or_else(|| {
        value.mistake(format!("\"{text:.60}\" is no {}", value.key), format!("write it as in {example}"))
    })
}

fn antenna(value: Value) -> Result<String> {
    let text = value.literal()?;
    if text.len() > LONGEST_ANTENNA_BYTES || text.contains(char::is_control) {
        let fix = format!("use one line of up to {LONGEST_ANTENNA_BYTES} bytes");
        return Err(value.mistake("this text does not fit into a report", fix));
    }
    Ok(text)
}
