//! The page's files, from inside the binary.

use std::net::SocketAddr;

use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use ozyd_config::server::Http;
use rust_embed::Embed;

use super::problem::Problem;

#[derive(Embed)]
#[folder = "../../page/www"]
struct Files;

/// What to type into a browser.
pub fn address(settings: &Http, listening: SocketAddr) -> String {
    match &settings.public_url {
        Some(url) => format!("{}{}/", url.origin, url.path),
        None if listening.ip().is_unspecified() => format!("http://localhost:{}/", listening.port()),
        None => format!("http://{listening}/"),
    }
}

/// Whether the request is a browser's for one of the files, which it needs to show the sign-in. They hold no secret.
pub fn is_asked_for(path: &str, headers: &HeaderMap) -> bool {
    let wants_html = headers.get(ACCEPT).is_some_and(|types| types.as_bytes().starts_with(b"text/html"));
    if path == "/" { wants_html } else { Files::get(path.trim_start_matches('/')).is_some() }
}

pub async fn get(uri: Uri, headers: HeaderMap) -> Result<Response, Problem> {
    let path = if uri.path() == "/" { "index.html" } else { uri.path().trim_start_matches('/') };
    let file = Files::get(path).ok_or_else(|| {
        Problem::new(StatusCode::NOT_FOUND, "not_found", "there is no such path; try /, /api/status or /api/stream")
    })?;
    let tag = format!("\"{}\"", BASE64_STANDARD.encode(file.metadata.sha256_hash()));
    // The browser asks each time, so that the page is never older than the daemon.
    let caching = [(ETAG, tag.as_str()), (CACHE_CONTROL, "no-cache")];
    if headers.get(IF_NONE_MATCH).is_some_and(|known| known.as_bytes().ends_with(tag.as_bytes())) {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    let content = [(CONTENT_TYPE, file.metadata.mimetype()), (CONTENT_SECURITY_POLICY, "default-src 'self'")];
    Ok((caching, content, file.data).into_response())
}
