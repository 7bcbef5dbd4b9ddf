//! Sends datagrams, and waits for an interface or a route that is not there yet.

use std::io;
use std::time::{Duration, Instant};

use tokio::net::UdpSocket;
use tracing::{info, warn};

use super::{Settings, socket};
use crate::listener::is_absent;
use ozyd_diagnostics::Tally;

const RETRY: Duration = Duration::from_millis(500);

pub struct UdpSender {
    owner: String,
    settings: Settings,
    /// A socket is tied to its interface, and one that comes back is another, so each try has a new socket.
    socket: Option<UdpSocket>,
    /// The last try, while the network is absent.
    tried_at: Option<Instant>,
    failures: Tally,
}

impl UdpSender {
    /// A network that is absent is an error only where it cannot be waited for.
    pub fn open(owner: String, settings: &Settings, can_wait: bool) -> io::Result<Self> {
        let socket = match socket::open(settings) {
            Err(error) if can_wait && is_absent(&error) => None,
            opened => Some(opened?),
        };
        Ok(Self { owner, settings: settings.clone(), socket, tried_at: None, failures: Tally::default() })
    }

    /// Returns whether it went out. What cannot be sent is dropped.
    pub async fn send(&mut self, datagram: &[u8]) -> bool {
        if self.tried_at.is_some_and(|then| then.elapsed() < RETRY) {
            return false;
        }
        let sent = self.try_to_send(datagram).await;
        let (owner, to) = (&self.owner, self.settings.to);
        match &sent {
            Ok(()) if self.tried_at.take().is_some() => info!("{owner}: the network to {to} has come"),
            Ok(()) => {}
            Err(error) if is_absent(error) => {
                self.socket = None;
                if self.tried_at.replace(Instant::now()).is_none() {
                    warn!("{owner}: waiting for the network to {to}, and sending nothing meanwhile: {error}");
                }
            }
            Err(error) => {
                if let Some(sum) = self.failures.add(1, Instant::now()) {
                    warn!("{owner}: could not send {sum} datagrams to {to}: {error}");
                }
            }
        }
        sent.is_ok()
    }

    async fn try_to_send(&mut self, datagram: &[u8]) -> io::Result<()> {
        let socket = match &mut self.socket {
            Some(socket) => socket,
            absent => absent.insert(socket::open(&self.settings)?),
        };
        socket.send_to(datagram, self.settings.to).await.map(drop)
    }
}
