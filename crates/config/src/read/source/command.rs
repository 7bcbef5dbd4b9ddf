//! `type = "command"`.

use ozyd_sources::{CommandSettings, Settings};

use super::levels;
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;

pub fn read(table: &Table, _name: &str, context: &mut Context) -> Result<Settings> {
    table.allow(&["type", "command", "format", "sample_rate", "center", "timeout", "ppm", "calibration_db"])?;
    let mut command = table.list("command", |word| word.text().map(String::from).or_else(|_| word.literal()))?;
    if let Some(program) = table.get("command").and_then(|words| words.items().next())
        && command[0].starts_with("~/")
    {
        command[0] = program.path(context.folder)?.display().to_string();
    }
    Ok(Settings::Command(CommandSettings {
        command,
        folder: context.folder.into(),
        format: table.optional("format", Value::variant)?,
        sample_rate: table.optional("sample_rate", Value::frequency)?,
        center: table.list("center", Value::frequency)?,
        timeout: table.optional("timeout", Value::duration)?,
        calibration: levels::calibration(table)?,
    }))
}
