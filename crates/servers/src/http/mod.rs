//! The HTTP server, as `docs/api.md` describes it.

pub mod asked;
mod download;
mod guard;
pub mod headers;
mod healthz;
mod metrics;
mod page;
mod problem;
mod socket;
mod status;
mod stream;

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ozyd_config::server::Http;
use ozyd_outputs::Listener;
pub use page::address as page_address;
use problem::Problem;
use tower::ServiceExt;

use crate::{Client, Door};

/// The most that a request's line and headers take.
const HEAD_BYTES: usize = 32 << 10;

/// A handler gets its client as `Extension<Client>`, once the guard has passed the request.
fn routes() -> Router {
    let only_get = || async { Problem::new(StatusCode::METHOD_NOT_ALLOWED, "invalid", "only GET is answered") };
    Router::new()
        .route("/metrics", get(metrics::get))
        .route("/healthz", get(healthz::probe))
        .route("/api/health", get(healthz::get))
        .route("/api/status", get(status::get))
        .route("/api/stream", get(stream::get))
        .route("/api/download", get(download::get))
        .route("/api/socket", get(socket::get))
        .method_not_allowed_fallback(only_get)
        .fallback(get(page::get).fallback(only_get))
}

/// Whether a request that begins with `bytes` is a monitor's.
pub fn is_from_monitor(bytes: &[u8], settings: &Http) -> bool {
    let Some(target) = bytes.strip_prefix(b"GET ").or(bytes.strip_prefix(b"HEAD ")) else { return false };
    let path = target.split(|byte| b" ?".contains(byte)).next().filter(|path| path.len() < target.len());
    let folder = settings.public_url.as_ref().map_or("", |url| &url.path).as_bytes();
    path.is_some_and(|path| matches!(path.strip_prefix(folder).unwrap_or(path), b"/metrics" | b"/healthz"))
}

pub async fn serve(listener: Listener, door: Arc<Door>, settings: Http) {
    let (routes, settings, mut protocol) = (routes(), Arc::new(settings), http1::Builder::new());
    protocol.timer(TokioTimer::new()).header_read_timeout(door.server.limits.handshake).max_buf_size(HEAD_BYTES);
    let talk = move |socket, client: Client| {
        let (routes, settings, mut protocol) = (routes.clone(), settings.clone(), protocol.clone());
        protocol.keep_alive(!client.is_monitor());
        let service = service_fn(move |request| answer(request, client.clone(), routes.clone(), settings.clone()));
        let connection = protocol.serve_connection(TokioIo::new(socket), service).with_upgrades();
        async { connection.await.map_err(io::Error::other) }
    };
    door.serve(listener, |refusal| Problem::from(refusal.clone()).to_bytes(), talk).await;
}

async fn answer(
    mut request: Request<Incoming>,
    peer: Client,
    routes: Router,
    settings: Arc<Http>,
) -> Result<Response, Infallible> {
    // A proxy may pass the public path on, or take it off.
    let folder = settings.public_url.as_ref().map_or("", |url| &url.path);
    let target = request.uri().path_and_query().map_or("", |target| target.as_str());
    match target.strip_prefix(folder) {
        Some("") if !folder.is_empty() => return Ok(Redirect::permanent(&format!("{folder}/")).into_response()),
        Some(rest) if rest.starts_with('/') => *request.uri_mut() = rest.parse().unwrap_or_default(),
        _ => {}
    }
    let mut response = match guard::admit(request.uri().path(), request.headers(), &peer, &settings).await {
        Ok(client) => {
            request.extensions_mut().insert(client);
            routes.oneshot(request).await?
        }
        Err(problem) => problem.into_response(),
    };
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    Ok(response)
}
