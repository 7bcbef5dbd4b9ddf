//! One stream to one host or multicast group, a frame a datagram.

mod datagrams;
mod link;
mod socket;

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use datagrams::Datagrams;
use link::UdpSender;
use tracing::warn;

use crate::consumer::Consumer;
use crate::{Framing, Output, Publisher, StreamInfo, Subscription, WhenFull};
use ozyd_diagnostics::Tally;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags, HEADER_BYTES};

/// Every IPv6 path carries this whole (1280 less its headers), and so do tunnels such as WireGuard.
const MAX_DATAGRAM_BYTES: usize = 1232;
const BACKLOG: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub to: SocketAddr,
    pub format: Format,
    pub framing: Framing,
    /// How far multicast goes: 0 is this host, and 1 its network.
    pub ttl: u8,
    /// By name; `None` leaves it to the routing table.
    pub interface: Option<String>,
}

pub fn open(stream: &StreamInfo, settings: &Settings, when_full: WhenFull) -> io::Result<Output> {
    let link = UdpSender::open(stream.to_string(), settings, when_full.is_live())?;
    let publisher = Publisher::new(stream, settings.format, settings.framing, MAX_DATAGRAM_BYTES - HEADER_BYTES);
    let subscription = publisher.subscribers().subscribe(BACKLOG, when_full).read_by(Consumer::Udp);
    let datagrams = Datagrams::new(settings.framing, stream.id);
    Ok(Output { publisher, task: Box::pin(send(link, subscription, settings.to, datagrams, stream.to_string())) })
}

async fn send(
    mut link: UdpSender,
    subscription: Subscription,
    to: SocketAddr,
    mut datagrams: Datagrams,
    name: String,
) -> io::Result<()> {
    let (mut frames, mut lapses) = (Vec::new(), Tally::default());
    while subscription.next(&mut frames).await {
        for (frame, bytes) in frame::split(&frames) {
            if frame.header.flags.contains(Flags::MISSED)
                && let Some(sum) = lapses.add(1, Instant::now())
            {
                warn!("{name}: the network to {to} is too slow, and missed {sum} stretches of the stream");
            }
            let mut is_lost = false;
            for datagram in datagrams.of(&frame, bytes) {
                is_lost = !link.send(&datagram).await;
            }
            if is_lost {
                subscription.count_skipped(frame.samples());
            }
        }
    }
    Ok(())
}
