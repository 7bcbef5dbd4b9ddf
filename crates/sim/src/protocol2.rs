//! Protocol 2, from the radio's side. Its receivers share the rate of the first.

use std::net::SocketAddrV4;
use std::time::{Duration, Instant};

use ozyd_dsp::{Complex32, Hz};
use ozyd_hpsdr::discovery::SIMULATOR_MARK;
use ozyd_hpsdr::protocol2::ROWS;
use ozyd_hpsdr::radio::wire;
use ozyd_hpsdr::{Board, Rate};

use crate::Firmware;
use crate::ports::{Arrival, Ports};
use crate::radio::SimulatedRadio;

const DDCS: usize = 10;
const FIRST_DDC_PORT: usize = 11;
pub const PORTS: usize = FIRST_DDC_PORT + DDCS;
const WATCHDOG: Duration = Duration::from_secs(2);
const STATUS_PERIOD: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Protocol2 {
    has_watchdog: bool,
    heard: Option<Instant>,
    /// The DDCs that are on, each with its ADC.
    enabled: Vec<(usize, u8)>,
    phase_words: [u32; DDCS],
    /// Whether the second ADC's filter board is enabled, and whether a path through it is chosen.
    second_filters: (bool, bool),
    sequence: u32,
    statuses: u32,
}

impl Firmware for Protocol2 {
    fn hear(
        &mut self,
        radio: &mut SimulatedRadio,
        ports: &mut Ports,
        Arrival { port, sender, .. }: Arrival,
        packet: &[u8],
    ) {
        let word = |at: usize| u32::from_be_bytes(std::array::from_fn(|n| packet[at + n]));
        // Any packet from anyone feeds the watchdog.
        self.heard = Some(Instant::now());
        match (port, packet.len()) {
            (0, 5..) => {
                if packet[4] == 2 {
                    ports.send(0, &reply(radio), radio.host.unwrap_or(sender));
                }
                self.hear_general(radio, sender, packet);
            }
            (1, 60..) => {
                radio.check_sender(sender);
                let enabled = (0..ddcs(radio)).filter(|ddc| packet[7 + ddc / 8] >> (ddc % 8) & 1 != 0);
                let settings = enabled.filter_map(|ddc| Some((ddc, *packet.get(17 + 6 * ddc..)?.first_chunk::<3>()?)));
                self.enabled = settings.clone().map(|(ddc, [adc, ..])| (ddc, adc)).collect();
                let kilohertz = settings.map(|(_, [_, high, low])| u16::from_be_bytes([high, low])).next();
                let rate = kilohertz.and_then(|kilohertz| Rate::from_hz(Hz::new(kilohertz.into()) * 1000));
                radio.asked.rate = rate.map_or(radio.asked.rate, Rate::hz);
            }
            (2, 60) => {
                radio.check_sender(sender);
                radio.check_transmitter(packet[5] != 0);
            }
            (3, 1444) => {
                let alex = word(1432);
                radio.check_transmitter(packet[4] > 1 || packet[5] != 0 || packet[345] != 0 || alex >> 27 & 1 != 0);
                self.phase_words = std::array::from_fn(|ddc| word(9 + 4 * ddc));
                self.second_filters.1 = word(1428) & 0x107e != 0;
                let steps = [(packet[1403] & 1 != 0, 20), (alex >> 13 & 1 != 0, 20), (alex >> 14 & 1 != 0, 10)];
                let fixed: i32 = steps.iter().map(|&(is_in, db)| i32::from(is_in) * db).sum();
                (radio.asked.gain_db, radio.asked.filters) = ((-fixed - i32::from(packet[1443] & 31)).into(), alex);
                if packet[4] & 1 == 0 {
                    radio.stop();
                } else if radio.host.is_none() {
                    (self.sequence, self.statuses) = (0, 0);
                    ports.forget();
                    radio.start(sender);
                }
                radio.check_sender(sender);
            }
            (4, 260) => return radio.play(packet[4..].chunks(4)),
            _ => return radio.check_transmitter(port == 5),
        }
        let center =
            |&(ddc, _): &(usize, u8)| Hz::from_f64(f64::from(self.phase_words[ddc]) * 122.88e6 / 2f64.powi(32));
        radio.asked.centers = self.enabled.iter().map(center).collect();
        let response =
            |&(_, adc): &_| Complex32::from(f32::from(radio.hears(adc, self.second_filters == (true, true))));
        radio.asked.responses = self.enabled.iter().map(response).collect();
    }

    fn stream(&mut self, radio: &mut SimulatedRadio, ports: &mut Ports) -> bool {
        if self.has_watchdog && self.heard.is_some_and(|heard| heard.elapsed() > WATCHDOG) {
            radio.stop();
        }
        let Some((host, time)) = radio.take_due(ROWS) else { return false };
        let mut packet = [0; 1444];
        packet[..4].copy_from_slice(&self.sequence.to_be_bytes());
        packet[12..16].copy_from_slice(&[0, 24, 0, ROWS as u8]);
        for (receiver, (ddc, _)) in self.enabled.iter().enumerate() {
            packet[16..].as_chunks_mut().0.iter_mut().for_each(|sample| *sample = wire(radio.sample(receiver)));
            ports.send_samples(FIRST_DDC_PORT + ddc, &packet, host, time);
        }
        self.sequence = self.sequence.wrapping_add(1);

        if time >= STATUS_PERIOD * self.statuses {
            let mut status = [0; 60];
            status[..4].copy_from_slice(&self.statuses.to_be_bytes());
            status[5] = radio.take_overload().into();
            ports.send(1, &status, host);
            self.statuses += 1;
        }
        let capture = if radio.settings.board == Board::Anan10e { 2048 } else { 16_384 };
        for (sequence, samples) in (0u32..).zip(radio.capture(capture).chunks(512)) {
            let words = samples.iter().flat_map(|sample| sample.to_be_bytes());
            ports.send(3, &sequence.to_be_bytes().into_iter().chain(words).collect::<Vec<_>>(), host);
        }
        true
    }
}

impl Protocol2 {
    /// The FPGA checks no length and no sender. Where byte 4 is not 0, it starts afresh six bytes on, so the zeros
    /// that pad another kind of packet are taken for settings too.
    fn hear_general(&mut self, radio: &mut SimulatedRadio, sender: SocketAddrV4, packet: &[u8]) {
        let Some(start) = (0..packet.len() - 4).step_by(6).find(|start| packet[start + 4] == 0) else { return };
        let bit = |at: usize, mask: u8| packet.get(start + at).map(|byte| byte & mask != 0);
        radio.check_sender(sender);
        radio.check_transmitter([bit(37, 5), bit(58, 3)].contains(&Some(true)));
        radio.bandscope = bit(23, 1).unwrap_or(radio.bandscope);
        self.has_watchdog = bit(38, 1).unwrap_or(self.has_watchdog);
        self.second_filters.0 = bit(59, 2).unwrap_or(self.second_filters.0);
    }
}

fn ddcs(radio: &SimulatedRadio) -> usize {
    if radio.settings.board == Board::Anan10e { 2 } else { DDCS }
}

fn reply(radio: &SimulatedRadio) -> [u8; 60] {
    let mut reply = [0; 60];
    reply[4] = 2 + u8::from(radio.host.is_some());
    reply[52..].copy_from_slice(SIMULATOR_MARK);
    reply[5..11].copy_from_slice(&radio.settings.mac.0);
    reply[11] = match radio.settings.board {
        Board::Atlas => 0,
        Board::Hermes | Board::RedPitaya => 1,
        Board::Anan10e => 2,
        Board::Angelia => 3,
        Board::Orion => 4,
        Board::Orion2 => 5,
        Board::HermesLite2 | Board::HermesLite2Rx10 => 6,
        Board::Saturn => 10,
        Board::G2e => 20,
    };
    (reply[12], reply[13], reply[20], reply[21]) = (43, 21, ddcs(radio) as u8, 1);
    reply
}
