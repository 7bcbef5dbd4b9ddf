//! A socket that never fragments, and keeps multicast on this host unless told otherwise.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use rustix::net::sockopt::{self, Ipv4PathMtuDiscovery, Ipv6PathMtuDiscovery};
use socket2::SockRef;
use tokio::net::UdpSocket;

use super::Settings;

/// Unconnected, so that it is no error when nobody listens yet.
pub fn open(settings: &Settings) -> io::Result<UdpSocket> {
    let local: SocketAddr = match settings.to {
        SocketAddr::V4(to) if to.ip().is_loopback() => (Ipv4Addr::LOCALHOST, 0).into(),
        SocketAddr::V6(to) if to.ip().is_loopback() => (Ipv6Addr::LOCALHOST, 0).into(),
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    };
    let udp = std::net::UdpSocket::bind(local)?;
    udp.set_nonblocking(true)?;
    let (socket, ttl) = (SockRef::from(&udp), settings.ttl.into());
    if let Some(interface) = &settings.interface {
        socket.bind_device(Some(interface.as_bytes()))?;
    }
    // Linux holds back a packet with TTL 0 only if this host is in its group, so the sender joins.
    let stays_here = settings.to.ip().is_multicast() && ttl == 0;
    match settings.to {
        SocketAddr::V4(to) => {
            sockopt::set_ip_mtu_discover(&udp, Ipv4PathMtuDiscovery::DO)?;
            socket.set_multicast_ttl_v4(ttl)?;
            if stays_here {
                socket.set_multicast_if_v4(&Ipv4Addr::LOCALHOST)?;
                socket.join_multicast_v4(to.ip(), &Ipv4Addr::LOCALHOST)?;
            }
        }
        SocketAddr::V6(to) => {
            sockopt::set_ipv6_mtu_discover(&udp, Ipv6PathMtuDiscovery::DO)?;
            socket.set_multicast_hops_v6(ttl)?;
            if stays_here {
                socket.join_multicast_v6(to.ip(), to.scope_id())?;
            }
        }
    }
    UdpSocket::from_std(udp)
}
