//! `type = "file"`.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ozyd_sources::{FileSettings, Settings};

use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;
use crate::settings::{ArchiveConfig, Period};

pub fn read(table: &Table, name: &str, context: &mut Context) -> Result<Settings> {
    table.allow(&[
        "type",
        "path",
        "format",
        "sample_rate",
        "center",
        "receivers",
        "start_time",
        "time_zone",
        "from",
        "to",
        "loop",
    ])?;
    let path = table.required("path", "\"capture.cf32\"")?.path(context.folder)?;
    let Period { from, to } = context.period.unwrap_or_default();
    let settings = FileSettings {
        path,
        format: table.optional("format", Value::variant)?,
        sample_rate: table.optional("sample_rate", Value::frequency)?,
        center: table.list("center", Value::frequency)?,
        receivers: table.optional("receivers", Value::whole)?,
        start_time: table.optional("start_time", start_time)?,
        time_zone: table.optional("time_zone", time_zone)?,
        from: from.or(table.optional("from", Value::time)?),
        to: to.or(table.optional("to", Value::time)?),
        looped: table.optional("loop", Value::boolean)?.unwrap_or_default(),
        follows_retunes: false,
    };
    Ok(claimed(settings, name, context))
}

/// The source's archive during a period, in the place of the source itself.
pub fn archived(
    source: &Table,
    archive: &Table,
    name: &str,
    period: Period,
    context: &mut Context,
) -> Result<Settings> {
    let path = archive.required("path", "\"archive\"")?.path(context.folder)?.join(ArchiveConfig::INPUT_FOLDER);
    // Neither a raw recording nor a computed receiver can tell that a receiver has moved.
    let follows_retunes = ["output", "combine"].iter().all(|key| source.get(key).is_none());
    let Period { from, to } = period;
    Ok(claimed(FileSettings { path, from, to, follows_retunes, ..FileSettings::default() }, name, context))
}

fn claimed(settings: FileSettings, name: &str, context: &mut Context) -> Settings {
    for file in settings.files() {
        context.claims.read(&file, &format!("source.{name}"));
    }
    Settings::File(settings)
}

/// A frame counts nanoseconds in 64 bits.
fn start_time(value: Value) -> Result<Timestamp> {
    let time = value.time()?;
    let out_of_range = |_| value.mistake(format!("a recording cannot start at {time}"), "use a year from 1678 to 2261");
    i64::try_from(time.as_nanosecond()).map(|_| time).map_err(out_of_range)
}

fn time_zone(value: Value) -> Result<TimeZone> {
    let name = value.text()?.trim();
    let zone = if name.eq_ignore_ascii_case("local") { TimeZone::try_system() } else { TimeZone::get(name) };
    let fix = "write \"local\" for this computer's, \"UTC\", or a name such as \"Europe/Berlin\"";
    zone.map_err(|_| value.mistake(format!("\"{name:.60}\" is not a time zone that this computer knows"), fix))
}
