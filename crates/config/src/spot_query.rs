//! The filters of `ozyd spots` and `/api/spots`.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use ozyd_dsp::PlanError;
use ozyd_spots::{Filter, ListingFormat};

use crate::keys::{self, Mistake, Table, Value};
use crate::quantity;

pub fn read(pairs: &[(String, String)]) -> Result<(Filter, Option<ListingFormat>), PlanError> {
    keys::read(pairs, |table| Ok((filter(table)?, table.optional("format", Value::variant)?)))
        .map_err(Mistake::unlocated)
}

fn filter(table: &Table) -> Result<Filter, Mistake> {
    table.allow(&["since", "band", "mode", "call", "source", "after", "limit", "format"])?;
    Ok(Filter {
        since: table.optional("since", since)?,
        band: table.optional("band", Value::band)?,
        mode: table.optional("mode", Value::variant)?,
        call: table.optional("call", Value::literal)?.map(|call| call.to_ascii_uppercase()),
        source: table.optional("source", Value::literal)?,
        after: table.optional("after", Value::whole)?,
        limit: table.optional("limit", Value::whole)?,
    })
}

/// A time without a zone is UTC, as every time in a log of spots is.
fn since(value: Value) -> Result<Timestamp, Mistake> {
    let text = value.literal()?;
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let ago = || Timestamp::now().checked_sub(quantity::duration(text.trim_start_matches('-')).ok()?).ok();
    let fix = "write a time ago, such as 1h, or one in UTC, such as 2026-01-02 or 2026-01-02T03:04:05Z";
    let time = value.time().ok().or_else(in_utc).or_else(ago);
    time.ok_or_else(|| value.mistake(format!("`since` cannot be \"{text:.60}\""), fix))
}
