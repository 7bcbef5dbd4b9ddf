//! Protocol 2: a port for each stream, and commands that are sent when they change.

use std::io;
use std::net::SocketAddrV4;
use std::time::{Duration, Instant};

use ozyd_hpsdr::protocol2::{self, AUDIO_ROWS, Command, Commands};
use ozyd_hpsdr::{ControlFrames, Registers, audio_rows};

use super::Link;
use super::captures::Captures;
use crate::hpsdr::Ended;
use crate::hpsdr::intake::{Intake, Wire};
use crate::hpsdr::socket::{Socket, WAIT};
use crate::live::Feed;
use crate::radio::Uplink;

/// The radio's watchdog is fed this often.
const HEARTBEAT: Duration = Duration::from_millis(100);

pub struct Protocol2<'a> {
    address: SocketAddrV4,
    uplink: Uplink<'a>,
    commands: Commands,
    last_sent: Instant,
    audio: Vec<[u8; 4]>,
    captures: Captures<'a>,
}

impl<'a> Protocol2<'a> {
    pub fn new(address: SocketAddrV4, uplink: Uplink<'a>, ddcs: Option<usize>) -> Self {
        let (commands, captures) =
            (Commands::new(&uplink.registers, ddcs), Captures::new(&uplink, protocol2::BANDSCOPE_PACKETS as u32));
        Self { address, uplink, commands, last_sent: Instant::now(), audio: Vec::new(), captures }
    }

    fn send(&mut self, socket: &Socket, make: impl FnOnce(&mut Commands, &Registers) -> Command) -> io::Result<()> {
        let command = make(&mut self.commands, &self.uplink.registers);
        socket
            .send(&command.bytes, SocketAddrV4::new(*self.address.ip(), self.address.port().wrapping_add(command.port)))
    }
}

impl Link for Protocol2<'_> {
    fn wire(&self) -> Wire {
        let receivers = self.uplink.registers.frequencies.len();
        Wire { layout: protocol2::layout(receivers), lanes: receivers, rows: protocol2::ROWS }
    }

    fn stop(&mut self, socket: &Socket) -> io::Result<()> {
        self.send(socket, |commands, registers| commands.high_priority(registers, false))
    }

    fn start(&mut self, socket: &Socket, feed: &Feed) -> Result<(), Ended> {
        let bandscope = self.captures.are_wanted();
        self.send(socket, |commands, registers| commands.general(registers, bandscope))?;
        feed.sleep(HEARTBEAT)?;
        self.send(socket, Commands::receivers)?;
        self.send(socket, |commands, _| commands.transmitter())?;
        feed.sleep(WAIT)?;
        Ok(self.send(socket, |commands, registers| commands.high_priority(registers, true))?)
    }

    fn tend(&mut self, socket: &Socket, feed: &Feed, audio_due: usize) -> io::Result<usize> {
        // A change goes twice, to outlast a lost packet.
        for _ in 0..if self.uplink.refresh() { 2 } else { (self.last_sent.elapsed() >= HEARTBEAT).into() } {
            self.send(socket, |commands, registers| commands.high_priority(registers, true))?;
            self.last_sent = Instant::now();
        }
        self.uplink.confirm(feed);
        let frames = audio_due / ControlFrames::ROWS;
        for _ in 0..frames {
            self.audio.extend(self.uplink.radio.headphones.next().iter().flat_map(audio_rows));
            if let Some(&rows) = self.audio.first_chunk() {
                self.send(socket, |commands, _| commands.audio(&rows))?;
                self.audio.drain(..AUDIO_ROWS);
            }
        }
        Ok(frames * ControlFrames::ROWS)
    }

    fn receive(&mut self, port: u16, packet: &[u8], intake: &mut Intake) {
        match self.commands.parse(port, packet) {
            Some(protocol2::Packet::Samples { receiver, sequence, samples }) => {
                intake.take(receiver, sequence, samples)
            }
            Some(protocol2::Packet::Status { keyed, overloaded_adcs }) => {
                intake.overloaded = self.uplink.registers.adcs.iter().any(|adc| overloaded_adcs >> adc & 1 != 0);
                intake.warnings.keyed(keyed);
            }
            Some(protocol2::Packet::Bandscope { sequence, samples }) => {
                self.captures.take(sequence, samples, i16::from_be_bytes);
            }
            None => {}
        }
    }
}
