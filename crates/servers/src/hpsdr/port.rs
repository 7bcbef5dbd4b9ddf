//! The one socket that all hosts are served from, and what the network has said of them.

use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use ozyd_outputs::Listener;
use parking_lot::Mutex;

/// A send can fail in the place of an earlier one to another host, whose error has just come back.
const ATTEMPTS: usize = 4;

pub struct Port {
    listener: Listener,
    unreachable: Mutex<HashSet<SocketAddr>>,
}

impl Port {
    pub fn new(listener: Listener) -> Self {
        Self { listener, unreachable: Mutex::default() }
    }

    pub fn send(&self, packet: &[u8], to: SocketAddr) -> io::Result<()> {
        for _ in 1..ATTEMPTS {
            match self.listener.send(packet, to) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => self.read_errors(),
                outcome => return outcome,
            }
        }
        self.listener.send(packet, to)
    }

    /// The hosts that have been reported since this was last asked: their port is closed, or they do not answer at all.
    pub fn take_unreachable(&self) -> HashSet<SocketAddr> {
        self.read_errors();
        std::mem::take(&mut self.unreachable.lock())
    }

    /// Unread errors take the room of the hosts' packets.
    fn read_errors(&self) {
        self.unreachable.lock().extend(std::iter::from_fn(|| self.listener.next_unreachable()));
    }
}
