//! A simulated OpenHPSDR radio on the network.
//!
//! It reads the host's packets with code of its own, so that a mistake in the driver's is not made twice.

mod faults;
mod ports;
mod protocol1;
mod protocol2;
mod radio;
mod recording;
mod slotted;
mod test_signal;

use std::convert::Infallible;
use std::net::SocketAddrV4;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
pub use faults::{Episode, Faults};
use ozyd_hpsdr::discovery::Mac;
use ozyd_hpsdr::{Board, Protocol};
pub use ports::Arrival;
use ports::Ports;
use radio::SimulatedRadio;
pub use slotted::SlottedRecording;
pub use test_signal::{TestSignal, Tone};
use tracing::info;

const TICK: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub struct Settings {
    /// Port 0 is any that is free, with those above it.
    pub listen: SocketAddrV4,
    pub protocol: Protocol,
    pub board: Board,
    pub mac: Mac,
    pub test_signal: TestSignal,
    /// How fast its clock runs.
    pub ppm: f64,
    pub faults: Faults,
}

/// A protocol, from the radio's side.
trait Firmware {
    fn hear(&mut self, radio: &mut SimulatedRadio, ports: &mut Ports, origin: Arrival, packet: &[u8]);
    /// Sends the next packets of a running stream, if they are due.
    fn stream(&mut self, radio: &mut SimulatedRadio, ports: &mut Ports) -> bool;
}

pub struct Simulator {
    settings: Settings,
    ports: Ports,
}

impl Simulator {
    pub fn bind(settings: Settings) -> Result<Self> {
        let count = match settings.protocol {
            Protocol::One => 1 + usize::from(settings.board.is_hermes_lite()),
            Protocol::Two => protocol2::PORTS,
        };
        let ports = Ports::bind(settings.listen, count, settings.faults.clone())
            .with_context(|| format!("cannot listen on {}", settings.listen))?;
        Ok(Self { settings, ports })
    }

    pub fn address(&self) -> SocketAddrV4 {
        self.ports.address()
    }

    /// The radio knows nothing of its last session.
    pub fn switch_on(&mut self) -> RunningRadio<'_> {
        let firmware: Box<dyn Firmware> = match self.settings.protocol {
            Protocol::One => Box::new(protocol1::Protocol1::default()),
            Protocol::Two => Box::new(protocol2::Protocol2::default()),
        };
        RunningRadio { radio: SimulatedRadio::new(&self.settings), firmware, ports: &mut self.ports }
    }

    pub fn run(mut self) -> Result<Infallible> {
        let (started, outages) = (Instant::now(), self.settings.faults.outages.clone());
        let is_off = || outages.iter().any(|outage| outage.covers(started.elapsed()));
        loop {
            let mut session = self.switch_on();
            while !is_off() {
                let mut packet = [0; 2048];
                while let Some((origin, length)) = session.ports.receive(&mut packet) {
                    session.hear(origin, &packet[..length]);
                }
                // A simulator that has fallen behind must still listen.
                if !session.stream(64)? {
                    thread::sleep(TICK);
                }
            }
            info!("switched off");
            drop(session);
            while is_off() {
                while self.ports.receive(&mut []).is_some() {}
                thread::sleep(TICK);
            }
            info!("switched on");
        }
    }
}

/// The radio while it is switched on.
pub struct RunningRadio<'a> {
    radio: SimulatedRadio<'a>,
    firmware: Box<dyn Firmware>,
    ports: &'a mut Ports,
}

impl RunningRadio<'_> {
    pub fn hear(&mut self, origin: Arrival, packet: &[u8]) {
        self.firmware.hear(&mut self.radio, self.ports, origin, packet);
    }

    /// Obeys what it has heard, and sends up to `most` rounds of packets. False if fewer were due.
    pub fn stream(&mut self, most: usize) -> Result<bool> {
        self.radio.apply_settings()?;
        Ok((0..most).all(|_| self.firmware.stream(&mut self.radio, self.ports)))
    }
}
