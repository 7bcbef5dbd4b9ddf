//! Protocol 2: a UDP port for each stream. As in Protocol 1, nothing here can express a transmission.

use ozyd_dsp::{Encoding, Layout};

use crate::{Board, Filters, Protocol, Registers};

/// Samples in a receiver's packet, and in one for the headphones.
pub const ROWS: usize = 238;
pub const AUDIO_ROWS: usize = 64;
const BANDSCOPE_PERIOD_MS: u8 = 25;

/// One packet from each receiver, without their headers.
pub const fn layout(receivers: usize) -> Layout {
    Layout {
        encoding: Encoding::Hpsdr24,
        receivers,
        frame_bytes: receivers * ROWS * 6,
        rows: ROWS,
        header_bytes: 0,
        row_stride: 6,
        receiver_stride: ROWS * 6,
    }
}

/// A packet for the radio.
pub struct Command {
    /// Counted from the discovery port.
    pub port: u16,
    pub bytes: Vec<u8>,
}

impl Command {
    /// Stops a radio of which nothing is known.
    pub fn stop() -> Self {
        Self { port: 3, bytes: vec![0; 1444] }
    }
}

/// Makes the packets for one radio, and numbers them.
pub struct Commands {
    first_ddc: usize,
    sequences: [u32; 5],
}

impl Commands {
    /// Boards with two ADCs keep their first two DDCs for other uses, so those are taken last.
    pub fn new(registers: &Registers, ddcs: Option<usize>) -> Self {
        let has_room = registers.frequencies.len() + 2 <= ddcs.unwrap_or(4);
        Self { first_ddc: if registers.board.adcs() > 1 && has_room { 2 } else { 0 }, sequences: [0; 5] }
    }

    pub fn general(&mut self, registers: &Registers, bandscope: bool) -> Command {
        const PHASE_WORDS: u8 = 8;
        // The discovery port's packets all bear number 0.
        let mut bytes = vec![0; 60];
        let capture = registers.board.capture_packets(Protocol::Two);
        bytes[23..29].copy_from_slice(&[bandscope.into(), 2, 0, 16, BANDSCOPE_PERIOD_MS, capture]);
        let filter_boards = if registers.has_second_filters() { 0b11 } else { 0b01 };
        (bytes[37], bytes[38], bytes[59]) = (PHASE_WORDS, 1, filter_boards);
        if registers.board == Board::Atlas {
            bytes[56..59].copy_from_slice(&[registers.frequencies.len() as u8 - 1, registers.reference as u8, 0x08]);
        }
        Command { port: 0, bytes }
    }

    pub fn receivers(&mut self, registers: &Registers) -> Command {
        let (mut command, adcs) = (self.blank(1, 1444), registers.board.adcs());
        let each_adc = |on: bool| u8::from(on) * ((1 << adcs) - 1);
        command.bytes[4..7].copy_from_slice(&[adcs, each_adc(registers.dither), each_adc(registers.random)]);
        let [high, low] = (48u16 << registers.rate as u8).to_be_bytes();
        for (ddc, &adc) in (self.first_ddc..).zip(&registers.adcs) {
            command.bytes[7 + ddc / 8] |= 1 << (ddc % 8);
            command.bytes[17 + 6 * ddc..][..6].copy_from_slice(&[adc, high, low, 0, 0, 24]);
        }
        command
    }

    /// Turns off the keyer and the microphone's PTT, which another program may have left on.
    pub fn transmitter(&mut self) -> Command {
        const NO_MICROPHONE_PTT: u8 = 0x04;
        let mut command = self.blank(2, 60);
        (command.bytes[4], command.bytes[50]) = (1, NO_MICROPHONE_PTT);
        command
    }

    /// Also feeds the watchdog.
    pub fn high_priority(&mut self, registers: &Registers, run: bool) -> Command {
        let mut command = self.blank(3, 1444);
        let (bytes, word) = (&mut command.bytes, |hertz| registers.board.phase_word(hertz).to_be_bytes());
        bytes[4] = run.into();
        // Some radios choose their filters by the first two DDCs, even when those are off.
        let skipped = std::iter::repeat_n(&registers.frequencies[0], self.first_ddc);
        for (ddc, &hertz) in skipped.chain(&registers.frequencies).enumerate() {
            bytes[9 + 4 * ddc..][..4].copy_from_slice(&word(hertz));
        }
        bytes[329..333].copy_from_slice(&word(registers.frequencies[0]));
        let mut alex = registers.filters.word() | 1 << (24 + registers.antenna.socket());
        let attenuation = registers.gain_db.unsigned_abs();
        if registers.board == Board::Atlas {
            alex |= u32::from(attenuation / 20) << 13 | u32::from(attenuation / 10 % 2) << 14;
            bytes[1403] = if registers.preamp { 0 } else { 0x0f };
        } else {
            bytes[1442..].fill(attenuation);
        }
        if registers.has_second_filters() {
            bytes[1430..1432].copy_from_slice(&(Filters::WIDEST.word() as u16).to_be_bytes());
        }
        bytes[1432..1436].copy_from_slice(&alex.to_be_bytes());
        command
    }

    /// Left and right, big-endian.
    pub fn audio(&mut self, rows: &[[u8; 4]; AUDIO_ROWS]) -> Command {
        let mut command = self.blank(4, 4);
        command.bytes.extend(rows.as_flattened());
        command
    }

    /// What came from the radio's `port`, counted from its discovery port.
    pub fn parse<'a>(&self, port: u16, packet: &'a [u8]) -> Option<Packet<'a>> {
        let (sequence, rest) = packet.split_first_chunk()?;
        let sequence = u32::from_be_bytes(*sequence);
        match (port, packet.len()) {
            (1, 60) => Some(Packet::Status { keyed: packet[4] & 7 != 0, overloaded_adcs: packet[5] }),
            (3, 1028) => Some(Packet::Bandscope { sequence, samples: rest }),
            (11.., 1444) if packet[12..16] == [0, 24, 0, ROWS as u8] => {
                let receiver = usize::from(port - 11).checked_sub(self.first_ddc)?;
                Some(Packet::Samples { receiver, sequence, samples: &packet[16..] })
            }
            _ => None,
        }
    }

    fn blank(&mut self, port: u16, length: usize) -> Command {
        let (mut bytes, sequence) = (vec![0; length], &mut self.sequences[usize::from(port)]);
        bytes[..4].copy_from_slice(&sequence.to_be_bytes());
        *sequence = sequence.wrapping_add(1);
        Command { port, bytes }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Packet<'a> {
    Samples {
        receiver: usize,
        sequence: u32,
        samples: &'a [u8],
    },
    Status {
        keyed: bool,
        overloaded_adcs: u8,
    },
    /// 512 big-endian samples of the first ADC.
    Bandscope {
        sequence: u32,
        samples: &'a [u8],
    },
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::SmallRng;

    use super::*;
    use crate::{Antenna, Rate};

    #[test]
    fn no_packet_could_key_a_transmitter() {
        let mut rng = SmallRng::seed_from_u64(5);
        for _ in 0..2000 {
            let registers = Registers::any(&mut rng, Protocol::Two);
            let mut commands = Commands::new(&registers, Some(10));
            let general = commands.general(&registers, true).bytes;
            assert_eq!((general[4], general[37], general[58] & 3), (0, 8, 0), "command, VNA, PA");
            let urgent = commands.high_priority(&registers, true).bytes;
            assert_eq!([urgent[4], urgent[5], urgent[345], urgent[1401], urgent[1432] & 8], [1, 0, 0, 0, 0]);
            let mut transmitter = commands.transmitter().bytes;
            assert_eq!(std::mem::take(&mut transmitter[50]), 4, "microphone PTT");
            assert_eq!((&transmitter[5..], &urgent[1428..1430]), (&[0; 55][..], &[0; 2][..]), "keyer, second relay");
        }
    }

    #[test]
    fn settings_land_on_their_documented_bytes() {
        let registers = Registers {
            board: Board::Angelia,
            rate: Rate::K1536,
            frequencies: vec![10_000_000, 30_720_000],
            adcs: vec![0, 1],
            gain_db: -12,
            antenna: Antenna::Ant2,
            filters: Filters::WIDEST,
            ..Registers::any(&mut SmallRng::seed_from_u64(0), Protocol::Two)
        };
        let mut commands = Commands::new(&registers, Some(7));
        let (ddc, urgent) = (commands.receivers(&registers).bytes, commands.high_priority(&registers, true).bytes);
        assert_eq!((ddc[4], ddc[7], &ddc[29..41]), (2, 0x0c, &[0, 6, 0, 0, 0, 24, 1, 6, 0, 0, 0, 24][..]));
        assert_eq!(urgent[17..25], [0x14, 0xd5, 0x55, 0x55, 0x40, 0, 0, 0]);
        assert_eq!(urgent[1432..], [0x22, 0, 0x10, 0, 0, 0, 0, 0, 0, 0, 12, 12]);

        let saturn = Registers { board: Board::Saturn, ..registers };
        let (general, urgent) = (commands.general(&saturn, false).bytes, commands.high_priority(&saturn, true).bytes);
        assert_eq!((general[59], &urgent[1430..1432]), (3, &[0x10, 0][..]));
    }
}
