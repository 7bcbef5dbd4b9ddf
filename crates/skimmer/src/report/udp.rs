//! Datagrams to one collector, from one port. Nothing acknowledges them, but a refusal is noticed.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use tokio::net::{UdpSocket, lookup_host};
use tokio::time::sleep;

/// For a refusal to come back from this host, and from another. It also keeps a backlog from coming as a burst.
const ECHO: [Duration; 2] = [Duration::from_millis(10), Duration::from_millis(400)];

pub struct UdpLink {
    to: String,
    socket: Option<UdpSocket>,
}

impl UdpLink {
    pub fn new(to: String) -> Self {
        Self { to, socket: None }
    }

    /// The name is looked up each time, which also fails while the internet is down.
    pub async fn send(&mut self, datagrams: &[Vec<u8>]) -> io::Result<()> {
        let to = lookup_host(&self.to).await?.min_by_key(SocketAddr::is_ipv6).ok_or(ErrorKind::NotFound)?;
        let any: IpAddr = if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = match self.socket.take() {
            Some(socket) => socket,
            None => UdpSocket::bind((any, 0)).await?,
        };
        let sent = send(&socket, to, datagrams).await;
        // After any other failure, the host's own address may have changed.
        let is_sound = sent.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::ConnectionRefused);
        self.socket = is_sound.then_some(socket);
        sent
    }
}

async fn send(socket: &UdpSocket, to: SocketAddr, datagrams: &[Vec<u8>]) -> io::Result<()> {
    socket.connect(to).await?;
    for datagram in datagrams {
        socket.send(datagram).await?;
    }
    sleep(ECHO[usize::from(!to.ip().is_loopback())]).await;
    socket.take_error()?.map_or(Ok(()), Err)
}
