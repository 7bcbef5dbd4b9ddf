//! Protocol 1, from the radio's side.

use std::net::SocketAddrV4;

use ozyd_dsp::Hz;
use ozyd_hpsdr::{Board, Protocol};

use crate::Firmware;
use crate::ports::Ports;
use crate::radio::Radio;

pub struct Protocol1 {
    registers: [[u8; 4]; 128],
    sequence: u32,
    bandscope_sequence: u32,
}

impl Default for Protocol1 {
    fn default() -> Self {
        Self { registers: [[0; 4]; 128], sequence: 0, bandscope_sequence: 0 }
    }
}

impl Firmware for Protocol1 {
    fn hear(&mut self, radio: &mut Radio, ports: &mut Ports, _: usize, sender: SocketAddrV4, packet: &[u8]) {
        match *packet {
            [0xef, 0xfe, 2, ..] => ports.send(0, &reply(radio), sender),
            [0xef, 0xfe, 4, flags, ..] if flags & 1 == 0 => radio.stop(),
            [0xef, 0xfe, 4, flags, ..] => {
                (self.sequence, self.bandscope_sequence, radio.bandscope) = (0, 0, flags & 2 != 0);
                ports.forget();
                radio.start(sender);
            }
            [0xef, 0xfe, 1, 2, _, _, _, _, ref frames @ ..] => {
                for frame in frames.as_chunks::<512>().0 {
                    let [0x7f, 0x7f, 0x7f, c0, c1, c2, c3, c4, ref payload @ ..] = *frame else { continue };
                    self.registers[usize::from(c0 >> 1)] = [c1, c2, c3, c4];
                    radio.check_transmitter(c0 & 1 != 0 || payload.chunks(8).any(|row| row[4..] != [0; 4]));
                    radio.play(payload.chunks(8));
                }
            }
            _ => {}
        }
        self.obey(radio);
    }

    fn stream(&mut self, radio: &mut Radio, ports: &mut Ports) -> bool {
        let (receivers, is_lite) = (radio.asked.centers.len(), radio.settings.board == Board::HermesLite2);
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

        for samples in radio.capture(if is_lite { 2048 } else { 16_384 }).chunks(512) {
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
    fn obey(&self, radio: &mut Radio) {
        let ([c1, c2, c3, c4], board, asked) = (self.registers[0], radio.settings.board, &mut radio.asked);
        // The Red Pitaya's usual build ignores the highest rate.
        if board != Board::RedPitaya || c1 & 3 != 3 {
            asked.rate = Hz::new(48_000 << (c1 & 3));
        }
        let count = usize::from(c4 >> 3 & if board == Board::HermesLite2 { 15 } else { 7 }) + 1;
        let addresses = (0x02..=0x08).chain(0x12..=0x16).take(count.min(board.receivers(Protocol::One)));
        asked.centers = addresses.map(|address| board.tuned(u32::from_be_bytes(self.registers[address]))).collect();
        let (gain, pad) = (self.registers[0x0a][3], if c3 & 4 == 0 { 20 } else { 0 });
        asked.gain_db = f64::from(match board {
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

fn reply(radio: &Radio) -> [u8; 60] {
    let (mut reply, board) = ([0; 60], radio.settings.board);
    reply[..3].copy_from_slice(&[0xef, 0xfe, 2 + u8::from(radio.host.is_some())]);
    reply[3..9].copy_from_slice(&radio.settings.mac.0);
    (reply[9], reply[10]) = match board {
        Board::Atlas => (30, 0),
        Board::Hermes | Board::RedPitaya => (33, 1),
        Board::Angelia => (60, 4),
        Board::Orion => (50, 5),
        Board::HermesLite2 => (74, 6),
        Board::Orion2 | Board::Saturn => (25, 10),
    };
    match board {
        Board::RedPitaya => reply[11..20].copy_from_slice(b"R_PITAYA\x08"),
        Board::HermesLite2 => reply[19..22].copy_from_slice(&[12, 0x45, 2]),
        _ => {}
    }
    reply
}
