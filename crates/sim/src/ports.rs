//! The radio's sockets, and the unreliable network behind them.

use std::io::{self, IoSliceMut};
use std::net::{SocketAddrV4, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::sys::socket::{self, ControlMessageOwned, MsgFlags, SockaddrIn, sockopt};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tracing::debug;

use crate::Faults;

/// A host sends to the first few only.
const LISTENING: usize = 6;
/// A reordered packet is overtaken by this many.
const OVERTAKERS: u8 = 3;

/// How a packet reached the radio.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// Counted from the discovery port.
    pub port: usize,
    pub sender: SocketAddrV4,
    /// It was sent to the radio's own address, on a network where it could have been broadcast.
    pub is_unicast: bool,
}

pub struct Ports {
    address: SocketAddrV4,
    sockets: Vec<UdpSocket>,
    faults: Faults,
    chance: SmallRng,
    received: u64,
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
            socket::setsockopt(&sockets[0], sockopt::Ipv4PacketInfo, &listen.ip().is_unspecified())?;
            io::Result::Ok((SocketAddrV4::new(*listen.ip(), first), sockets))
        };
        let retries = if listen.port() == 0 { 20 } else { 0 };
        let (address, sockets) = (0..retries).fold(attempt(), |bound, _| bound.or_else(|_| attempt()))?;
        Ok(Self { address, sockets, faults, chance: SmallRng::seed_from_u64(0), received: 0, delayed: None })
    }

    pub fn address(&self) -> SocketAddrV4 {
        self.address
    }

    /// The origin and the length of a packet, if one waits.
    pub fn receive(&mut self, packet: &mut [u8]) -> Option<(Arrival, usize)> {
        let mut sockets = self.sockets.iter().take(LISTENING).enumerate();
        let (origin, length) = sockets.find_map(|(port, socket)| read(port, socket, packet))?;
        self.received += 1;
        if self.faults.missed.contains(&self.received) {
            debug!("missed {length} bytes from {}", origin.sender);
            return self.receive(packet);
        }
        Some((origin, length))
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

fn read(port: usize, socket: &UdpSocket, packet: &mut [u8]) -> Option<(Arrival, usize)> {
    let (buffers, mut ancillary) = (&mut [IoSliceMut::new(packet)], nix::cmsg_space!(nix::libc::in_pktinfo));
    let message =
        socket::recvmsg::<SockaddrIn>(socket.as_raw_fd(), buffers, Some(&mut ancillary), MsgFlags::empty()).ok()?;
    let sender = SocketAddrV4::from(message.address?);
    // A broadcast's destination differs from the address of the interface that it came in by.
    let is_to_us = |note| matches!(note, ControlMessageOwned::Ipv4PacketInfo(to) if to.ipi_addr == to.ipi_spec_dst);
    let is_unicast = !sender.ip().is_loopback() && message.cmsgs().ok()?.any(is_to_us);
    Some((Arrival { port, sender, is_unicast }, message.bytes))
}
