//! `[server.hpsdr]`: a Protocol 1 radio on UDP, for CW Skimmer Server, SparkSDR and Thetis.
//!
//! A host is an address and a port. Each has registers and receivers of its own, so the radio is busy only when it is full.

mod host;
mod port;
mod stream;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ozyd_hpsdr::discovery::{self, Mac, Reply};
use ozyd_hpsdr::radio::HostPacket;
use ozyd_outputs::Listener;
use ozyd_runtime::{Client, Refusal, Server};
use tokio::task::JoinSet;
use tracing::info;

use self::host::Host;
use self::port::Port;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A host that is not receiving is remembered for its registers, until there are this many.
const MOST_IDLE: usize = 512;

struct Radio {
    server: Arc<Server>,
    port: Arc<Port>,
    mac: Mac,
    hosts: HashMap<SocketAddr, Host>,
    streams: JoinSet<()>,
}

/// Runs for ever. Dropping the future ends every stream.
pub(crate) async fn serve(server: Arc<Server>, listener: Listener) {
    let (mac, port) = (mac(&server.config().name), Arc::new(Port::new(listener.clone())));
    let mut radio = Radio { server, port, mac, hosts: HashMap::new(), streams: JoinSet::new() };
    let (mut packet, mut looks) = ([0; 1500], tokio::time::interval(LOOK_EVERY));
    loop {
        tokio::select! {
            (length, host) = listener.receive(&mut packet) => radio.hear(&packet[..length], host),
            _ = looks.tick() => radio.stop_for_those_who_have_gone(),
        }
    }
}

impl Radio {
    fn hear(&mut self, bytes: &[u8], address: SocketAddr) {
        // A reply looks like a request, and two servers must not answer each other for ever.
        let is_reply = Reply::parse(bytes).is_some_and(|reply| reply.is_served);
        let Some(packet) = HostPacket::parse(bytes).filter(|_| !is_reply) else { return };
        if let Err(refusal) = self.server.check_listed(address.ip()) {
            return self.server.note_refusal(&refusal);
        }
        match packet {
            HostPacket::Discover => {
                let place = self.server.connect(address.ip()).and_then(|client| self.find_place(&client));
                self.port.send(&discovery::server_reply(place.is_err(), self.mac), address).ok();
            }
            HostPacket::Start { .. } => self.start(address),
            HostPacket::Stop => self.hosts.get_mut(&address).into_iter().for_each(Host::stop),
            HostPacket::Control(frames) => self.host(address).write(frames),
        }
    }

    /// Thetis repeats its start, which must not disturb the stream.
    fn start(&mut self, address: SocketAddr) {
        // What is known of an earlier program on the same port must not stop this one.
        self.stop_for_those_who_have_gone();
        if self.host(address).is_streaming() {
            return;
        }
        let Ok(client) = self.server.connect(address.ip()) else { return };
        if let Ok(Some(silent)) = self.find_place(&client) {
            info!("server.{}: a host has taken the place of a silent one at its address", self.server.config().name);
            self.host(silent).stop();
        }
        if client.join().is_ok() {
            let (port, registers) = (self.port.clone(), self.host(address).registers.subscribe());
            let stream = self.streams.spawn(stream::run(client.clone(), registers, port, address));
            self.host(address).start(client, stream);
        }
    }

    /// With the host that must give way to it, if one must. Behind a firewall, a CW Skimmer that has crashed looks like one
    /// that runs, and must not lock its own computer out. The last that was heard there is the likeliest to be that one.
    fn find_place(&self, client: &Client) -> Result<Option<SocketAddr>, Refusal> {
        let full = match self.server.check_place(client) {
            Err(full @ (Refusal::Busy(_) | Refusal::Limit(_))) => full,
            other => return other.map(|()| None),
        };
        let neighbours = self.hosts.iter().filter(|(address, _)| address.ip() == client.address());
        let silent = neighbours.filter(|(_, host)| host.is_streaming() && host.is_silent());
        silent.max_by_key(|(_, host)| host.heard).map(|(&address, _)| Some(address)).ok_or(full)
    }

    fn stop_for_those_who_have_gone(&mut self) {
        let unreachable = self.port.take_unreachable();
        for (address, host) in &mut self.hosts {
            if !host.is_streaming() {
                // A stream that has ended by itself still has its place.
                host.stop();
            } else if unreachable.contains(address) || host.has_gone() {
                info!("server.{}: a host has gone without stopping its stream", self.server.config().name);
                host.stop();
            }
        }
        while self.streams.try_join_next().is_some() {}
    }

    fn host(&mut self, address: SocketAddr) -> &mut Host {
        if self.hosts.len() >= MOST_IDLE + self.streams.len() && !self.hosts.contains_key(&address) {
            let idle = self.hosts.iter().filter(|(_, host)| !host.is_streaming());
            let oldest = idle.min_by_key(|(_, host)| host.heard).map(|(&address, _)| address);
            oldest.inspect(|address| drop(self.hosts.remove(address)));
        }
        self.hosts.entry(address).or_insert_with(Host::new)
    }
}

/// Programs keep their settings under it, so it follows from the names of the computer and the server. The first byte
/// marks it as nobody's registered address.
fn mac(server: &str) -> Mac {
    let names = [rustix::system::uname().nodename().to_bytes(), server.as_bytes()].join(&0);
    let [a, b, c, d] = crc32fast::hash(&names).to_be_bytes();
    Mac([0x02, b'z', a, b, c, d])
}
