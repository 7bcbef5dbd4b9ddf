//! The HTTP server, as `docs/api.md` describes it.

mod clients;
mod cookie;
mod doppler;
mod download;
mod flow;
mod guard;
pub mod headers;
mod healthz;
mod metrics;
mod outbox;
mod overview;
mod page;
mod problem;
pub mod query;
mod request;
mod session;
mod socket;
mod spots;
mod status;
mod stream;

use std::convert::Infallible;
use std::io;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::header::{CACHE_CONTROL, CONNECTION, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ozyd_config::server::Http;
pub use page::address as page_address;
use problem::Problem;
use tokio::net::TcpStream;
use tower::ServiceExt;

use ozyd_runtime::{Client, Refusal};

use crate::accept::Adapter;

/// The most that a request's line and headers take.
const HEAD_BYTES: usize = 32 << 10;
const BODY_BYTES: usize = 4096;

/// A handler gets its client as `Extension<Client>`, once the guard has passed the request.
fn routes() -> Router {
    let only_get = || async {
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, "invalid", "this path does not take that method; try GET")
    };
    Router::new()
        .route("/metrics", get(metrics::get))
        .route("/healthz", get(healthz::probe))
        .route("/api/health", get(healthz::get))
        .route("/api/status", get(status::get))
        .route("/api/stream", get(stream::get))
        .route("/api/download", get(download::get))
        .route("/api/overview", get(overview::waterfall))
        .route("/api/noise", get(overview::noise))
        .route("/api/doppler", get(doppler::list))
        .route("/api/doppler/plot", get(doppler::plot))
        .route("/api/spots", get(spots::list))
        .route("/api/bands", get(spots::hours))
        .route("/api/session", get(session::get).post(session::sign_in).delete(session::sign_out))
        .route("/api/clients", get(clients::get).post(clients::post))
        .route("/api/socket", get(socket::get))
        .method_not_allowed_fallback(only_get)
        .fallback(get(page::get).fallback(only_get))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
}

pub(crate) struct HttpAdapter {
    routes: Router,
    settings: Http,
}

impl HttpAdapter {
    pub fn new(settings: &Http) -> Self {
        Self { routes: routes(), settings: settings.clone() }
    }
}

impl Adapter for HttpAdapter {
    /// A browser opens several connections for the page's files. Only a WebSocket, a stream or a download is a client.
    const JOINS_AT_ONCE: bool = false;

    fn refuse(refusal: &Refusal) -> Vec<u8> {
        Problem::from(refusal.clone()).to_bytes()
    }

    async fn talk(&self, socket: TcpStream, client: Client) -> io::Result<()> {
        let (mut protocol, patience) = (http1::Builder::new(), client.server().config().limits.handshake);
        protocol.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(HEAD_BYTES);
        let service = service_fn(|request| answer(request, &client, self.routes.clone(), &self.settings));
        protocol.serve_connection(TokioIo::new(socket), service).with_upgrades().await.map_err(io::Error::other)
    }
}

async fn answer(
    mut request: Request<Incoming>,
    peer: &Client,
    routes: Router,
    settings: &Http,
) -> Result<Response, Infallible> {
    // A proxy may pass the public path on, or take it off.
    let folder = settings.public_url.as_ref().map_or("", |url| &url.path);
    let target = request.uri().path_and_query().map_or("", |target| target.as_str());
    match target.strip_prefix(folder) {
        Some("") if !folder.is_empty() => return Ok(Redirect::permanent(&format!("{folder}/")).into_response()),
        Some(rest) if rest.starts_with('/') => *request.uri_mut() = rest.parse().unwrap_or_default(),
        _ => {}
    }
    let is_from_page = guard::is_from_page(request.headers());
    let mut response = match guard::admit(request.uri().path(), request.headers(), peer, settings) {
        Ok(client) => {
            request.extensions_mut().insert(client);
            routes.oneshot(request).await?
        }
        Err(problem) => problem.into_response(),
    };
    // The page has a sign-in of its own, which the browser's prompt would cover.
    if is_from_page {
        response.headers_mut().remove(WWW_AUTHENTICATE);
    }
    // A connection that was kept for another request would go on counting as a client.
    if peer.has_joined() {
        response.headers_mut().entry(CONNECTION).or_insert(HeaderValue::from_static("close"));
    }
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    Ok(response)
}
