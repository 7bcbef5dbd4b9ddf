//! `/api/spots`, and `/api/bands`, which sums up each band's hours.

use std::io;

use axum::body::Body;
use axum::extract::Query;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::stream;
use ozyd_config::spot_query;
use ozyd_runtime::{Client, Refusal};
use ozyd_spots::{BandHour, Filter, Listing, ListingFormat, StoreError, StoreReader};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tracing::warn;

use super::problem::Problem;

/// A search may go through the whole store, and clients must not take the radio's cores.
static SEARCHES: Semaphore = Semaphore::const_new(2);

pub async fn list(Extension(client): Extension<Client>, uri: Uri) -> Result<Response, Problem> {
    let (filter, format) = query(&client, &uri)?;
    let format = format.unwrap_or(ListingFormat::Json);
    let listing = with_store(&client, move |reader| Listing::new(reader, filter, format)).await?;
    let parts = stream::try_unfold(listing, |mut listing| {
        search(move || Ok(listing.next().transpose()?.map(|part| (part, listing))))
    });
    let media_type = match format {
        ListingFormat::Table => "text/plain; charset=utf-8",
        ListingFormat::Csv => "text/csv; charset=utf-8",
        ListingFormat::Json => "application/x-ndjson",
    };
    Ok(([(CONTENT_TYPE, media_type)], Body::from_stream(parts)).into_response())
}

pub async fn hours(Extension(client): Extension<Client>, uri: Uri) -> Result<Json<Vec<BandHour>>, Problem> {
    let (filter, _) = query(&client, &uri)?;
    with_store(&client, move |reader| reader.map_or(Ok(Vec::new()), |reader| reader.hours(&filter))).await.map(Json)
}

/// A server that offers one source shows no other's spots.
fn query(client: &Client, uri: &Uri) -> Result<(Filter, Option<ListingFormat>), Problem> {
    let Query(pairs) = Query::<Vec<_>>::try_from_uri(uri).map_err(Problem::invalid)?;
    let ((filter, format), server) = (spot_query::read(&pairs).map_err(Problem::invalid)?, client.server().config());
    if filter.source.as_ref().is_some_and(|source| !server.offers(source)) {
        return Err(Refusal::Forbidden("this server does not offer that source".into()).into());
    }
    Ok((Filter { source: filter.source.or(server.source.clone()), ..filter }, format))
}

async fn with_store<T: Send + 'static>(
    client: &Client,
    read: impl FnOnce(Option<StoreReader>) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, Problem> {
    let config = client.station().skimming.get().and_then(|skimming| skimming.config());
    let found = search(move || read(config.map_or(Ok(None), |config| StoreReader::open(&config.store))?)).await;
    found.map_err(|_| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "store", "the store of spots cannot be read"))
}

/// It keeps its turn to its end, even if the client has left.
async fn search<T: Send + 'static>(work: impl FnOnce() -> Result<T, StoreError> + Send + 'static) -> io::Result<T> {
    let turn = SEARCHES.acquire().await;
    let (found, _turn) = spawn_blocking(move || (work(), turn)).await?;
    found.inspect_err(|error| warn!("cannot read the store of spots: {error}")).map_err(io::Error::other)
}
