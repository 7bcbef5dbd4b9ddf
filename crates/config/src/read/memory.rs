//! Refuses what cannot fit in memory before any filter is designed, since designing them all could take hours.
//!
//! The estimates are on the low side. A table with a mistake in it counts as nothing, and is refused when it is read.

use std::collections::HashSet;

use bytesize::ByteSize;
use ozyd_dsp::{ChainSpec, Geometry, Hz};
use ozyd_outputs::file::raw;
use toml::de::DeValue;

use super::chain::MAX_CHAINS;
use super::memory_limit::MemoryLimit;
use super::{chain, lookup};
use crate::document::{Table, Value};
use crate::error::{Mistake, Result};
use crate::settings::SourceConfig;

const POINT_BYTES: f64 = 8.0;
/// The least that a ring holds beyond its history.
const RING_SECONDS: f64 = 2.0;
/// An output's settings, task and queue.
const OUTPUT_BYTES: f64 = 1024.0;
/// A window and the samples under it, each four transforms long, and the sums.
const BYTES_A_BIN: f64 = 64.0;
/// The planner refuses more than these by name, so no one table is refused here for them.
const MOST_BINS: u32 = 1 << 20;
const MOST_TAPS: f64 = 4e6;
const MOST_BLOCK_SAMPLES: f64 = (1 << 24) as f64;
const MOST_DECIMATION: f64 = 15_000.0;

type Named<'a> = [(&'a str, Table<'a>)];

/// `histories` is the bytes that the sources keep. Returns the bytes that are left.
pub fn check(tables: [&Named; 3], sources: &mut [SourceConfig], histories: f64, limit: MemoryLimit) -> Result<f64> {
    let [source_tables, chains, spectra] = tables;
    let (mut costs, mut filters) = (Vec::new(), HashSet::new());
    for (named, source) in source_tables.iter().zip(&*sources) {
        costs.push(("source", named, of_source(&source.geometry)));
    }
    for named @ (name, table) in chains {
        let geometry = lookup::source(table, sources).map(|source| source.geometry);
        let bytes = geometry.and_then(|geometry| of_chains(name, table, &geometry, &mut filters));
        costs.push(("chain", named, bytes.unwrap_or(0.0)));
    }
    for named @ (_, table) in spectra {
        let bins = table.optional("bins", Value::whole).ok().flatten().unwrap_or(0u32);
        costs.push(("spectrum", named, f64::from(bins.min(MOST_BINS)) * BYTES_A_BIN));
    }

    let total: f64 = costs.iter().map(|cost| cost.2).sum();
    if total <= limit.room(histories) {
        return Ok(limit.room(histories + total));
    }
    let (kind, (name, table), most) = *costs.iter().rev().max_by(|a, b| a.2.total_cmp(&b.2)).expect("it is not empty");
    let [total, most] = [total + histories, most].map(|bytes| ByteSize(bytes as u64).display().iec());
    let cause = format!("the configuration takes at least {total} of memory, and {limit}; {kind}.{name} takes {most}");
    let fix = match kind {
        "source" => "use fewer sources or receivers, a lower `sample_rate` or a shorter `history`",
        "chain" => "use fewer chains or outputs, a wider `transition`, or a `sample_rate` that suits the passband",
        _ => "use fewer spectra, or fewer `bins`",
    };
    Err(Mistake::new(table.span.clone(), cause, fix))
}

/// Of a source's raw frames.
pub fn bytes_per_second(geometry: &Geometry) -> f64 {
    raw::bytes_per_second(&geometry.layout, geometry.rate)
}

/// Its ring, and a block of each receiver.
pub fn of_source(geometry: &Geometry) -> f64 {
    RING_SECONDS * bytes_per_second(geometry) + (geometry.receivers() * geometry.size) as f64 * POINT_BYTES
}

/// One table's. Chains with equal settings share a filter, so `filters` holds those that have been counted.
fn of_chains(name: &str, table: &Table, geometry: &Geometry, filters: &mut HashSet<String>) -> Result<f64> {
    let settings = chain::settings(table)?;
    let rate = f64::from(settings.rate().max(1));
    // AM and FM are demodulated at a rate that holds their passband.
    let widest = settings.needs().map(Hz::abs).into_iter().fold(Hz::ZERO, Hz::max).min(geometry.rate / 2);
    let inner_rate = rate.max(2.0 * widest.as_f64());
    let block = (inner_rate * geometry.block_time().as_secs_f64()).min(MOST_BLOCK_SAMPLES);
    let audio_filter = 40.0 * (inner_rate / rate - 1.0).min(MOST_DECIMATION);

    // Kaiser's rule. A filter that fits the blocks' overlap keeps no state.
    let depth_db = settings.stopband_db.unwrap_or(ChainSpec::DEFAULT_STOPBAND_DB).max(80.0);
    let seconds = settings.transition.map_or(0.0, |transition| depth_db / 17.0 / transition.as_f64());
    let is_long = seconds * geometry.rate.as_f64() > geometry.overlap() as f64;
    let state = if is_long { 2.0 * (seconds * inner_rate).min(MOST_TAPS) } else { 0.0 };
    let key = (geometry.rate, settings.rate(), settings.needs(), settings.transition, settings.stopband_db);
    let filter = if filters.insert(format!("{key:?}")) { state } else { 0.0 };

    let of_output = |output: Value| OUTPUT_BYTES + 2.0 * (name.len() + text_bytes(output.value.get_ref())) as f64;
    let outputs: f64 = table.get("output").into_iter().flat_map(Value::items).map(of_output).sum();
    let count = table.required("frequency", "")?.items().count().min(MAX_CHAINS) as f64;
    Ok(count * ((block + audio_filter + state) * POINT_BYTES + outputs) + filter * POINT_BYTES)
}

fn text_bytes(value: &DeValue) -> usize {
    match value {
        DeValue::Array(items) => items.iter().map(|item| text_bytes(item.get_ref())).sum(),
        DeValue::Table(table) => table.values().map(|item| text_bytes(item.get_ref())).sum(),
        other => size_of::<String>() + other.as_str().map_or(0, str::len),
    }
}
