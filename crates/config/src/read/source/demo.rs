//! `type = "demo"`.

use ozyd_sources::{DemoSettings, Settings};

use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;

pub fn read(table: &Table, _name: &str, _context: &mut Context) -> Result<Settings> {
    table.allow(&["type", "sample_rate", "center"])?;
    let (default, center) = (DemoSettings::default(), table.list("center", Value::frequency)?);
    Ok(Settings::Demo(DemoSettings {
        sample_rate: table.optional("sample_rate", Value::frequency)?.unwrap_or(default.sample_rate),
        center: if center.is_empty() { default.center } else { center },
    }))
}
