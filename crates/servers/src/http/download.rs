//! `/api/download`: a stretch of one chain, as a file.

use axum::Extension;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use ozyd_outputs::file::Download;

use super::stream::body;
use super::{Problem, asked};
use crate::Client;

pub async fn get(Extension(client): Extension<Client>, uri: Uri) -> Result<Response, Problem> {
    let asked::Download { request, start, duration, contents, media_type } = asked::download(&uri)?;
    let tap = client.open(request).await?;
    let (ring, rate) = (tap.site().ring.clone(), tap.stream().rate);
    let first = ring.rate().rescale(tap.site().index_of(start)?, rate);
    let samples = ((duration.as_secs_f64() * rate.as_f64()).round() as u64).max(1);
    let mut download = Download::new(tap.stream(), contents, (first, ring.utc(first, rate)), samples);
    let disposition = format!("attachment; filename=\"{}\"", download.file_name());
    let headers = [("content-type", media_type.into()), ("content-disposition", disposition)];
    Ok((headers, body(tap, false, move |frames| (download.add(frames), download.is_done()))).into_response())
}
