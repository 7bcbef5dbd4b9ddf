//! Finding radios on the network.

use std::io;
use std::net::SocketAddrV4;
use std::time::{Duration, Instant};

use nix::net::if_::InterfaceFlags;
use ozyd_hpsdr::Protocol;
use ozyd_hpsdr::discovery::{self, PORT, Reply};
use strum::VariantArray;

use super::socket::Socket;
use super::{Address, HpsdrError};

const PATIENCE: Duration = Duration::from_millis(500);
/// Shorter than any packet of a stream.
const LONGEST_REPLY: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub address: SocketAddrV4,
    pub reply: Reply,
}

/// The radios at `addresses`; with none, all that answer a broadcast.
pub fn discover(addresses: &[Address]) -> Result<Vec<Found>, HpsdrError> {
    let addresses = addresses.iter().map(Address::resolve).collect::<Result<Vec<_>, _>>()?;
    Ok(Search::run(&mut Socket::open()?, &addresses, |_| false)?.found)
}

#[derive(Default)]
pub struct Search {
    pub found: Vec<Found>,
    /// Whoever is streaming to this very socket.
    pub streaming: Vec<SocketAddrV4>,
}

impl Search {
    /// Ends early at the first radio that is `enough`.
    pub fn run(
        socket: &mut Socket,
        addresses: &[SocketAddrV4],
        enough: impl Fn(&Found) -> bool,
    ) -> Result<Self, HpsdrError> {
        let targets = match addresses {
            [] => broadcast_addresses()?,
            _ => addresses.to_vec(),
        };
        // What is still queued tells of the past.
        while socket.read()? {}
        for (&target, &protocol) in
            targets.iter().flat_map(|target| Protocol::VARIANTS.iter().map(move |p| (target, p)))
        {
            // A network that is down holds no radio, which is what the caller will say.
            socket.send(&discovery::request(protocol), target).ok();
        }
        let (mut search, started) = (Self::default(), Instant::now());
        while started.elapsed() < PATIENCE && !search.found.iter().any(&enough) {
            socket.read()?;
            for (address, packet) in socket.packets() {
                let is_asked = addresses.is_empty() || targets.contains(&address);
                match Reply::parse(packet) {
                    Some(reply) if is_asked && !search.found.iter().any(|found| found.address == address) => {
                        search.found.push(Found { address, reply });
                    }
                    None if packet.len() > LONGEST_REPLY && !search.streaming.contains(&address) => {
                        search.streaming.push(address);
                    }
                    _ => {}
                }
            }
        }
        Ok(search)
    }
}

fn broadcast_addresses() -> io::Result<Vec<SocketAddrV4>> {
    let interfaces = nix::ifaddrs::getifaddrs()?.filter(|interface| interface.flags.contains(InterfaceFlags::IFF_UP));
    let of = |interface: nix::ifaddrs::InterfaceAddress| {
        interface.flags.contains(InterfaceFlags::IFF_BROADCAST).then_some(())?;
        let (address, mask) = (interface.address?.as_sockaddr_in()?.ip(), interface.netmask?.as_sockaddr_in()?.ip());
        Some(SocketAddrV4::new(address | !mask, PORT))
    };
    Ok(interfaces.filter_map(of).collect())
}
