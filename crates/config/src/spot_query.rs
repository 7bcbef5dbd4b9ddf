//! The filters of `ozyd spots` and `/api/spots`.

use jiff::Timestamp;
use ozyd_dsp::PlanError;
use ozyd_spots::{Filter, ListingFormat};

use crate::keys::{self, Mistake, Table, Value};

pub fn read(pairs: &[(String, String)]) -> Result<(Filter, Option<ListingFormat>), PlanError> {
    keys::read(pairs, |table| Ok((filter(table)?, table.optional("format", Value::variant)?)))
        .map_err(Mistake::unlocated)
}

fn filter(table: &Table) -> Result<Filter, Mistake> {
    table.allow(&["since", "band", "mode", "call", "source", "after", "limit", "format"])?;
    Ok(Filter {
        since: table.optional("since", |value| value.moment(Timestamp::now()))?,
        band: table.optional("band", Value::band)?,
        mode: table.optional("mode", Value::variant)?,
        call: table.optional("call", Value::literal)?.map(|call| call.to_ascii_uppercase()),
        source: table.optional("source", Value::literal)?,
        after: table.optional("after", Value::whole)?,
        limit: table.optional("limit", Value::whole)?,
    })
}
