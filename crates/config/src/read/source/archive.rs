//! `[source.NAME.archive]`.

use std::time::Duration;

use ozyd_dsp::Geometry;
use ozyd_outputs::file::Keep;

use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;
use crate::read::memory;
use crate::read::output::keep::{self, FileCutting};
use crate::read::output::paths::min_free;
use crate::settings::ArchiveConfig;

const DEFAULT_KEEP: Keep = Keep { age: Some(Duration::from_secs(12 * 3600)), bytes: Some(200_000_000_000) };
const DEFAULT_KEEP_OVERVIEW: Duration = Duration::from_secs(365 * 86_400);

pub fn table<'a>(source: &Table<'a>, name: &str) -> Result<Option<Table<'a>>> {
    source.optional("archive", |value| value.table(&format!("[source.{name}.archive], with a `path`")))
}

/// `None` for a source without one.
pub fn read(source: &Table, name: &str, geometry: &Geometry, context: &mut Context) -> Result<Option<ArchiveConfig>> {
    let Some(table) = table(source, name)? else { return Ok(None) };
    table.allow(&["path", "keep", "keep_overview", "min_free"])?;
    let value = table.required("path", "\"archive\"")?;
    let path = value.path(context.folder)?;
    context.claims.archive(&path, &format!("source.{name}"), value)?;

    let keep = table.optional("keep", |value| keep(value, geometry))?.unwrap_or(Some(DEFAULT_KEEP));
    let keep_overview = table.optional("keep_overview", |value| with_units(value)?.duration())?;
    let keep_overview = keep_overview.unwrap_or(DEFAULT_KEEP_OVERVIEW);
    if keep.is_none() && keep_overview.is_zero() {
        let fix = "give one of them an age, or remove the archive's table";
        return Err(table.mistake("keep_overview", "with `keep = 0` too, this archive would hold nothing", fix));
    }
    Ok(Some(ArchiveConfig { path, keep, keep_overview, min_free_bytes: min_free(&table)? }))
}

fn keep(value: Value, geometry: &Geometry) -> Result<Option<Keep>> {
    if value.duration().is_ok_and(|age| age.is_zero()) {
        return Ok(None);
    }
    let bytes_per_second = memory::bytes_per_second(geometry);
    let every = ozyd_archive::file_time(bytes_per_second);
    let megabytes = (every.as_secs_f64() * bytes_per_second / 1e6).ceil();
    let fix = format!("write an age from {every:?}, a size over {megabytes} MB or both; 0 keeps the overview alone");
    let read = keep::read(with_units(value)?, &FileCutting { every: Some(every), bytes_per_second, is_decoded: false });
    read.map(Some).map_err(|mistake| mistake.with_fix(fix))
}

/// Whoever writes `365` means days, and would have all but six minutes removed.
fn with_units(value: Value) -> Result<Value> {
    let is_bare = |limit: &Value| limit.literal().is_ok_and(|text| text.parse().is_ok_and(|number: f64| number != 0.0));
    match value.items().find(is_bare) {
        Some(bare) => {
            Err(bare.mistake(format!("`{}` has no unit", bare.key), "write one, as in \"12 h\" or \"365 d\""))
        }
        None => Ok(value),
    }
}
