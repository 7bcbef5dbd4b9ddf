//! Frames from host to radio. Nothing here can express a transmission: [`Registers`] has no field for MOX, drive, the
//! keyer, VNA, tune or the PA, its only open collectors are those of a filter board, and transmit I/Q is never copied.

use std::collections::VecDeque;

use crate::{Antenna, Board, FRAME_BYTES, Filters, Frame, N2adr, Protocol, Rate, Reference, SYNC};

/// All that a receiver can be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    pub board: Board,
    pub rate: Rate,
    /// In hertz, one for each receiver: 1 to [`Board::receivers`].
    pub frequencies: Vec<u32>,
    /// In Protocol 1, this locks the second receiver's oscillator to the first's; on the Atlas bus, every Mercury's.
    pub common_frequency: bool,
    /// From 0, one for each receiver.
    pub adcs: Vec<u8>,
    pub preamp: bool,
    pub dither: bool,
    pub random: bool,
    /// One of [`Board::gains`].
    pub gain_db: i8,
    pub antenna: Antenna,
    pub filters: Filters,
    pub n2adr: Option<N2adr>,
    pub reference: Reference,
}

/// An address and its value.
type Register = (u8, [u8; 4]);

impl Registers {
    /// Address 0 comes first: it picks the clocks and enables the receivers.
    fn cycle(&self) -> Vec<Register> {
        assert!((1..=self.board.receivers(Protocol::One)).contains(&self.frequencies.len()));
        const MANUAL_FILTERS: u8 = 0x40;
        const RELAY_STAYS_ON_RECEIVE: u8 = 0x04;
        const NO_TRANSMIT_RELAY: u8 = 0x80;
        const NO_MICROPHONE_PTT: u8 = 0x40;
        let ([high_pass, low_pass], attenuator) = (self.filters.bytes(), 0x20 | self.gain_db.unsigned_abs() & 0x1f);
        let filters = [0, MANUAL_FILTERS, NO_TRANSMIT_RELAY | high_pass, low_pass];
        let (drive, gain) = match self.board.family() {
            Board::Atlas => (filters, [if self.preamp { 0x0f } else { 0 }, 0, 0, 0]),
            Board::HermesLite2 => ([0, RELAY_STAYS_ON_RECEIVE, 0, 0], [0, 0, 0, 0x40 | (self.gain_db + 12) as u8]),
            _ => (filters, [NO_MICROPHONE_PTT, 0, 0, attenuator]),
        };
        // Where Alex follows frequencies by itself, it heeds the transmitter and four receivers, used or not.
        let frequency = |receiver| self.frequencies.get(receiver).unwrap_or(&self.frequencies[0]).to_be_bytes();
        // Registers outlive the program that set them, so the zeros of drive, VNA, tune and keyer must be sent.
        let mut cycle = vec![(0x00, self.general()), (0x09, drive), (0x0f, [0; 4]), (0x0a, gain), (0x01, frequency(0))];
        let addresses = (0x02..=0x08).chain(0x12..=0x16).take(self.frequencies.len().max(4));
        cycle.extend(addresses.zip((0..).map(frequency)));
        let [low, high] = self.adcs.iter().rev().fold(0, |bits, &adc| bits << 2 | u16::from(adc)).to_le_bytes();
        cycle.push((0x0e, [low, high, 0, 0]));
        cycle.extend((self.board.adcs() > 1).then_some((0x0b, [attenuator, 0, 0, 0])));
        cycle.extend(self.has_second_filters().then_some((0x12, [Filters::WIDEST.bytes()[0], 0, 0, 0])));
        cycle
    }

    /// The second ADC has a filter board of its own, which passes nothing until a filter or its bypass is chosen.
    pub(crate) fn has_second_filters(&self) -> bool {
        self.board.has_band_pass_filters() && self.board.adcs() > 1
    }

    fn general(&self) -> [u8; 4] {
        const MERCURY_FITTED_AND_CLOCKING: u8 = 0x50;
        const DUPLEX: u8 = 0x04;
        assert!(self.rate.hz() <= Rate::K384.hz());
        let penelope_fitted = u8::from(self.reference == Reference::Penelope) << 5;
        let clocks = (self.reference as u8) << 2 | penelope_fitted | MERCURY_FITTED_AND_CLOCKING;
        let (clocks, attenuator) =
            if self.board == Board::Atlas { (clocks, self.gain_db.unsigned_abs() / 10) } else { (0, 0) };
        let adc = u8::from(self.preamp) << 2 | u8::from(self.dither) << 3 | u8::from(self.random) << 4;
        [
            self.rate as u8 | clocks,
            self.n2adr.map_or(0, N2adr::byte),
            attenuator | adc | self.antenna.input(self.board),
            self.antenna.socket()
                | DUPLEX
                | (self.frequencies.len() as u8 - 1) << 3
                | u8::from(self.common_frequency) << 7,
        ]
    }

    #[cfg(test)]
    pub(crate) fn any(rng: &mut impl rand::Rng, protocol: Protocol) -> Self {
        use ozyd_dsp::Hz;
        use rand::seq::IndexedRandom;
        use strum::VariantArray;

        let (board, low) = (*Board::VARIANTS.choose(rng).unwrap(), Hz::new(rng.random_range(0..60_000_000)));
        let (gains, receivers) = (board.gains(), 0..rng.random_range(1..=board.receivers(protocol)));
        Self {
            board,
            rate: *Rate::VARIANTS[..4].choose(rng).unwrap(),
            frequencies: receivers.clone().map(|_| rng.random()).collect(),
            common_frequency: rng.random(),
            adcs: receivers.map(|_| rng.random_range(0..board.adcs())).collect(),
            preamp: rng.random(),
            dither: rng.random(),
            random: rng.random(),
            gain_db: rng.random_range(gains.least..=gains.most) / gains.step * gains.step,
            antenna: *Antenna::VARIANTS.choose(rng).unwrap(),
            filters: Filters::passing(low..=low + Hz::new(rng.random_range(0..30_000_000))),
            n2adr: None,
            reference: *Reference::VARIANTS.choose(rng).unwrap(),
        }
    }
}

/// An endless run of frames that goes round the registers.
#[derive(Clone, Debug)]
pub struct ControlFrames {
    cycle: Vec<Register>,
    next: usize,
    /// Changes, which go out of turn.
    urgent: VecDeque<Register>,
    /// A Hermes-Lite 2 may take audio for commands or for a transmitter's envelope.
    has_headphones: bool,
}

impl ControlFrames {
    /// A frame holds this many samples at 48 kHz, and the radio takes them at that pace.
    pub const ROWS: usize = 63;
    pub const PERIOD: std::time::Duration = std::time::Duration::from_nanos(1_312_500);

    pub fn new(registers: &Registers) -> Self {
        let has_headphones = !registers.board.is_hermes_lite();
        Self { cycle: registers.cycle(), next: 0, urgent: VecDeque::new(), has_headphones }
    }

    /// The frames that it takes to send every register.
    pub fn cycle_length(&self) -> usize {
        self.cycle.len()
    }

    /// Goes back to address 0.
    pub fn restart(&mut self) {
        self.next = 0;
        self.urgent = if self.urgent.is_empty() { VecDeque::new() } else { self.cycle.iter().copied().collect() };
    }

    /// What has changed goes out next, often enough to outlast a lost packet.
    pub fn update(&mut self, registers: &Registers) {
        let cycle = registers.cycle();
        self.urgent.retain(|register| cycle.contains(register));
        let changed = cycle.iter().filter(|register| !self.cycle.contains(register));
        self.urgent.extend(std::iter::repeat_n(changed, 3).flatten());
        (self.cycle, self.next) = (cycle, 0);
    }

    pub fn has_sent_changes(&self) -> bool {
        self.urgent.is_empty()
    }

    /// Of `headphones`, only the left and right samples are used.
    pub fn next_frame(&mut self, headphones: Option<&Frame>) -> Frame {
        let (address, value) = self.urgent.pop_front().unwrap_or_else(|| {
            let register = self.cycle[self.next];
            self.next = (self.next + 1) % self.cycle.len();
            register
        });
        let mut frame = [0; FRAME_BYTES];
        frame[..3].copy_from_slice(&SYNC);
        // Bit 0 is MOX.
        frame[3] = address << 1;
        frame[4..8].copy_from_slice(&value);
        let audio = headphones.filter(|_| self.has_headphones).into_iter().flat_map(audio_rows);
        frame[8..].chunks_exact_mut(8).zip(audio).for_each(|(row, audio)| row[..4].copy_from_slice(&audio));
        frame
    }
}

/// The left and right samples of a frame for the radio.
pub fn audio_rows(frame: &Frame) -> impl Iterator<Item = [u8; 4]> {
    frame[8..].as_chunks::<4>().0.iter().step_by(2).copied()
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::Hz;
    use rand::SeedableRng;
    use rand::rngs::SmallRng;

    use super::*;

    fn one_cycle(registers: &Registers) -> Vec<Frame> {
        let mut frames = ControlFrames::new(registers);
        (0..frames.cycle_length()).map(|_| frames.next_frame(Some(&[0xff; 512]))).collect()
    }

    #[test]
    fn no_frame_could_key_a_transmitter() {
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..5000 {
            let registers = Registers::any(&mut rng, Protocol::One);
            let (frames, is_lite) = (one_cycle(&registers), registers.board.is_hermes_lite());
            let audio = if is_lite { 0 } else { 0xff };
            for frame in &frames {
                let [0x7f, 0x7f, 0x7f, c0, c1, c2, c3, c4, ref payload @ ..] = *frame else { panic!("no sync") };
                assert_eq!(c0 & 1, 0, "MOX");
                assert_eq!(payload[..], [audio, audio, audio, audio, 0, 0, 0, 0].repeat(63), "transmit I/Q");
                match c0 >> 1 {
                    0x00 => assert_eq!((c2, c4 & 4), (0, 4), "class E, open collectors, duplex"),
                    0x01..=0x08 | 0x0a => {}
                    0x09 => assert_eq!((c1, c2), (0, if is_lite { 0x04 } else { 0x40 }), "drive, VNA, tune, PA"),
                    0x0b | 0x0e => assert_eq!((c3, c4), (0, 0), "keyer"),
                    0x0f => assert_eq!([c1, c2, c3, c4], [0; 4], "keyer"),
                    0x12 if registers.has_second_filters() => {
                        assert_eq!([c1, c2, c3, c4], [0x20, 0, 0, 0], "PureSignal")
                    }
                    0x12..=0x16 => assert!(is_lite || registers.board == Board::RedPitaya, "a second Alex"),
                    address => panic!("unknown address {address:#04x}"),
                }
            }
            let addresses: Vec<u8> = frames.iter().map(|frame| frame[3] >> 1).collect();
            assert!(addresses.contains(&0x0e), "another program may have chosen other ADCs");
            assert_eq!(addresses[..3], [0x00, 0x09, 0x0f], "clocks first, then what another program may have left on");
        }
    }

    #[test]
    fn settings_land_on_their_documented_bits() {
        let registers = Registers {
            board: Board::Atlas,
            rate: Rate::K192,
            frequencies: vec![7_100_000, 14_100_000],
            common_frequency: false,
            adcs: vec![0, 1],
            preamp: true,
            dither: false,
            random: true,
            gain_db: -20,
            antenna: Antenna::Rx2,
            filters: Filters::WIDEST,
            n2adr: None,
            reference: Reference::Internal,
        };
        let headers = |registers| one_cycle(&registers).iter().map(|frame| frame[3..8].to_vec()).collect::<Vec<_>>();
        let expected = [
            [0x00, 0x5a, 0x00, 0xd6, 0x0c],
            [0x12, 0x00, 0x40, 0xa0, 0x10],
            [0x1e, 0x00, 0x00, 0x00, 0x00],
            [0x14, 0x0f, 0x00, 0x00, 0x00],
            [0x02, 0x00, 0x6c, 0x56, 0x60],
            [0x04, 0x00, 0x6c, 0x56, 0x60],
            [0x06, 0x00, 0xd7, 0x26, 0x20],
            [0x08, 0x00, 0x6c, 0x56, 0x60],
            [0x0a, 0x00, 0x6c, 0x56, 0x60],
            [0x1c, 0x04, 0x00, 0x00, 0x00],
        ];
        assert_eq!(headers(registers.clone()), expected);

        let orion = headers(Registers { board: Board::Orion2, common_frequency: true, ..registers.clone() });
        assert_eq!([&orion[0][..], &orion[3]], [[0x00, 0x02, 0, 0x54, 0x8c], [0x14, 0x40, 0, 0, 0x34]]);
        assert_eq!(orion[9..], [[0x1c, 4, 0, 0, 0], [0x16, 0x34, 0, 0, 0], [0x24, 0x20, 0, 0, 0]]);
        let n2adr = Some(N2adr::passing(Hz::new(7_000_000)..=Hz::new(14_200_000)));
        let lite = headers(Registers { board: Board::HermesLite2, gain_db: 20, n2adr, ..registers });
        assert_eq!((lite[0][2], lite[3][4]), (0x90, 0x60));
    }
}
