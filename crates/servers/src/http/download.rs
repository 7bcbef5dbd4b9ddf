//! `/api/download`: a stretch of one chain, as a file.

use axum::Extension;
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use ozyd_outputs::file::Download;

use super::problem::Problem;
use super::query;
use super::stream::body;
use ozyd_runtime::Client;

pub async fn get(Extension(client): Extension<Client>, uri: Uri) -> Result<Response, Problem> {
    let query::DownloadQuery { request, duration, contents, media_type } = query::download(&uri)?;
    client.check_download()?;
    let reader = client.open(request).await?;
    let (info, first) = (reader.info(), reader.first_sample().expect("a download starts in the past"));
    let samples = ((duration.as_secs_f64() * info.rate.as_f64()).round() as u64).max(1);
    let mut download = Download::new(&info, contents, first, samples, reader.gains());
    let disposition = format!("attachment; filename=\"{}\"", download.file_name());
    let headers = [("content-type", media_type.into()), ("content-disposition", disposition)];
    Ok((headers, body(reader, false, move |frames| (download.add(frames), download.is_done()))).into_response())
}
