//! How far back a source remembers.

use std::time::Duration;

use bytesize::ByteSize;
use ozyd_dsp::Geometry;

use super::memory;
use super::memory_limit::MemoryLimit;
use crate::document::{Table, Value};
use crate::error::Result;

const DEFAULT_SECONDS: f64 = 60.0;
const DEFAULT_BYTES: f64 = (256 << 20) as f64;
/// Of the memory that is left, for where that is little.
const DEFAULT_SHARE: f64 = 0.25;

/// A source's `history`. `taken` is the bytes of those before it, and gains its own.
pub fn read(table: &Table, geometry: &Geometry, taken: &mut f64, limit: MemoryLimit) -> Result<Duration> {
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
