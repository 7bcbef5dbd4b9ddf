//! HTTP for the servers whose clients are programs that open a WebSocket, and which have no page.

use std::io;

use axum::http::HeaderMap;
use axum::http::header::ORIGIN;
use axum::{Extension, Router};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use ozyd_config::server::PublicUrl;
use ozyd_runtime::{Client, Refusal};
use tokio::net::TcpStream;
use tower::ServiceExt;

use crate::headers::check_site;

/// The most that a request's line and headers take.
const HEAD_BYTES: usize = 8 << 10;

/// A handler gets its client as `Extension<Client>`.
pub(crate) async fn serve(socket: TcpStream, client: Client, routes: Router) -> io::Result<()> {
    let (mut protocol, patience) = (http1::Builder::new(), client.server().config().limits.handshake);
    protocol.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(HEAD_BYTES);
    // Some clients look for a header by its usual spelling.
    protocol.title_case_headers(true);
    let routes = routes.layer(Extension(client));
    let service = service_fn(|request: hyper::Request<Incoming>| routes.clone().oneshot(request));
    protocol.serve_connection(TokioIo::new(socket), service).with_upgrades().await.map_err(io::Error::other)
}

/// For a connection that is not let in.
pub(crate) fn refusal(refusal: &Refusal) -> Vec<u8> {
    format!("HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n{refusal}\n").into()
}

/// A browser always says which page opens a WebSocket. So a request that names none is a program's, and may use any name
/// for this host.
pub(crate) fn is_from_another_site(headers: &HeaderMap, public: Option<&PublicUrl>) -> bool {
    headers.contains_key(ORIGIN) && check_site("", headers, public).is_err()
}
