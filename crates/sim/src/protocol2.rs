//! Protocol 2, from the radio's side. Its receivers share the rate of the first.

use std::net::SocketAddrV4;
use std::time::{Duration, Instant};

use ozyd_dsp::Hz;
use ozyd_hpsdr::protocol2::ROWS;
use ozyd_hpsdr::{Board, Rate};

use crate::Firmware;
use crate::ports::Ports;
use crate::radio::Radio;

const DDCS: usize = 10;
const FIRST_DDC_PORT: usize = 11;
pub const PORTS: usize = FIRST_DDC_PORT + DDCS;
const WATCHDOG: Duration = Duration::from_secs(2);
const STATUS_PERIOD: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Protocol2 {
    /// Where the general packet came from, and whether it asked for the watchdog.
    host: Option<(SocketAddrV4, bool)>,
    heard: Option<Instant>,
    enabled: Vec<usize>,
    phase_words: [u32; DDCS],
    sequence: u32,
    statuses: u32,
}

impl Firmware for Protocol2 {
    fn hear(&mut self, radio: &mut Radio, ports: &mut Ports, port: usize, sender: SocketAddrV4, packet: &[u8]) {
        let word = |at: usize| u32::from_be_bytes(std::array::from_fn(|n| packet[at + n]));
        match (port, packet.len()) {
            (0, 60) if packet[4] == 2 => return ports.send(0, &reply(radio), sender),
            (0, 60) if packet[4] == 0 => {
                radio.check_transmitter(packet[37] & 5 != 0 || packet[58] & 3 != 0);
                (self.host, radio.bandscope) = (Some((sender, packet[38] == 1)), packet[23] & 1 != 0);
            }
            (1, 1444) => {
                self.enabled = (0..DDCS).filter(|ddc| packet[7 + ddc / 8] >> (ddc % 8) & 1 != 0).collect();
                let kilohertz = self.enabled.first().map_or(0, |ddc| word(18 + 6 * ddc) >> 16);
                radio.asked.rate = Rate::from_hz(Hz::new(kilohertz.into()) * 1000).map_or(radio.asked.rate, Rate::hz);
            }
            (2, 60) => radio.check_transmitter(packet[5] != 0),
            (3, 1444) => {
                let alex = word(1432);
                radio.check_transmitter(packet[4] > 1 || packet[5] != 0 || packet[345] != 0 || alex >> 27 & 1 != 0);
                self.phase_words = std::array::from_fn(|ddc| word(9 + 4 * ddc));
                let steps = [(packet[1403] & 1 != 0, 20), (alex >> 13 & 1 != 0, 20), (alex >> 14 & 1 != 0, 10)];
                let fixed: i32 = steps.iter().map(|&(is_in, db)| i32::from(is_in) * db).sum();
                (radio.asked.gain_db, radio.asked.filters) = ((-fixed - i32::from(packet[1443] & 31)).into(), alex);
                match self.host {
                    _ if packet[4] & 1 == 0 => radio.stop(),
                    Some((host, _)) if radio.host.is_none() => {
                        (self.sequence, self.statuses) = (0, 0);
                        ports.forget();
                        radio.start(host);
                    }
                    _ => {}
                }
            }
            (4, 260) => return radio.play(packet[4..].chunks(4)),
            _ => return radio.check_transmitter(port == 5),
        }
        self.heard = Some(Instant::now());
        let center = |&ddc: &usize| Hz::from_f64(f64::from(self.phase_words[ddc]) * 122.88e6 / 2f64.powi(32));
        radio.asked.centers = self.enabled.iter().map(center).collect();
    }

    fn stream(&mut self, radio: &mut Radio, ports: &mut Ports) -> bool {
        if matches!(self.host, Some((_, true))) && self.heard.is_some_and(|heard| heard.elapsed() > WATCHDOG) {
            radio.stop();
        }
        let Some((host, time)) = radio.take_due(ROWS) else { return false };
        let mut packet = [0; 1444];
        packet[..4].copy_from_slice(&self.sequence.to_be_bytes());
        packet[12..16].copy_from_slice(&[0, 24, 0, ROWS as u8]);
        for (receiver, ddc) in self.enabled.iter().enumerate() {
            packet[16..].as_chunks_mut().0.iter_mut().for_each(|sample| *sample = radio.sample(receiver));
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
        for (sequence, samples) in (0u32..).zip(radio.capture(16_384).chunks(512)) {
            let words = samples.iter().flat_map(|sample| sample.to_be_bytes());
            ports.send(3, &sequence.to_be_bytes().into_iter().chain(words).collect::<Vec<_>>(), host);
        }
        true
    }
}

fn reply(radio: &Radio) -> [u8; 60] {
    let mut reply = [0; 60];
    reply[4] = 2 + u8::from(radio.host.is_some());
    reply[5..11].copy_from_slice(&radio.settings.mac.0);
    reply[11] = match radio.settings.board {
        Board::Atlas => 0,
        Board::Hermes | Board::RedPitaya => 1,
        Board::Angelia => 3,
        Board::Orion => 4,
        Board::Orion2 => 5,
        Board::HermesLite2 => 6,
        Board::Saturn => 10,
    };
    (reply[12], reply[13], reply[20], reply[21]) = (43, 21, DDCS as u8, 1);
    reply
}
