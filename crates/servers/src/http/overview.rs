//! `/api/overview` and `/api/noise`.

use std::io::Write;
use std::sync::Arc;

use axum::Extension;
use axum::extract::Query;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use ozyd_overview::{Error, NoiseFormat, NoiseQuery, Overview, WaterfallFormat, WaterfallQuery};
use ozyd_runtime::{Client, Refusal};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tracing::warn;

use super::problem::Problem;

/// A query may read tens of megabytes, and clients must not take the radio's cores.
static QUERIES: Semaphore = Semaphore::const_new(1);

type Pairs = Vec<(String, String)>;

pub async fn waterfall(
    Extension(client): Extension<Client>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (overview, pairs, now) = find(&client, &uri)?;
    let asked = WaterfallQuery::read(&pairs, now).map_err(Problem::invalid)?;
    if asked.format == WaterfallFormat::Png {
        client.check_download()?;
    }
    let encodings = headers.get(ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let takes_gzip = encodings.split(',').any(|encoding| encoding.trim() == "gzip");
    answer(move || {
        let waterfall = overview.waterfall(&asked)?;
        let (body, frames) = (waterfall.encode(asked.format)?, (CONTENT_TYPE, "application/octet-stream"));
        Ok(if asked.format == WaterfallFormat::Png {
            let disposition = format!("inline; filename=\"{}\"", waterfall.file_name());
            ([(CONTENT_TYPE, "image/png"), (CONTENT_DISPOSITION, &disposition)], body).into_response()
        } else if takes_gzip {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&body)?;
            ([frames, (CONTENT_ENCODING, "gzip")], encoder.finish()?).into_response()
        } else {
            ([frames], body).into_response()
        })
    })
    .await
}

pub async fn noise(Extension(client): Extension<Client>, uri: Uri) -> Result<Response, Problem> {
    let (overview, pairs, now) = find(&client, &uri)?;
    let asked = NoiseQuery::read(&pairs, now).map_err(Problem::invalid)?;
    let media_type = if asked.format == NoiseFormat::Csv { "text/csv; charset=utf-8" } else { "application/json" };
    answer(move || {
        Ok(([(CONTENT_TYPE, media_type)], overview.noise_floor(&asked)?.encode(asked.format)).into_response())
    })
    .await
}

/// The overview of the source that the query names, or else the first on offer. With it come the keys, and its time.
fn find(client: &Client, uri: &Uri) -> Result<(Arc<Overview>, Pairs, Timestamp), Problem> {
    client.check_past()?;
    let Query(pairs) = Query::<Pairs>::try_from_uri(uri).map_err(Problem::invalid)?;
    let name = pairs.iter().find_map(|(key, value)| (key == "source").then_some(value));
    let mut sources = client.sources().into_iter().filter(|source| name.is_none_or(|name| *name == source.name));
    let (overview, source) = sources.find_map(|source| Some((source.overview()?, source))).ok_or_else(|| {
        let named = name.map(|name| format!(" named \"{name:.60}\"")).unwrap_or_default();
        Refusal::NotHeld(format!("no source{named} keeps an overview here; a [source.NAME.archive] table would"))
    })?;
    Ok((overview, pairs, source.ring.utc(source.ring.totals().samples, source.ring.rate())))
}

/// It keeps its turn to its end, even if the client has left.
async fn answer(work: impl FnOnce() -> Result<Response, Error> + Send + 'static) -> Result<Response, Problem> {
    let turn = QUERIES.acquire().await;
    let outcome =
        spawn_blocking(move || (work(), turn).0).await.unwrap_or_else(|panic| Err(Error::Unreadable(panic.into())));
    outcome.map_err(|error| match error {
        Error::Invalid(cause) => Problem::invalid(cause),
        Error::NotRecorded(cause) => Refusal::NotHeld(cause).into(),
        Error::Unreadable(_) => {
            warn!("{error}");
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, "store", "the overview cannot be read")
        }
    })
}
