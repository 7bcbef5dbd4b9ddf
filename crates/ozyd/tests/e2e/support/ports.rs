//! Ports that a test must name before anything listens on them, or that must stay free through a restart.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

/// Linux hands out those from 32768 on, so one of its own could go to another test's socket at any moment.
const PORTS: Range<u32> = 10_000..32_000;
/// The simulator also listens on the ports that follow its own.
const SPACING: u32 = 25;

/// On loopback, for TCP and UDP. No other test gets it.
pub fn free_address() -> SocketAddr {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    loop {
        // Each process starts elsewhere, so that several can run at once.
        let number = SPACING * (std::process::id() + TAKEN.fetch_add(1, Ordering::Relaxed));
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, (PORTS.start + number % PORTS.len() as u32) as u16));
        if TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok() {
            return address;
        }
    }
}
