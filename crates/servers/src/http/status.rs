//! `/api/status`. It goes to the network, so it has no address, no path, and no error's text, which may hold either.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use axum::{Extension, Json};
use ozyd_config::{Bookmark, StationConfig};
use ozyd_dsp::Hz;
use ozyd_outputs::Counts;
use ozyd_runtime::ReceiverId;
use serde_json::{Map, Value, json};

use super::healthz::describe_fault;
use ozyd_runtime::{Client, Source, Station, Stream};

pub async fn get(Extension(client): Extension<Client>) -> Json<Value> {
    // A stuck thread may have a ring locked, and `/healthz` must still be answered.
    tokio::task::block_in_place(|| status(&client))
}

fn status(client: &Client) -> Json<Value> {
    let (station, sources) = (client.station(), client.sources());
    let servers = station.servers().into_iter();
    let servers = servers.map(|server| {
        (server.config().name.clone(), json!({ "clients": server.clients(), "refused": server.refused() }))
    });
    let chains =
        sources.iter().flat_map(|source| station.chains(source).into_iter().filter_map(|one| chain(source, &one)));
    let is_on_gpu = sources.iter().any(|source| source.gauges().is_on_gpu());
    Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "backend": if is_on_gpu { "cuda" } else { "cpu" },
        "health": super::healthz::describe(&station.health()),
        "uptime": station.started.elapsed().as_secs(),
        "sources": Map::from_iter(sources.iter().map(|one| (one.name.clone(), source(station, one)))),
        "chains": Map::from_iter(chains),
        "servers": Map::from_iter(servers),
        "outputs": outputs(station),
        "skimming": skimming(client),
        "station": details(&station.config().skimming.station),
    }))
}

/// Each with its own fault, if it has one.
fn outputs(station: &Station) -> Vec<Value> {
    let health = station.health();
    let faults: HashMap<_, _> = health.faults.iter().filter_map(|fault| Some((fault.output?, fault))).collect();
    let describe = |counts: Counts| {
        let mut output = json!(counts);
        output["fault"] = faults.get(&counts.serial).copied().map(describe_fault).into();
        output["run_seconds"] = counts.run.map(|(since, _)| since.elapsed().as_secs()).into();
        output
    };
    station.supervisor.counts().into_iter().map(describe).collect()
}

/// What the owner tells visitors.
fn details(station: &StationConfig) -> Value {
    let bookmark = |Bookmark { name, frequency, mode }: &Bookmark| json!({ "name": name, "frequency": hertz(*frequency), "mode": mode.map(|mode| mode.to_string()) });
    json!({
        "name": station.name,
        "place": station.place,
        "antenna": station.antenna,
        "callsign": station.callsign.as_ref().map(ToString::to_string),
        "locator": station.locator.as_ref().map(ToString::to_string),
        "itu_region": station.itu_region,
        "bookmarks": Vec::from_iter(station.bookmarks.iter().map(bookmark)),
    })
}

/// `None` if no source on offer is skimmed.
fn skimming(client: &Client) -> Option<Value> {
    let (config, server) = (client.station().skimming.get()?.config()?, client.server().config());
    let slots = config.skimmers.iter().flat_map(|skimmer| &skimmer.slots).filter(|it| server.offers(&it.source));
    let (bands, modes): (BTreeSet<_>, BTreeSet<_>) = slots.map(|slots| (slots.band, slots.mode)).unzip();
    let slots = Map::from_iter(modes.iter().map(|mode| (mode.to_string(), mode.slot().as_secs_f64().into())));
    let callsign = config.station.callsign.as_ref().map(ToString::to_string);
    let locator = config.station.locator.as_ref().map(ToString::to_string);
    (!bands.is_empty()).then(|| json!({ "callsign": callsign, "locator": locator, "bands": bands, "modes": slots }))
}

/// A whole number of hertz is written as one.
pub fn hertz(frequency: Hz) -> Value {
    let whole = frequency.as_f64() as i64;
    if Hz::new(whole) == frequency { whole.into() } else { frequency.as_f64().into() }
}

/// What a receiver at `center` shows in a view, and what a chain's passband must lie in.
pub fn receiver(source: &Source, id: ReceiverId, center: Hz) -> Value {
    let [span, covers] =
        [source.geometry.span(), source.geometry.coverage()].map(|ends| ends.map(|end| hertz(center + end)));
    json!({ "name": source.receiver_name(id), "center": hertz(center), "span": span, "covers": covers })
}

fn source(station: &Station, source: &Arc<Source>) -> Value {
    let (totals, report, load) = (source.ring.totals(), source.gauges().source(), source.gauges().load());
    let [oldest, newest] = source.history_times().map(|time| time.to_string());
    let (spares, free) = source.spare_receivers();
    json!({
        "state": report.state.to_string(),
        "device": source.gauges().backend(),
        "sample_rate": hertz(source.geometry.rate),
        "receivers": Vec::from_iter(source.receivers().iter().map(|one| receiver(source, one.id, one.center))),
        "spare_receivers": spares,
        "free_receivers": free,
        "oldest": oldest,
        "held": Vec::from_iter(source.held().iter().map(|times| times.map(|time| time.to_string()))),
        "utc": newest,
        "history": source.history.as_secs_f64(),
        "archive": source.has_archive(),
        "overview": source.overview().is_some(),
        "samples": totals.samples,
        "lost_samples": totals.lost + totals.overrun,
        "overrun_samples": totals.overrun,
        "socket_overflow_samples": report.socket_overflow,
        "gain_db": source.gain().db.map(|db| (db * 100.0).round() / 100.0),
        "overloaded_samples": totals.overloaded,
        "gaps": totals.gaps,
        "recoveries": report.recoveries,
        "load": (load.engine * 1e4).round() / 1e4,
        "client_streams": station.opened_on(source).len(),
    })
}

fn chain(source: &Source, stream: &Stream) -> Option<(String, Value)> {
    let (info, tuning) = (stream.info(), stream.chain()?);
    let tenths = |decibels: f32| (f64::from(decibels) * 10.0).round() / 10.0;
    let chain = json!({
        "source": source.name,
        "frequency": hertz(tuning.frequency),
        "mode": tuning.settings.mode.to_string(),
        "sample_rate": hertz(info.rate),
        "passband": tuning.passband.map(hertz),
        "level_dbfs": tuning.meter.level_dbfs().map(tenths),
        "noise_dbfs_per_hz": tuning.meter.noise_dbfs_per_hz().map(tenths),
    });
    Some((info.name, chain))
}
