//! Protocol 1, from the radio's side.

use ozyd_dsp::{Complex32, Hz};
use ozyd_hpsdr::discovery::SIMULATOR_MARK;
use ozyd_hpsdr::radio::{HostPacket, HostRegisters, RED_PITAYA, blank_packet, packet_rows, samples_packet};
use ozyd_hpsdr::{Board, Protocol};
use tracing::warn;

use crate::Firmware;
use crate::ports::{Arrival, Ports};
use crate::radio::SimulatedRadio;

#[derive(Default)]
pub struct Protocol1 {
    registers: HostRegisters,
    sequence: u32,
    bandscope_sequence: u32,
}

impl Firmware for Protocol1 {
    fn hear(&mut self, radio: &mut SimulatedRadio, ports: &mut Ports, origin: Arrival, packet: &[u8]) {
        let (Arrival { port, sender, is_unicast }, board) = (origin, radio.settings.board);
        // While it runs, a Hermes-Lite 2 sends everything from its first port to the host that started it.
        let peer = radio.host.filter(|_| board.is_hermes_lite() && port == 0).unwrap_or(sender);
        let answers_unicast = board.is_hermes_lite() || board == Board::RedPitaya;
        match HostPacket::parse(packet) {
            _ if port > usize::from(board.is_hermes_lite()) => {}
            Some(HostPacket::Discover) if is_unicast && !answers_unicast => {}
            Some(HostPacket::Discover) => ports.send(port, &reply(radio), peer),
            Some(HostPacket::Stop) => radio.stop(),
            Some(HostPacket::Start { bandscope }) if radio.host == Some(peer) => radio.bandscope = bandscope,
            Some(HostPacket::Start { bandscope }) => {
                if !self.registers.is_written(0x0e) {
                    warn!("address 0E was not written, so a real radio would keep another program's choice of ADCs");
                }
                (self.sequence, self.bandscope_sequence, radio.bandscope) = (0, 0, bandscope);
                ports.forget();
                radio.start(sender);
            }
            Some(HostPacket::Control(frames)) => {
                radio.check_sender(sender);
                for (is_keyed, payload) in frames.iter().filter_map(|frame| self.registers.write(frame)) {
                    radio.check_transmitter(is_keyed || payload.chunks(8).any(|row| row[4..] != [0; 4]));
                    radio.play(payload.chunks(8));
                }
            }
            None => {}
        }
        self.obey(radio);
    }

    fn stream(&mut self, radio: &mut SimulatedRadio, ports: &mut Ports) -> bool {
        let (receivers, is_lite) = (radio.asked.centers.len(), radio.settings.board.is_hermes_lite());
        let Some((host, time)) = radio.take_due(packet_rows(receivers)) else { return false };
        let status = [[0, radio.take_overload().into(), 0, 0, 0], [(1 + self.sequence as u8 % 3) << 3, 0, 0, 0, 0]];
        let packet = samples_packet(self.sequence, receivers, status, |receiver| radio.sample(receiver));
        ports.send_samples(0, &packet, host, time);
        self.sequence = self.sequence.wrapping_add(1) & if is_lite { 0xf_ffff } else { u32::MAX };

        let capture = match radio.settings.board {
            _ if is_lite => 2048,
            Board::Anan10e => 8192,
            _ => 16_384,
        };
        for samples in radio.capture(capture).chunks(512) {
            let mut packet = blank_packet(4, self.bandscope_sequence);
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
        let (registers, board) = (&self.registers, radio.settings.board);
        let ([_, c2, c3, _], [low, high, ..]) = (registers.read(0), registers.read(0x0e));
        let (adcs, has_second_path) = (u32::from_le_bytes([low, high, 0, 0]), registers.read(0x12)[0] & 0x3f != 0);
        let hears = |receiver: usize| radio.hears((adcs >> (2 * receiver) & 3) as u8, has_second_path);
        // Each oscillator has a phase of its own.
        let phase = |receiver: usize| if registers.is_locked(receiver) { 0.0 } else { receiver as f32 };
        let responses = (0..12).map(|receiver| Complex32::cis(phase(receiver)) * f32::from(hears(receiver))).collect();
        let asked = &mut radio.asked;
        asked.responses = responses;
        asked.rate = match board {
            Board::HermesLite2Rx10 => Hz::new(192_000),
            // Its usual build ignores the highest rate.
            Board::RedPitaya if registers.rate() == 384_000 => asked.rate,
            _ => Hz::new(registers.rate().into()),
        };
        let count = registers.receivers(board.is_hermes_lite()).min(board.receivers(Protocol::One));
        asked.centers = (0..count).map(|receiver| board.tuned(registers.frequency(receiver))).collect();
        let (gain, pad) = (registers.read(0x0a)[3], if c3 & 4 == 0 { 20 } else { 0 });
        asked.gain_db = f64::from(match board.family() {
            Board::HermesLite2 if gain & 0x40 != 0 => (gain & 0x3f) as i8 - 12,
            Board::HermesLite2 => board.gains().default,
            _ if board != Board::Atlas && gain & 0x20 != 0 => -((gain & 0x1f) as i8),
            _ => -10 * (c3 & 3) as i8 - pad,
        });
        let [drive, switches, high_pass, low_pass] = registers.read(0x09);
        asked.filters = u32::from_be_bytes([0, c2, high_pass, low_pass]);
        radio.check_transmitter(drive != 0 || switches & 0x98 != 0 || registers.read(0x0f)[0] & 1 != 0);
    }
}

fn reply(radio: &SimulatedRadio) -> [u8; 60] {
    let board = radio.settings.board;
    let (firmware, number) = match board {
        Board::Atlas => (30, 0),
        Board::Hermes | Board::RedPitaya => (33, 1),
        Board::Anan10e => (15, 2),
        Board::Angelia => (60, 4),
        Board::Orion => (50, 5),
        Board::HermesLite2 | Board::HermesLite2Rx10 => (74, 6),
        Board::Orion2 | Board::Saturn => (25, 10),
        Board::G2e => (10, 20),
    };
    let details: &[u8] = match board {
        Board::RedPitaya => RED_PITAYA,
        Board::HermesLite2 => &[0, 0, 0, 0, 0, 0, 0, 0, 12, 0x45, 2],
        Board::HermesLite2Rx10 => &[0, 0, 0, 0, 0, 0, 0, 0, 10, 0x45, 2],
        _ => &[],
    };
    ozyd_hpsdr::radio::reply(radio.host.is_some(), radio.settings.mac, [firmware, number], details, SIMULATOR_MARK)
}
