//! `[server.hpsdr]`: a Protocol 1 radio on UDP, for CW Skimmer Server, SparkSDR and Thetis.
//!
//! A host is an address and a port. Each has registers and receivers of its own, so the radio is busy only when it is full.

mod port;
mod stream;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ozyd_hpsdr::discovery::{self, Mac, Reply};
use ozyd_hpsdr::radio::{HostPacket, HostRegisters};
use ozyd_outputs::Listener;
use ozyd_runtime::Server;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tracing::info;

use self::port::Port;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Most hosts send 381 packets a second. One that has sent this many in a second has gone if it falls silent. Others,
/// CW Skimmer among them, send only when something changes.
const STEADY_PACKETS: u32 = 100;
const STEADY_SILENCE: Duration = Duration::from_secs(5);
/// A host that is not receiving is remembered for its registers, until there are this many.
const MOST_IDLE: usize = 512;

struct Host {
    registers: watch::Sender<HostRegisters>,
    stream: Option<AbortHandle>,
    heard: Instant,
    /// The start of the second in which its packets are being counted, and their count.
    counted: (Instant, u32),
    is_steady: bool,
}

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
                let place = self.server.connect(address.ip()).and_then(|client| self.server.check_place(&client));
                self.port.send(&discovery::server_reply(place.is_err(), self.mac), address).ok();
            }
            HostPacket::Start { .. } => self.start(address),
            HostPacket::Stop => self.hosts.get_mut(&address).into_iter().for_each(Host::stop),
            HostPacket::Control(frames) => {
                let host = self.host(address);
                host.count_packet();
                host.registers.send_if_modified(|registers| {
                    let before = stream::settings(registers);
                    frames.iter().for_each(|frame| _ = registers.write(frame));
                    stream::settings(registers) != before
                });
            }
        }
    }

    /// Thetis repeats its start, which must not disturb the stream.
    fn start(&mut self, address: SocketAddr) {
        // What is known of an earlier program on the same port must not stop this one.
        self.stop_for_those_who_have_gone();
        if self.host(address).is_streaming() {
            return;
        }
        let Ok(client) = self.server.connect(address.ip()).and_then(|it| it.join().map(|()| it)) else { return };
        let (port, registers) = (self.port.clone(), self.host(address).registers.subscribe());
        let stream = self.streams.spawn(stream::run(client, registers, port, address));
        let host = self.host(address);
        (host.stream, host.is_steady, host.counted.1) = (Some(stream), false, 0);
    }

    fn stop_for_those_who_have_gone(&mut self) {
        let unreachable = self.port.take_unreachable();
        for (address, host) in self.hosts.iter_mut().filter(|(_, host)| host.is_streaming()) {
            if unreachable.contains(address) || host.is_steady && host.heard.elapsed() > STEADY_SILENCE {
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
        self.hosts.entry(address).or_insert_with(|| {
            let (registers, now) = (watch::Sender::default(), Instant::now());
            Host { registers, stream: None, heard: now, counted: (now, 0), is_steady: false }
        })
    }
}

impl Host {
    fn is_streaming(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| !stream.is_finished())
    }

    fn stop(&mut self) {
        self.stream.take().inspect(AbortHandle::abort);
    }

    fn count_packet(&mut self) {
        self.heard = Instant::now();
        if self.heard - self.counted.0 > Duration::from_secs(1) {
            self.counted = (self.heard, 0);
        }
        self.counted.1 += 1;
        self.is_steady |= self.counted.1 >= STEADY_PACKETS;
    }
}

/// Programs keep their settings under it, so it follows from the names of the computer and the server. The first byte
/// marks it as nobody's registered address.
fn mac(server: &str) -> Mac {
    let names = [rustix::system::uname().nodename().to_bytes(), server.as_bytes()].join(&0);
    let [a, b, c, d] = crc32fast::hash(&names).to_be_bytes();
    Mac([0x02, b'z', a, b, c, d])
}
