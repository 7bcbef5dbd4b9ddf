//! What makes a TCP client of a raw stream a ZeroMQ one.

use std::io;
use std::time::Duration;

use ozyd_protocols::zmtp;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const HANDSHAKE: Duration = Duration::from_secs(5);

pub async fn shake_hands(socket: &mut TcpStream) -> io::Result<()> {
    let exchange = async {
        socket.write_all(&zmtp::greeting()).await?;
        let mut heard = Vec::new();
        loop {
            if let Some((peer, _)) = zmtp::decode(&heard).map_err(io::Error::other)? {
                return socket.write_all(zmtp::ready(peer)).await;
            } else if socket.read_buf(&mut heard).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    };
    tokio::time::timeout(HANDSHAKE, exchange).await?
}
