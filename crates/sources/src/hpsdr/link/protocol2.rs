//! Protocol 2: a port for each stream, and commands that are sent ten times a second.

use std::io;
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::time::{Duration, Instant};

use ozyd_hpsdr::protocol2::{self, AUDIO_ROWS, Command, Commands};
use ozyd_hpsdr::{ControlFrames, Protocol, Registers, audio_rows};

use super::RadioLink;
use super::captures::Captures;
use crate::hpsdr::Ended;
use crate::hpsdr::intake::{Intake, PacketLayout};
use crate::hpsdr::socket::{RadioSocket, WAIT, above};
use crate::live::LiveWriter;
use crate::radio::Uplink;

/// Every setting is repeated this often, which also feeds the radio's watchdog.
const HEARTBEAT: Duration = Duration::from_millis(100);

pub struct Protocol2Link<'a> {
    address: SocketAddrV4,
    uplink: Uplink<'a>,
    commands: Commands,
    last_sent: Instant,
    has_streamed: bool,
    audio: Vec<[u8; 4]>,
    captures: Captures<'a>,
}

impl<'a> Protocol2Link<'a> {
    pub fn new(address: SocketAddrV4, uplink: Uplink<'a>, ddcs: Option<usize>) -> Self {
        let (commands, captures) = (Commands::new(&uplink.registers, ddcs), Captures::new(&uplink, Protocol::Two));
        Self { address, uplink, commands, last_sent: Instant::now(), has_streamed: false, audio: Vec::new(), captures }
    }

    fn send(
        &mut self,
        socket: &RadioSocket,
        make: impl FnOnce(&mut Commands, &Registers) -> Command,
    ) -> io::Result<()> {
        let command = make(&mut self.commands, &self.uplink.registers);
        socket.send(&command.bytes, above(self.address, command.port))
    }

    fn send_setup(&mut self, socket: &RadioSocket) -> io::Result<()> {
        let bandscope = self.captures.are_wanted();
        self.last_sent = Instant::now();
        self.send(socket, |commands, registers| commands.general(registers, bandscope))?;
        self.send(socket, Commands::receivers)?;
        self.send(socket, |commands, _| commands.transmitter())
    }

    /// A radio that is a Linux program, as piHPSDR's simulator is, may read and write its DDC port through two sockets.
    /// Its kernel then gives everything from half of all ports to the socket that is never read.
    fn send_receivers_from_other_ports(&mut self) -> io::Result<()> {
        let command = self.commands.receivers(&self.uplink.registers);
        for _ in 0..4 {
            UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?.send_to(&command.bytes, above(self.address, command.port))?;
        }
        Ok(())
    }

    fn send_tuning(&mut self, socket: &RadioSocket, run: bool) -> io::Result<()> {
        self.send(socket, |commands, registers| commands.high_priority(registers, run))
    }
}

impl RadioLink for Protocol2Link<'_> {
    fn wire(&self) -> PacketLayout {
        let receivers = self.uplink.registers.frequencies.len();
        PacketLayout { layout: protocol2::layout(receivers), lanes: receivers, rows: protocol2::ROWS }
    }

    fn stop(&mut self, socket: &RadioSocket) -> io::Result<()> {
        (0..2).try_for_each(|_| self.send_tuning(socket, false))
    }

    fn start(&mut self, socket: &RadioSocket, feed: &LiveWriter) -> Result<(), Ended> {
        for pause in [HEARTBEAT, WAIT] {
            self.send_setup(socket)?;
            feed.sleep(pause)?;
        }
        // Oscillators are held until the radio runs, so those that are tuned by then start in phase. The stop also
        // makes sure that the stream is sent here, should a former owner have started it again.
        self.stop(socket)?;
        Ok(self.send_tuning(socket, true)?)
    }

    fn tend(&mut self, socket: &RadioSocket, feed: &LiveWriter, audio_due: usize) -> io::Result<usize> {
        if self.uplink.refresh() {
            // A change goes twice, to outlast a lost packet.
            (0..2).try_for_each(|_| self.send_tuning(socket, true))?;
        }
        if self.last_sent.elapsed() >= HEARTBEAT {
            if !self.has_streamed {
                self.send_receivers_from_other_ports()?;
            }
            self.send_setup(socket)?;
            self.send_tuning(socket, true)?;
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
                self.has_streamed = true;
                intake.take(receiver, sequence, samples);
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
