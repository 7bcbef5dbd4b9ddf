//! Protocol 1, from the radio's side.

use ozyd_dsp::{Complex32, Hz};
use ozyd_hpsdr::discovery::SIMULATOR_MARK;
use ozyd_hpsdr::{Board, Protocol};
use tracing::warn;

use crate::Firmware;
use crate::ports::{Arrival, Ports};
use crate::radio::SimulatedRadio;

pub struct Protocol1 {
    registers: [[u8; 4]; 128],
    has_chosen_adcs: bool,
    sequence: u32,
    bandscope_sequence: u32,
}

impl Default for Protocol1 {
    fn default() -> Self {
        Self { registers: [[0; 4]; 128], has_chosen_adcs: false, sequence: 0, bandscope_sequence: 0 }
    }
}

impl Firmware for Protocol1 {
    fn hear(&mut self, radio: &mut SimulatedRadio, ports: &mut Ports, origin: Arrival, packet: &[u8]) {
        let (Arrival { port, sender, is_unicast }, board) = (origin, radio.settings.board);
        // While it runs, a Hermes-Lite 2 sends everything from its first port to the host that started it.
        let peer = radio.host.filter(|_| board.is_hermes_lite() && port == 0).unwrap_or(sender);
        let answers_unicast = board.is_hermes_lite() || board == Board::RedPitaya;
        match *packet {
            _ if port > usize::from(board.is_hermes_lite()) => {}
            [0xef, 0xfe, 2, ..] if is_unicast && !answers_unicast => {}
            [0xef, 0xfe, 2, ..] => ports.send(port, &reply(radio), peer),
            [0xef, 0xfe, 4, flags, ..] if flags & 1 == 0 => radio.stop(),
            [0xef, 0xfe, 4, flags, ..] if radio.host == Some(peer) => radio.bandscope = flags & 2 != 0,
            [0xef, 0xfe, 4, flags, ..] => {
                if !self.has_chosen_adcs {
                    warn!("address 0E was not written, so a real radio would keep another program's choice of ADCs");
                }
                (self.sequence, self.bandscope_sequence, radio.bandscope) = (0, 0, flags & 2 != 0);
                ports.forget();
                radio.start(sender);
            }
            [0xef, 0xfe, 1, 2, _, _, _, _, ref frames @ ..] => {
                radio.check_sender(sender);
                for frame in frames.as_chunks::<512>().0 {
                    let [0x7f, 0x7f, 0x7f, c0, c1, c2, c3, c4, ref payload @ ..] = *frame else { continue };
                    self.registers[usize::from(c0 >> 1)] = [c1, c2, c3, c4];
                    self.has_chosen_adcs |= c0 >> 1 == 0x0e;
                    radio.check_transmitter(c0 & 1 != 0 || payload.chunks(8).any(|row| row[4..] != [0; 4]));
                    radio.play(payload.chunks(8));
                }
            }
            _ => {}
        }
        self.obey(radio);
    }

    fn stream(&mut self, radio: &mut SimulatedRadio, ports: &mut Ports) -> bool {
        let (receivers, is_lite) = (radio.asked.centers.len(), radio.settings.board.is_hermes_lite());
        let row_bytes = 6 * receivers + 2;
        let Some((host, time)) = radio.take_due(504 / row_bytes * 2) else { return false };
        let mut packet = blank(6, self.sequence);
        for (frame, address) in packet[8..].chunks_mut(512).zip([0, 1 + self.sequence as u8 % 3]) {
            for row in frame[8..].chunks_exact_mut(row_bytes) {
                (0..receivers).for_each(|receiver| row[6 * receiver..][..6].copy_from_slice(&radio.sample(receiver)));
            }
            frame[..5].copy_from_slice(&[
                0x7f,
                0x7f,
                0x7f,
                address << 3,
                (address == 0 && radio.take_overload()).into(),
            ]);
        }
        ports.send_samples(0, &packet, host, time);
        self.sequence = self.sequence.wrapping_add(1) & if is_lite { 0xf_ffff } else { u32::MAX };

        let capture = match radio.settings.board {
            _ if is_lite => 2048,
            Board::Anan10e => 8192,
            _ => 16_384,
        };
        for samples in radio.capture(capture).chunks(512) {
            let mut packet = blank(4, self.bandscope_sequence);
            packet[8..]
                .chunks_mut(2)
                .zip(samples)
                .for_each(|(word, sample)| word.copy_from_slice(&sample.to_le_bytes()));
            ports.send(0, &packet, host);
            self.bandscope_sequence = self.bandscope_sequence.wrapping_add(1);
        }
        true
    }
}

impl Protocol1 {
    fn obey(&self, radio: &mut SimulatedRadio) {
        let ([c1, c2, c3, c4], board) = (self.registers[0], radio.settings.board);
        let [low, high, ..] = self.registers[0x0e];
        let (adcs, has_second_path) = (u32::from_le_bytes([low, high, 0, 0]), self.registers[0x12][0] & 0x3f != 0);
        let hears = |receiver: usize| radio.hears((adcs >> (2 * receiver) & 3) as u8, has_second_path);
        // Each oscillator has a phase of its own. Only the second can be made to share the first's.
        let is_locked = |receiver: usize| receiver == 1 && c4 & 0x80 != 0;
        let phase = |receiver: usize| if is_locked(receiver) { 0.0 } else { receiver as f32 };
        let responses = (0..12).map(|receiver| Complex32::cis(phase(receiver)) * f32::from(hears(receiver))).collect();
        let asked = &mut radio.asked;
        asked.responses = responses;
        asked.rate = match board {
            Board::HermesLite2Rx10 => Hz::new(192_000),
            // Its usual build ignores the highest rate.
            Board::RedPitaya if c1 & 3 == 3 => asked.rate,
            _ => Hz::new(48_000 << (c1 & 3)),
        };
        let count = usize::from(c4 >> 3 & if board.is_hermes_lite() { 15 } else { 7 }) + 1;
        let addresses = (0x02..=0x08).chain(0x12..=0x16).take(count.min(board.receivers(Protocol::One)));
        let addresses = addresses.enumerate().map(|(receiver, own)| if is_locked(receiver) { 0x02 } else { own });
        asked.centers = addresses.map(|address| board.tuned(u32::from_be_bytes(self.registers[address]))).collect();
        let (gain, pad) = (self.registers[0x0a][3], if c3 & 4 == 0 { 20 } else { 0 });
        asked.gain_db = f64::from(match board.family() {
            Board::HermesLite2 if gain & 0x40 != 0 => (gain & 0x3f) as i8 - 12,
            Board::HermesLite2 => board.gains().default,
            _ if board != Board::Atlas && gain & 0x20 != 0 => -((gain & 0x1f) as i8),
            _ => -10 * (c3 & 3) as i8 - pad,
        });
        let [drive, switches, high_pass, low_pass] = self.registers[0x09];
        asked.filters = u32::from_be_bytes([0, c2, high_pass, low_pass]);
        radio.check_transmitter(drive != 0 || switches & 0x98 != 0 || self.registers[0x0f][0] & 1 != 0);
    }
}

fn blank(endpoint: u8, sequence: u32) -> [u8; 1032] {
    let mut packet = [0; 1032];
    packet[..4].copy_from_slice(&[0xef, 0xfe, 1, endpoint]);
    packet[4..8].copy_from_slice(&sequence.to_be_bytes());
    packet
}

fn reply(radio: &SimulatedRadio) -> [u8; 60] {
    let (mut reply, board) = ([0; 60], radio.settings.board);
    reply[..3].copy_from_slice(&[0xef, 0xfe, 2 + u8::from(radio.host.is_some())]);
    reply[52..].copy_from_slice(SIMULATOR_MARK);
    reply[3..9].copy_from_slice(&radio.settings.mac.0);
    (reply[9], reply[10]) = match board {
        Board::Atlas => (30, 0),
        Board::Hermes | Board::RedPitaya => (33, 1),
        Board::Anan10e => (15, 2),
        Board::Angelia => (60, 4),
        Board::Orion => (50, 5),
        Board::HermesLite2 | Board::HermesLite2Rx10 => (74, 6),
        Board::Orion2 | Board::Saturn => (25, 10),
        Board::G2e => (10, 20),
    };
    match board {
        Board::RedPitaya => reply[11..20].copy_from_slice(b"R_PITAYA\x08"),
        Board::HermesLite2 => reply[19..22].copy_from_slice(&[12, 0x45, 2]),
        Board::HermesLite2Rx10 => reply[19..22].copy_from_slice(&[10, 0x45, 2]),
        _ => {}
    }
    reply
}
