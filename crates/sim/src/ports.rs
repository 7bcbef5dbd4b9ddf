//! The radio's sockets, and the unreliable network behind them.

use std::io;
use std::net::{SocketAddr, SocketAddrV4, UdpSocket};
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tracing::debug;

use crate::Faults;

/// A host sends to the first few only.
const LISTENING: usize = 6;
/// A reordered packet is overtaken by this many.
const OVERTAKERS: u8 = 3;

pub struct Ports {
    address: SocketAddrV4,
    sockets: Vec<UdpSocket>,
    faults: Faults,
    chance: SmallRng,
    /// A packet, its port, and how many more overtake it.
    delayed: Option<(Vec<u8>, usize, u8)>,
}

impl Ports {
    pub fn bind(listen: SocketAddrV4, count: usize, faults: Faults) -> io::Result<Self> {
        let attempt = || {
            let mut sockets = vec![UdpSocket::bind(listen)?];
            let first = sockets[0].local_addr()?.port();
            for offset in 1..count as u16 {
                let port = first.checked_add(offset).ok_or(io::ErrorKind::AddrNotAvailable)?;
                sockets.push(UdpSocket::bind((*listen.ip(), port))?);
            }
            sockets.iter().take(LISTENING).try_for_each(|socket| socket.set_nonblocking(true))?;
            io::Result::Ok((SocketAddrV4::new(*listen.ip(), first), sockets))
        };
        let retries = if listen.port() == 0 { 20 } else { 0 };
        let (address, sockets) = (0..retries).fold(attempt(), |bound, _| bound.or_else(|_| attempt()))?;
        Ok(Self { address, sockets, faults, chance: SmallRng::seed_from_u64(0), delayed: None })
    }

    pub fn address(&self) -> SocketAddrV4 {
        self.address
    }

    /// The port, the sender and the length of a packet, if one waits.
    pub fn receive(&self, packet: &mut [u8]) -> Option<(usize, SocketAddrV4, usize)> {
        self.sockets.iter().take(LISTENING).enumerate().find_map(|(port, socket)| match socket.recv_from(packet) {
            Ok((length, SocketAddr::V4(sender))) => Some((port, sender, length)),
            _ => None,
        })
    }

    /// Like a radio, it neither knows nor cares whether the packet arrives.
    pub fn send(&self, port: usize, packet: &[u8], to: SocketAddrV4) {
        self.sockets[port].send_to(packet, to).ok();
    }

    /// Sends samples from `time` into the stream, with the faults that were asked for.
    pub fn send_samples(&mut self, port: usize, packet: &[u8], to: SocketAddrV4, time: Duration) {
        let is_lost =
            self.chance.random_bool(self.faults.loss) || self.faults.dropouts.iter().any(|gap| gap.covers(time));
        if is_lost {
            debug!("lost the packet at {:.6} s", time.as_secs_f64());
        }
        if !is_lost && self.delayed.is_none() && self.chance.random_bool(self.faults.reorder) {
            self.delayed = Some((packet.to_vec(), port, OVERTAKERS));
            return;
        }
        for _ in 0..if is_lost { 0 } else { 1 + u8::from(self.chance.random_bool(self.faults.duplicate)) } {
            self.send(port, packet, to);
        }
        match self.delayed.take() {
            Some((packet, port, 1)) => self.send(port, &packet, to),
            other => self.delayed = other.map(|(packet, port, left)| (packet, port, left - 1)),
        }
    }

    /// A packet of one stream must not turn up in the next.
    pub fn forget(&mut self) {
        self.delayed = None;
    }
}
