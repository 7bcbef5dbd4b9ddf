//! How far back a source remembers, and where in that a client starts.

use std::time::Duration;

use bytesize::ByteSize;
use jiff::Timestamp;
use ozyd_dsp::Geometry;

use crate::error::Result;
use crate::memory::{self, Limit};
use crate::quantity;
use crate::table::Table;
use crate::value::Value;

const DEFAULT_SECONDS: f64 = 60.0;
const DEFAULT_BYTES: f64 = (256 << 20) as f64;
/// Of the memory that is left, for where that is little.
const DEFAULT_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rewind {
    pub start: Start,
    /// At the speed of the air, rather than the client's.
    pub paced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    At(Timestamp),
    Ago(Duration),
    /// Or as long ago as is held.
    UpTo(Duration),
}

/// A source's `history`. `taken` is the bytes of those before it, and gains its own.
pub fn read(table: &Table, geometry: &Geometry, taken: &mut f64, limit: Limit) -> Result<Duration> {
    let (per_second, room) = (memory::bytes_per_second(geometry), limit.room(*taken));
    let default = DEFAULT_SECONDS.min(DEFAULT_BYTES.min(DEFAULT_SHARE * room) / per_second);
    let history = table.optional("history", Value::duration)?.unwrap_or(Duration::from_secs_f64(default));
    let needed = history.as_secs_f64() * per_second;
    if needed > room {
        let (needed, others) =
            (ByteSize(needed as u64).display().iec(), if *taken > 0.0 { " for all sources" } else { "" });
        let cause = format!("this `history` takes {needed} of memory, and {limit}{others}");
        let most = (limit.room(*taken + memory::of_source(geometry)) / per_second).floor();
        return Err(table.mistake("history", cause, format!("use at most {most} s")));
    }
    *taken += needed;
    Ok(history)
}

impl Rewind {
    /// `None` for a request that starts now.
    pub(crate) fn read(table: &Table) -> Result<Option<Self>> {
        let paced = table.optional("pace", |value| value.choice(&[("fast", false), ("real", true)]))?.unwrap_or(false);
        match (table.optional("start", start)?, table.optional("history", Value::duration)?) {
            (Some(_), Some(_)) => Err(table.mistake("history", "`history` and `start` are both given", "give one")),
            (start, history) => Ok(start.or(history.map(Start::UpTo)).map(|start| Self { start, paced })),
        }
    }
}

fn start(value: Value) -> Result<Start> {
    let text = value.literal()?;
    let start = match text.strip_prefix('-') {
        Some(ago) => quantity::duration(ago).ok().map(Start::Ago),
        None => value.time().ok().map(Start::At),
    };
    let fix = "write a time ago, such as -30s, or one in UTC, such as 2026-01-02T03:04:05Z";
    start.ok_or_else(|| value.mistake(format!("`start` cannot be \"{text:.60}\""), fix))
}
