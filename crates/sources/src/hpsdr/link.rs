//! What differs between the two protocols while a radio streams.

use std::io;
use std::net::SocketAddrV4;
use std::time::{Duration, Instant};

use ozyd_dsp::{Hz, Layout};
use ozyd_hpsdr::protocol2::{AUDIO_ROWS, Command, Commands};
use ozyd_hpsdr::{Board, ControlFrames, Status, audio_rows, protocol1, protocol2};

use super::intake::{Intake, Wire};
use super::socket::{Socket, WAIT};
use crate::Radio;
use crate::live::Feed;
use crate::radio::{Capture, ControlStream, Uplink};

/// Protocol 2's watchdog is fed this often.
const HEARTBEAT: Duration = Duration::from_millis(100);

pub trait Link {
    fn wire(&self) -> Wire;
    fn stop(&mut self, socket: &Socket) -> io::Result<()>;
    /// Sends every setting, and then the command to stream.
    fn start(&mut self, socket: &Socket, feed: &Feed) -> Result<(), super::Ended>;
    /// Keeps the radio fed. `audio_due` is at 48 kHz; returns how much of it has been dealt with.
    fn tend(&mut self, socket: &Socket, feed: &Feed, audio_due: usize) -> io::Result<usize>;
    /// `port` is the sender's, counted from the discovery port.
    fn receive(&mut self, port: u16, packet: &[u8], intake: &mut Intake);
}

/// Joins a bandscope's packets. A capture that lacks one is dropped.
struct Captures<'a> {
    radio: &'a Radio,
    adc_rate: Hz,
    packets: u32,
    samples: Vec<i16>,
    next: u32,
}

impl Captures<'_> {
    fn take(&mut self, sequence: u32, bytes: &[u8], decode: fn([u8; 2]) -> i16) {
        let is_first = sequence.is_multiple_of(self.packets);
        if is_first || sequence != self.next {
            self.samples.clear();
        }
        if is_first || !self.samples.is_empty() {
            self.samples.extend(bytes.as_chunks().0.iter().map(|&word| decode(word)));
        }
        self.next = sequence.wrapping_add(1);
        if self.next.is_multiple_of(self.packets) && !self.samples.is_empty() {
            self.radio.bandscope.offer(Capture { adc_rate: self.adc_rate, samples: std::mem::take(&mut self.samples) });
        }
    }
}

fn captures<'a>(uplink: &Uplink<'a>, packets: u32) -> Captures<'a> {
    Captures { radio: uplink.radio, adc_rate: uplink.registers.board.adc_rate(), packets, samples: Vec::new(), next: 0 }
}

pub struct Protocol1<'a> {
    address: SocketAddrV4,
    layout: Layout,
    control: ControlStream<'a>,
    sequence: u32,
    last_sent: Instant,
    /// The radio's last word on each ADC. The second counts only if it is used.
    overloaded: [bool; 2],
    uses_second_adc: bool,
    captures: Captures<'a>,
}

impl<'a> Protocol1<'a> {
    pub fn new(address: SocketAddrV4, uplink: Uplink<'a>) -> Self {
        let registers = &uplink.registers;
        Self {
            address,
            layout: Layout::ozy(registers.frequencies.len()),
            sequence: 0,
            last_sent: Instant::now(),
            overloaded: [false; 2],
            uses_second_adc: registers.adcs.contains(&1),
            captures: captures(&uplink, if registers.board == Board::HermesLite2 { 4 } else { 32 }),
            control: ControlStream::new(uplink),
        }
    }

    fn send_control(&mut self, socket: &Socket) -> io::Result<()> {
        let packet = protocol1::control(self.sequence, &std::array::from_fn(|_| self.control.next_frame()));
        (self.sequence, self.last_sent) = (self.sequence.wrapping_add(1), Instant::now());
        socket.send(&packet, self.address)
    }
}

impl Link for Protocol1<'_> {
    fn wire(&self) -> Wire {
        Wire { layout: self.layout, lanes: 1, rows: 2 * self.layout.rows }
    }

    fn stop(&mut self, socket: &Socket) -> io::Result<()> {
        socket.send(&protocol1::STOP, self.address)
    }

    fn start(&mut self, socket: &Socket, feed: &Feed) -> Result<(), super::Ended> {
        // Two frames to a packet, so every register goes twice.
        for _ in 0..self.control.cycle_length() {
            self.send_control(socket)?;
            feed.sleep(2 * ControlFrames::PERIOD)?;
        }
        Ok(socket.send(&protocol1::start(self.captures.radio.bandscope.is_wanted()), self.address)?)
    }

    fn tend(&mut self, socket: &Socket, feed: &Feed, audio_due: usize) -> io::Result<usize> {
        let packets = audio_due / (2 * ControlFrames::ROWS);
        for _ in 0..packets.max((self.last_sent.elapsed() >= WAIT).into()) {
            self.send_control(socket)?;
            self.control.sent(feed);
        }
        Ok(packets * 2 * ControlFrames::ROWS)
    }

    fn receive(&mut self, port: u16, packet: &[u8], intake: &mut Intake) {
        match protocol1::Packet::parse(packet).filter(|_| port == 0) {
            Some(protocol1::Packet::Frames { sequence, frames }) => {
                for frame in frames {
                    let (status, [first, second]) = (Status::of(frame), &mut self.overloaded);
                    *first = status.general.map_or(*first, |general| general.adc_overload);
                    *second = self.uses_second_adc && Status::second_adc_overload(frame).unwrap_or(*second);
                    intake.warnings.keyed(status.keyed);
                }
                intake.overloaded = self.overloaded.contains(&true);
                intake.take(0, sequence, frames.as_flattened());
            }
            Some(protocol1::Packet::Bandscope { sequence, samples }) => {
                self.captures.take(sequence, samples, i16::from_le_bytes);
            }
            None => {}
        }
    }
}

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
            (Commands::new(&uplink.registers, ddcs), captures(&uplink, protocol2::BANDSCOPE_PACKETS as u32));
        Self { address, uplink, commands, last_sent: Instant::now(), audio: Vec::new(), captures }
    }

    fn send(
        &mut self,
        socket: &Socket,
        make: impl FnOnce(&mut Commands, &ozyd_hpsdr::Registers) -> Command,
    ) -> io::Result<()> {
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

    fn start(&mut self, socket: &Socket, feed: &Feed) -> Result<(), super::Ended> {
        let bandscope = self.uplink.radio.bandscope.is_wanted();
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
