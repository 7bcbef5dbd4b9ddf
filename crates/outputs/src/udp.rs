//! One stream to one address, a frame a datagram.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use tokio::net::UdpSocket;
use tracing::warn;

use crate::frame::{self, Flags, HEADER_BYTES};
use crate::{Format, Framing, Output, Publisher, Stream, Subscription, Tally, WhenFull};

/// Every IPv6 path carries this whole (1280 less its headers), and so do tunnels such as WireGuard.
pub const MAX_DATAGRAM_BYTES: usize = 1232;
const BACKLOG: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub to: SocketAddr,
    pub format: Format,
    pub framing: Framing,
}

pub async fn open(stream: &Stream, settings: &Settings, when_full: WhenFull) -> io::Result<Output> {
    let local: SocketAddr = match settings.to {
        SocketAddr::V4(to) if to.ip().is_loopback() => (Ipv4Addr::LOCALHOST, 0).into(),
        SocketAddr::V6(to) if to.ip().is_loopback() => (Ipv6Addr::LOCALHOST, 0).into(),
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    };
    // Unconnected, so that it is no error when nobody listens yet.
    let socket = UdpSocket::bind(local).await?;
    let publisher = Publisher::new(stream, settings.format, settings.framing, MAX_DATAGRAM_BYTES - HEADER_BYTES);
    let subscription = publisher.subscribers().subscribe(BACKLOG, when_full);
    Ok(Output { publisher, task: Box::pin(send(socket, subscription, settings.clone(), stream.to_string())) })
}

async fn send(socket: UdpSocket, subscription: Subscription, settings: Settings, name: String) -> io::Result<()> {
    let (mut frames, mut failures, mut lapses) = (Vec::new(), Tally::default(), Tally::default());
    let Settings { to, framing, .. } = settings;
    while subscription.next(&mut frames).await {
        for (frame, bytes) in frame::split(&frames) {
            if frame.header.flags.contains(Flags::MISSED)
                && let Some(sum) = lapses.add(1, Instant::now())
            {
                warn!("{name}: the network to {to} is too slow, and missed {sum} stretches of the stream");
            }
            if let Err(error) = socket.send_to(if framing == Framing::Raw { frame.payload } else { bytes }, to).await
                && let Some(sum) = failures.add(1, Instant::now())
            {
                warn!("{name}: could not send {sum} datagrams to {to}: {error}");
            }
        }
    }
    Ok(())
}
