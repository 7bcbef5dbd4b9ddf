//! `type = "file"`.

use ozyd_sources::{FileSettings, Settings};

use crate::config::Context;
use crate::error::Result;
use crate::table::Table;
use crate::value::Value;

pub fn read(table: &Table, name: &str, context: &mut Context) -> Result<Settings> {
    table.allow(&["type", "path", "format", "sample_rate", "center", "receivers", "start_time", "loop"])?;
    let path = table.required("path", "\"capture.cf32\"")?.path(context.folder)?;
    context.claims.read(&path, &format!("source.{name}"));
    Ok(Settings::File(FileSettings {
        path,
        format: table.optional("format", Value::variant)?,
        sample_rate: table.optional("sample_rate", Value::frequency)?,
        center: table.list("center", Value::frequency)?,
        receivers: table.optional("receivers", Value::whole)?,
        start_time: table.optional("start_time", Value::time)?,
        looped: table.optional("loop", Value::boolean)?.unwrap_or_default(),
    }))
}
