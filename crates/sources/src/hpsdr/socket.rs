//! The one UDP socket through which a radio is found, told and heard.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{self, ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, SockaddrIn, sockopt};

/// The longest that a read waits.
pub const WAIT: Duration = Duration::from_millis(20);
const BATCH: usize = 64;
/// More than any packet of a radio's, so that a longer one cannot pass for it.
const PACKET_BYTES: usize = 1536;

/// A radio's ports are counted from the one at which it is discovered.
pub fn above(radio: SocketAddrV4, ports: u16) -> SocketAddrV4 {
    SocketAddrV4::new(*radio.ip(), radio.port().wrapping_add(ports))
}

pub struct RadioSocket {
    udp: UdpSocket,
    port: u16,
    buffers: Box<[[u8; PACKET_BYTES]; BATCH]>,
    headers: MultiHeaders<SockaddrIn>,
    ancillary: Vec<u8>,
    /// Each packet's sender and length.
    received: Vec<(Option<SockaddrIn>, usize)>,
    dropped: u32,
}

impl RadioSocket {
    /// Port 0 is any that is free.
    pub fn open(port: u16) -> io::Result<Self> {
        let udp = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, port))?;
        udp.set_broadcast(true)?;
        udp.set_read_timeout(Some(WAIT))?;
        udp.set_write_timeout(Some(WAIT))?;
        // Where the kernel does not count, its drops pass for losses on the wire.
        socket::setsockopt(&udp, sockopt::RxqOvfl, &1).ok();
        Ok(Self {
            port: udp.local_addr()?.port(),
            udp,
            buffers: Box::new([[0; PACKET_BYTES]; BATCH]),
            headers: MultiHeaders::preallocate(BATCH, None),
            ancillary: nix::cmsg_space!(u32),
            received: Vec::with_capacity(BATCH),
            dropped: 0,
        })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Asks for a receive buffer, and returns what the kernel grants.
    pub fn reserve(&self, bytes: usize) -> io::Result<usize> {
        socket::setsockopt(&self.udp, sockopt::RcvBufForce, &bytes)
            .or_else(|_| socket::setsockopt(&self.udp, sockopt::RcvBuf, &bytes))?;
        // It reports twice that, the other half being for its bookkeeping.
        Ok(socket::getsockopt(&self.udp, sockopt::RcvBuf)? / 2)
    }

    pub fn send(&self, packet: &[u8], to: SocketAddrV4) -> io::Result<()> {
        self.udp.send_to(packet, to).map(drop)
    }

    /// Sends through one interface, and from its address `own`, whatever the routes say.
    pub fn send_by(&self, interface: u32, own: Ipv4Addr, packet: &[u8], to: SocketAddrV4) -> io::Result<()> {
        let own = libc::in_addr { s_addr: own.to_bits().to_be() };
        let route = libc::in_pktinfo { ipi_ifindex: interface as i32, ipi_spec_dst: own, ipi_addr: own };
        let (packet, route) = ([IoSlice::new(packet)], [ControlMessage::Ipv4PacketInfo(&route)]);
        socket::sendmsg(self.udp.as_raw_fd(), &packet, &route, MsgFlags::empty(), Some(&SockaddrIn::from(to)))?;
        Ok(())
    }

    /// Packets that the kernel has had no room for, as of the latest read. It wraps.
    pub fn dropped(&self) -> u32 {
        self.dropped
    }

    /// Waits for a packet, and takes those behind it too. True if that may have left some.
    pub fn read(&mut self) -> io::Result<bool> {
        self.received.clear();
        match self.fill() {
            Ok(()) | Err(Errno::EAGAIN | Errno::EINTR) => Ok(self.received.len() == BATCH),
            Err(error) => Err(error.into()),
        }
    }

    /// Those of the latest read, with their senders.
    pub fn packets(&self) -> impl Iterator<Item = (SocketAddrV4, &[u8])> {
        let packets = self.received.iter().zip(self.buffers.iter());
        packets.filter_map(|(&(sender, length), buffer)| Some((sender?.into(), &buffer[..length])))
    }

    fn fill(&mut self) -> nix::Result<()> {
        let [first, rest @ ..] = &mut self.buffers.each_mut().map(|buffer| [IoSliceMut::new(buffer)]);
        let message = socket::recvmsg(self.udp.as_raw_fd(), first, Some(&mut self.ancillary), MsgFlags::empty())?;
        if let Some(ControlMessageOwned::RxqOvfl(dropped)) = message.cmsgs()?.next() {
            self.dropped = dropped;
        }
        self.received.push((message.address, message.bytes));
        let more = socket::recvmmsg(self.udp.as_raw_fd(), &mut self.headers, rest, MsgFlags::MSG_DONTWAIT, None)?;
        self.received.extend(more.map(|message| (message.address, message.bytes)));
        Ok(())
    }
}
