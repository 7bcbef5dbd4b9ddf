//! `/api/status`. It goes to the network, so it has no address, no path, and no error's text, which may hold either.

use axum::{Extension, Json};
use ozyd_dsp::Hz;
use serde_json::{Map, Value, json};

use crate::{Client, ConfiguredChain, Site};

pub async fn get(Extension(client): Extension<Client>) -> Json<Value> {
    // A stuck thread may have a ring locked, and `/healthz` must still be answered.
    tokio::task::block_in_place(|| status(&client))
}

fn status(client: &Client) -> Json<Value> {
    let (station, sites) = (client.station(), client.sites());
    let occupancies = station.occupancies.lock().clone();
    let servers = occupancies.into_iter().map(|(name, occupancy)| {
        let occupancy = occupancy.lock();
        (name, json!({ "clients": occupancy.clients, "refused": occupancy.refused }))
    });
    let chains = sites
        .iter()
        .flat_map(|site| Vec::from_iter(site.chains().iter().map(|one| (one.stream.name.clone(), chain(site, one)))));
    let is_on_gpu = sites.iter().any(|site| site.gauges().is_on_gpu());
    Json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "backend": if is_on_gpu { "cuda" } else { "cpu" },
        "health": super::healthz::describe(&station.health()),
        "uptime": station.started.elapsed().as_secs(),
        "sources": Map::from_iter(sites.iter().map(|site| (site.name.clone(), source(site)))),
        "chains": Map::from_iter(chains),
        "servers": Map::from_iter(servers),
        "outputs": station.supervisor.counts(),
    }))
}

/// A whole number of hertz is written as one.
pub fn hertz(frequency: Hz) -> Value {
    let whole = frequency.as_f64() as i64;
    if Hz::new(whole) == frequency { whole.into() } else { frequency.as_f64().into() }
}

/// What a receiver at `center` shows in a view, and what a chain's passband must lie in.
pub fn receiver(site: &Site, number: usize, center: Hz) -> Value {
    let [span, covers] =
        [site.geometry.span(), site.geometry.coverage()].map(|ends| ends.map(|end| hertz(center + end)));
    json!({ "name": site.receiver_name(number), "center": hertz(center), "span": span, "covers": covers })
}

fn source(site: &Site) -> Value {
    let (totals, report, load) = (site.ring.totals(), site.gauges().source(), site.gauges().load());
    let [oldest, newest] = site.history.times().map(|time| time.to_string());
    let (spares, free) = site.spare_receivers();
    json!({
        "state": report.state.to_string(),
        "device": site.gauges().backend(),
        "sample_rate": hertz(site.geometry.rate),
        "receivers": Vec::from_iter(site.receivers().iter().map(|one| receiver(site, one.number, one.center))),
        "spare_receivers": spares,
        "free_receivers": free,
        "oldest": oldest,
        "utc": newest,
        "samples": totals.samples,
        "lost_samples": totals.lost + totals.overrun,
        "overrun_samples": totals.overrun,
        "socket_overflow_samples": report.socket_overflow,
        "overloaded_samples": totals.overloaded,
        "gaps": totals.gaps,
        "recoveries": report.recoveries,
        "load": (load.busy * 1e4).round() / 1e4,
        "client_streams": site.client_streams(),
    })
}

fn chain(site: &Site, chain: &ConfiguredChain) -> Value {
    let tuning = chain.tuning();
    let tenths = |decibels: f32| (f64::from(decibels) * 10.0).round() / 10.0;
    json!({
        "source": site.name,
        "frequency": hertz(tuning.frequency),
        "mode": tuning.settings.mode.to_string(),
        "sample_rate": hertz(chain.stream.rate),
        "passband": tuning.passband.map(hertz),
        "level_dbfs": tuning.meter.level_dbfs().map(tenths),
        "noise_dbfs_per_hz": tuning.meter.noise_dbfs_per_hz().map(tenths),
    })
}
