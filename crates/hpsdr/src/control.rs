//! Frames from host to radio. Nothing here can express a transmission: [`Registers`] has no field for MOX, drive, the
//! keyer, VNA, tune, the PA or the open collectors, and this file alone turns it into bytes.

use crate::{Antenna, Attenuation, FRAME_BYTES, Filters, Frame, Rate, Reference, SYNC};

/// All that a receiver on the Atlas bus can be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    pub rate: Rate,
    /// In hertz, one for each receiver: 1 to [`Registers::MAX_RECEIVERS`].
    pub frequencies: Vec<u32>,
    pub preamp: bool,
    pub dither: bool,
    pub random: bool,
    pub attenuation: Attenuation,
    pub antenna: Antenna,
    pub filters: Filters,
    pub reference: Reference,
}

impl Registers {
    /// Registers 02 to 08. The next address is the drive level.
    pub const MAX_RECEIVERS: usize = 7;

    /// Every register as address and value, address 0 first: it picks the clocks and enables the receivers.
    fn cycle(&self) -> Vec<(u8, [u8; 4])> {
        assert!((1..=Self::MAX_RECEIVERS).contains(&self.frequencies.len()));
        // Where Alex follows frequencies by itself, it heeds the transmitter and four receivers, used or not.
        let frequency = |receiver| self.frequencies.get(receiver).unwrap_or(&self.frequencies[0]).to_be_bytes();
        let receivers = (0..self.frequencies.len().max(4)).map(|receiver| (0x02 + receiver as u8, frequency(receiver)));
        let [high_pass, low_pass] = self.filters.bytes();
        const MANUAL_FILTERS: u8 = 0x40;
        // Registers outlive the program that set them, so the zeros of drive, VNA, tune and keyer must be sent.
        let safety = [(0x09, [0, MANUAL_FILTERS, high_pass, low_pass]), (0x0f, [0; 4])];
        let preamps = (0x0a, [if self.preamp { 0x0f } else { 0 }, 0, 0, 0]);
        [(0x00, self.general())]
            .into_iter()
            .chain(safety)
            .chain([preamps, (0x01, frequency(0))])
            .chain(receivers)
            .collect()
    }

    fn general(&self) -> [u8; 4] {
        const MERCURY_FITTED_AND_CLOCKING: u8 = 0x50;
        const RX_OUT: u8 = 0x80;
        const DUPLEX: u8 = 0x04;
        let (socket, input) = match self.antenna {
            Antenna::Ant1 => (0, 0),
            Antenna::Ant2 => (1, 0),
            Antenna::Ant3 => (2, 0),
            Antenna::Rx1 => (0, RX_OUT | 1 << 5),
            Antenna::Rx2 => (0, RX_OUT | 2 << 5),
            Antenna::Xvtr => (0, RX_OUT | 3 << 5),
        };
        let penelope_fitted = u8::from(self.reference == Reference::Penelope) << 5;
        let adc = u8::from(self.preamp) << 2 | u8::from(self.dither) << 3 | u8::from(self.random) << 4;
        [
            self.rate as u8 | (self.reference as u8) << 2 | penelope_fitted | MERCURY_FITTED_AND_CLOCKING,
            0,
            self.attenuation as u8 | adc | input,
            socket | DUPLEX | (self.frequencies.len() as u8 - 1) << 3,
        ]
    }
}

/// An endless run of frames that goes round the registers. Their payload, which holds transmit I/Q, is zero.
#[derive(Clone, Debug)]
pub struct ControlFrames {
    cycle: Vec<(u8, [u8; 4])>,
    next: usize,
}

impl ControlFrames {
    /// A frame holds 63 samples at 48 kHz, and the radio takes them at that pace.
    pub const PERIOD: std::time::Duration = std::time::Duration::from_nanos(1_312_500);

    pub fn new(registers: &Registers) -> Self {
        Self { cycle: registers.cycle(), next: 0 }
    }

    /// The frames that it takes to send every register.
    pub fn cycle_length(&self) -> usize {
        self.cycle.len()
    }

    /// Goes back to address 0.
    pub fn restart(&mut self) {
        self.next = 0;
    }

    pub fn next_frame(&mut self) -> Frame {
        let (address, value) = self.cycle[self.next];
        self.next = (self.next + 1) % self.cycle.len();
        let mut frame = [0; FRAME_BYTES];
        frame[..3].copy_from_slice(&SYNC);
        // Bit 0 is MOX.
        frame[3] = address << 1;
        frame[4..8].copy_from_slice(&value);
        frame
    }
}

#[cfg(test)]
mod tests {
    use ozyd_dsp::Hz;
    use rand::rngs::SmallRng;
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};
    use strum::VariantArray;

    use super::*;

    fn one_cycle(registers: &Registers) -> Vec<Frame> {
        let mut frames = ControlFrames::new(registers);
        (0..frames.cycle_length()).map(|_| frames.next_frame()).collect()
    }

    fn any_registers(rng: &mut SmallRng) -> Registers {
        let low = Hz::new(rng.random_range(0..60_000_000));
        Registers {
            rate: *Rate::VARIANTS.choose(rng).unwrap(),
            frequencies: (0..rng.random_range(1..=Registers::MAX_RECEIVERS)).map(|_| rng.random()).collect(),
            preamp: rng.random(),
            dither: rng.random(),
            random: rng.random(),
            attenuation: *Attenuation::VARIANTS.choose(rng).unwrap(),
            antenna: *Antenna::VARIANTS.choose(rng).unwrap(),
            filters: Filters::passing(low..=low + Hz::new(rng.random_range(0..30_000_000))),
            reference: *Reference::VARIANTS.choose(rng).unwrap(),
        }
    }

    #[test]
    fn no_frame_could_key_a_transmitter() {
        let mut rng = SmallRng::seed_from_u64(1);
        for _ in 0..5000 {
            let frames = one_cycle(&any_registers(&mut rng));
            for frame in &frames {
                let [0x7f, 0x7f, 0x7f, c0, c1, c2, c3, c4, ref payload @ ..] = *frame else { panic!("no sync") };
                assert_eq!(c0 & 1, 0, "MOX");
                assert_eq!(payload, &[0; 504], "transmit I/Q");
                match c0 >> 1 {
                    0x00 => assert_eq!((c2, c4 & 4), (0, 4), "class E, open collectors, duplex"),
                    0x01..=0x08 | 0x0a => {}
                    0x09 => assert_eq!((c1, c2 & !0x40), (0, 0), "drive, VNA, tune, PA"),
                    0x0f => assert_eq!([c1, c2, c3, c4], [0; 4], "keyer"),
                    address => panic!("unknown address {address:#04x}"),
                }
            }
            let addresses: Vec<u8> = frames.iter().map(|frame| frame[3] >> 1).collect();
            assert_eq!(addresses[..3], [0x00, 0x09, 0x0f], "clocks first, then what another program may have left on");
        }
    }

    #[test]
    fn settings_land_on_their_documented_bits() {
        let registers = Registers {
            rate: Rate::K192,
            frequencies: vec![7_100_000, 14_100_000],
            preamp: true,
            dither: false,
            random: true,
            attenuation: Attenuation::Db20,
            antenna: Antenna::Rx2,
            filters: Filters::WIDEST,
            reference: Reference::Internal,
        };
        let headers: Vec<_> = one_cycle(&registers).iter().map(|frame| frame[3..8].to_vec()).collect();
        let expected = [
            [0x00, 0x5a, 0x00, 0xd6, 0x0c],
            [0x12, 0x00, 0x40, 0x20, 0x10],
            [0x1e, 0x00, 0x00, 0x00, 0x00],
            [0x14, 0x0f, 0x00, 0x00, 0x00],
            [0x02, 0x00, 0x6c, 0x56, 0x60],
            [0x04, 0x00, 0x6c, 0x56, 0x60],
            [0x06, 0x00, 0xd7, 0x26, 0x20],
            [0x08, 0x00, 0x6c, 0x56, 0x60],
            [0x0a, 0x00, 0x6c, 0x56, 0x60],
        ];
        assert_eq!(headers, expected);
    }
}
