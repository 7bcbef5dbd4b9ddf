//! `/api/doppler`, which lists the Grape outputs and their days, and `/api/doppler/plot`.

use std::io;
use std::sync::Arc;

use axum::extract::Query;
use axum::http::{StatusCode, Uri};
use axum::{Extension, Json};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::civil::Date;
use ozyd_config::quantity;
use ozyd_outputs::grape::{Minute, Plot, RATE, Series};
use ozyd_runtime::Client;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tracing::warn;

use super::problem::Problem;

/// A plot reads a whole day, and clients must not take the radio's cores.
static READS: Semaphore = Semaphore::const_new(1);
const DEFAULT_SPAN_HZ: f64 = 4.0;
const LEAST_SPAN_HZ: f64 = 0.1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlotQuery {
    chain: String,
    frequency: String,
    day: String,
    span: Option<String>,
}

pub async fn list(Extension(client): Extension<Client>) -> Result<Json<Vec<Value>>, Problem> {
    client.check_past()?;
    let describe = |series: Arc<Series>| {
        let mut frequencies = Vec::from_iter(series.settings.frequencies.iter().map(|it| it.as_f64()));
        frequencies.sort_by(f64::total_cmp);
        let days = Vec::from_iter(series.days().iter().map(Date::to_string));
        json!({ "chain": series.settings.name, "source": series.settings.source, "frequencies": frequencies, "days": days })
    };
    let offered = offered(&client);
    read(move || Ok(Json(offered.into_iter().map(describe).collect()))).await
}

pub async fn plot(Extension(client): Extension<Client>, uri: Uri) -> Result<Json<Value>, Problem> {
    client.check_past()?;
    let Query(query) = Query::<PlotQuery>::try_from_uri(&uri).map_err(Problem::invalid)?;
    let frequency = quantity::frequency(&query.frequency).map_err(Problem::invalid)?;
    let span = query.span.map(|text| quantity::frequency(&text)).transpose().map_err(Problem::invalid)?;
    let span_hz = span.map_or(DEFAULT_SPAN_HZ, |span| span.as_f64());
    let day: Date = query.day.parse().map_err(|_| Problem::invalid("write the `day` as in 2026-01-31"))?;
    if !(LEAST_SPAN_HZ..=RATE.into()).contains(&span_hz) {
        return Err(Problem::invalid(format!("`span` must be from {LEAST_SPAN_HZ} to {RATE} Hz")));
    }
    let missing = |what| Problem::new(StatusCode::NOT_FOUND, "not_found", what);
    let series = offered(&client).into_iter().find(|series| series.settings.name == query.chain);
    let series = series.ok_or_else(|| missing("no chain of that name has a grape output"))?;
    let plot = read(move || Ok(series.plot(day, frequency, span_hz)?.map(|plot| describe(&plot)))).await?;
    plot.map(Json).ok_or_else(|| missing("that carrier was not recorded on that day"))
}

fn describe(plot: &Plot) -> Value {
    let column = |of: fn(&Minute) -> f32, steps: f64| {
        Vec::from_iter(
            plot.minutes.iter().map(|minute| minute.as_ref().map(|it| (f64::from(of(it)) * steps).round() / steps)),
        )
    };
    let levels = plot.minutes.iter().flatten().flat_map(|minute| &minute.spectrum);
    json!({
        "bins": plot.bins,
        "bin_hz": Plot::BIN_HZ,
        "shift_hz": column(|minute| minute.shift_hz, 1e4),
        "level_dbfs": column(|minute| minute.level_dbfs, 1e1),
        "spectra": BASE64_STANDARD.encode(Vec::from_iter(levels.map(|dbfs| (-dbfs).round() as u8))),
    })
}

/// A server that offers one source shows no other's days.
fn offered(client: &Client) -> Vec<Arc<Series>> {
    let (mut all, server) = (client.station().supervisor.grape_series(), client.server().config());
    // After a reload, the output that was replaced may still be uploading.
    all.reverse();
    all.sort_by(|a, b| a.settings.name.cmp(&b.settings.name));
    all.dedup_by(|a, b| a.settings.name == b.settings.name);
    all.retain(|series| server.offers(&series.settings.source));
    all
}

/// It keeps its turn to its end, even if the client has left.
async fn read<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T, Problem> {
    let turn = READS.acquire().await;
    let found = spawn_blocking(move || (work(), turn)).await.map_err(io::Error::other).and_then(|(found, _)| found);
    found.map_err(|error| {
        warn!("cannot read a Grape dataset: {error}");
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, "store", "that day cannot be read")
    })
}
