//! The HTTP server.

use std::sync::Arc;

use ozyd_config::server::Http;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use crate::Door;

pub async fn serve(listener: TcpListener, door: Arc<Door>, _settings: Http) {
    let refuse = |_: &_| b"HTTP/1.1 503 Service Unavailable\r\n\r\n".to_vec();
    door.serve(
        listener,
        refuse,
        |mut socket, _| async move { socket.write_all(b"HTTP/1.1 404 Not Found\r\n\r\n").await },
    )
    .await;
}
