//! Finding radios on the network. Nothing that is sent here changes a radio, unless it is to be stopped.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::{Duration, Instant};

use nix::net::if_::{InterfaceFlags, if_nametoindex};
use ozyd_hpsdr::discovery::{self, BARE_REQUEST, PORT, Reply};
use ozyd_hpsdr::protocol2::Command;
use ozyd_hpsdr::{Protocol, protocol1};
use strum::VariantArray;

use super::socket::{RadioSocket, above};
use super::{HpsdrError, RadioAddress};

/// A request or its reply may be lost, so a radio is asked this many times, this far apart.
const ROUNDS: u32 = 3;
const ROUND: Duration = Duration::from_millis(170);
/// Shorter than any packet of a stream.
const LONGEST_REPLY: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct FoundRadio {
    pub address: SocketAddrV4,
    pub reply: Reply,
}

/// Every radio that answers a broadcast.
pub fn discover() -> Result<Vec<FoundRadio>, HpsdrError> {
    Ok(broadcast(Protocol::VARIANTS, |_| false)?)
}

/// What the radio at `address` says of itself, if it answers.
pub fn identify(address: &RadioAddress) -> Result<Option<Reply>, HpsdrError> {
    let query = Query { address: address.resolve()?, protocols: Protocol::VARIANTS, is_hermes_lite: false };
    Ok(query.ask(&mut RadioSocket::open(0)?)?.reply)
}

/// Asks on every interface, and ends early at the first radio that is `enough`. An ozyd's server is no radio.
pub fn broadcast(protocols: &[Protocol], enough: impl Fn(&FoundRadio) -> bool) -> io::Result<Vec<FoundRadio>> {
    let (mut socket, subnets, mut all) = (RadioSocket::open(0)?, Subnet::all()?, Vec::<FoundRadio>::new());
    for _ in 0..ROUNDS {
        for subnet in &subnets {
            protocols.iter().for_each(|&protocol| subnet.ask(&socket, protocol, PORT));
        }
        let is_done = listen(&mut socket, |address, packet| {
            let is_new = !all.iter().any(|found| found.address == address);
            let is_radio = |reply: &Reply| is_new && !reply.is_served;
            all.extend(Reply::parse(packet).filter(is_radio).map(|reply| FoundRadio { address, reply }));
            all.iter().any(&enough)
        })?;
        if is_done {
            break;
        }
    }
    Ok(all)
}

/// A question for the radio at one address.
pub struct Query<'a> {
    pub address: SocketAddrV4,
    pub protocols: &'a [Protocol],
    /// It is known to be one, and so can be asked on its second port.
    pub is_hermes_lite: bool,
}

#[derive(Default)]
pub struct Answer {
    /// A busy Hermes-Lite 2 or Protocol 2 radio gives none: it answers the host that it streams to.
    pub reply: Option<Reply>,
    /// It is streaming to the very socket that asked.
    pub streams_here: bool,
}

impl Answer {
    pub fn is_free(&self) -> bool {
        self.reply.is_some_and(|reply| !reply.busy)
    }
}

impl Query<'_> {
    pub fn ask(&self, socket: &mut RadioSocket) -> io::Result<Answer> {
        self.run(socket, false)
    }

    /// Each request follows a stop at once, before a former owner can start the radio again.
    pub fn stop_and_ask(&self, socket: &mut RadioSocket) -> io::Result<Answer> {
        self.run(socket, true)
    }

    fn run(&self, socket: &mut RadioSocket, stops: bool) -> io::Result<Answer> {
        let (mut answer, subnets) = (Answer::default(), Subnet::all()?);
        // What is still queued tells of the past.
        while socket.read()? {}
        for round in 0..ROUNDS {
            // A network that is down holds no radio, which is what the caller will say.
            let send = |packet: &[u8], port: u16| drop(socket.send(packet, above(self.address, port)));
            for &protocol in self.protocols.iter().filter(|_| stops || answer.reply.is_none()) {
                match (stops, protocol, Command::stop()) {
                    (false, ..) => {}
                    (true, Protocol::One, _) => send(&protocol1::STOP, 0),
                    (true, Protocol::Two, stop) => send(&stop.bytes, stop.port),
                }
                send(&discovery::request(protocol), 0);
                if protocol == Protocol::One && round > 0 && self.is_hermes_lite {
                    send(&BARE_REQUEST, 1);
                } else if protocol == Protocol::One && round > 0 {
                    // Metis, Hermes and the ANANs answer only broadcasts in this protocol.
                    let near = subnets.iter().filter(|subnet| subnet.holds(*self.address.ip()));
                    near.for_each(|subnet| subnet.ask(socket, protocol, self.address.port()));
                }
            }
            let is_done = listen(socket, |sender, packet| {
                if [self.address, above(self.address, 1)].contains(&sender) {
                    answer.reply = Reply::parse(packet).or(answer.reply);
                }
                answer.streams_here |= sender.ip() == self.address.ip() && packet.len() > LONGEST_REPLY;
                answer.is_free() || answer.streams_here && !stops
            })?;
            if is_done {
                break;
            }
        }
        Ok(answer)
    }
}

/// Gives `take` the packets of one round. True as soon as `take` has had enough.
fn listen(socket: &mut RadioSocket, mut take: impl FnMut(SocketAddrV4, &[u8]) -> bool) -> io::Result<bool> {
    let started = Instant::now();
    while started.elapsed() < ROUND {
        socket.read()?;
        if socket.packets().any(|(sender, packet)| take(sender, packet)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A network that this host can broadcast on.
struct Subnet {
    interface: u32,
    own: Ipv4Addr,
    mask: Ipv4Addr,
}

impl Subnet {
    fn all() -> io::Result<Vec<Self>> {
        let of = |entry: nix::ifaddrs::InterfaceAddress| {
            entry.flags.contains(InterfaceFlags::IFF_UP | InterfaceFlags::IFF_BROADCAST).then_some(())?;
            let (own, mask) = (entry.address?.as_sockaddr_in()?.ip(), entry.netmask?.as_sockaddr_in()?.ip());
            Some(Self { interface: if_nametoindex(&*entry.interface_name).ok()?, own, mask })
        };
        Ok(nix::ifaddrs::getifaddrs()?.filter_map(of).collect())
    }

    fn holds(&self, address: Ipv4Addr) -> bool {
        address & self.mask == self.own & self.mask
    }

    fn ask(&self, socket: &RadioSocket, protocol: Protocol, port: u16) {
        // A Hermes-Lite 2 knows a broadcast by its last byte being 255, which that of a small subnet need not be.
        let everyone = Some(self.own | !self.mask).filter(|ip| ip.octets()[3] == 255).unwrap_or(Ipv4Addr::BROADCAST);
        socket.send_by(self.interface, self.own, &discovery::request(protocol), SocketAddrV4::new(everyone, port)).ok();
    }
}
