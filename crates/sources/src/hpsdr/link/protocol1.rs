//! Protocol 1: one port, and registers that go round with the headphones' audio.

use std::io;
use std::net::SocketAddrV4;
use std::time::{Duration, Instant};

use ozyd_dsp::Layout;
use ozyd_hpsdr::{ControlFrames, Protocol, RadioStatus, protocol1};

use super::RadioLink;
use super::captures::Captures;
use crate::hpsdr::Ended;
use crate::hpsdr::intake::{Intake, PacketLayout};
use crate::hpsdr::socket::{RadioSocket, WAIT};
use crate::live::LiveWriter;
use crate::radio::{ControlStream, Uplink};

/// A start that has brought no frame in this time was lost.
const START_PATIENCE: Duration = Duration::from_millis(250);

pub struct Protocol1Link<'a> {
    address: SocketAddrV4,
    layout: Layout,
    control: ControlStream<'a>,
    sequence: u32,
    last_sent: Instant,
    /// When the start was sent, until the first frame comes.
    started: Option<Instant>,
    /// The radio's last word on each ADC. The second counts only if it is used.
    overloaded: [bool; 2],
    uses_second_adc: bool,
    captures: Captures<'a>,
}

impl<'a> Protocol1Link<'a> {
    pub fn new(address: SocketAddrV4, uplink: Uplink<'a>) -> Self {
        let registers = &uplink.registers;
        Self {
            address,
            layout: Layout::ozy(registers.frequencies.len()),
            sequence: 0,
            last_sent: Instant::now(),
            started: None,
            overloaded: [false; 2],
            uses_second_adc: registers.adcs.contains(&1),
            captures: Captures::new(&uplink, Protocol::One),
            control: ControlStream::new(uplink),
        }
    }

    fn send_control(&mut self, socket: &RadioSocket) -> io::Result<()> {
        let packet = protocol1::control(self.sequence, &std::array::from_fn(|_| self.control.next_frame()));
        (self.sequence, self.last_sent) = (self.sequence.wrapping_add(1), Instant::now());
        socket.send(&packet, self.address)
    }

    fn send_start(&mut self, socket: &RadioSocket) -> io::Result<()> {
        self.started = Some(Instant::now());
        socket.send(&protocol1::start(self.captures.are_wanted()), self.address)
    }
}

impl RadioLink for Protocol1Link<'_> {
    fn wire(&self) -> PacketLayout {
        PacketLayout { layout: self.layout, lanes: 1, rows: 2 * self.layout.rows }
    }

    fn stop(&mut self, socket: &RadioSocket) -> io::Result<()> {
        (0..2).try_for_each(|_| socket.send(&protocol1::STOP, self.address))
    }

    fn start(&mut self, socket: &RadioSocket, feed: &LiveWriter) -> Result<(), Ended> {
        // Two frames to a packet, so every register goes twice.
        for _ in 0..self.control.cycle_length() {
            self.send_control(socket)?;
            feed.sleep(2 * ControlFrames::PERIOD)?;
        }
        Ok(self.send_start(socket)?)
    }

    fn tend(&mut self, socket: &RadioSocket, feed: &LiveWriter, audio_due: usize) -> io::Result<usize> {
        if self.started.is_some_and(|started| started.elapsed() > START_PATIENCE) {
            self.send_start(socket)?;
        }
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
                self.started = None;
                for frame in frames {
                    let (status, [first, second]) = (RadioStatus::of(frame), &mut self.overloaded);
                    *first = status.general.map_or(*first, |general| general.adc_overload);
                    *second = self.uses_second_adc && RadioStatus::second_adc_overload(frame).unwrap_or(*second);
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
