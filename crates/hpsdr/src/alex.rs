//! The filter boards, Alex and N2ADR. ANT1 to ANT3 receive through both a high-pass and a low-pass filter.

use std::fmt;
use std::ops::RangeInclusive;

use ozyd_dsp::Hz;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct BandFilter {
    name: &'static str,
    /// The furthest frequency that it is used for.
    edge: Hz,
    bit: u8,
}

const fn filter(name: &'static str, kilohertz: i64, bit: u8) -> BandFilter {
    BandFilter { name, edge: Hz::new(kilohertz * 1000), bit }
}

const BYPASS: BandFilter = filter("no", 0, 5);
const SIX_METRES: BandFilter = filter("6 m", 61_440, 4);

/// Narrowest first, like [`LOW_PASS`].
const HIGH_PASS: [BandFilter; 5] = [
    filter("20 MHz", 20_000, 1),
    filter("13 MHz", 13_000, 0),
    filter("9.5 MHz", 9_500, 2),
    filter("6.5 MHz", 6_500, 3),
    filter("1.5 MHz", 1_800, 4),
];

const LOW_PASS: [BandFilter; 6] = [
    filter("160 m", 2_200, 3),
    filter("80 m", 4_500, 2),
    filter("60/40 m", 8_000, 1),
    filter("30/20 m", 15_000, 0),
    filter("17/15 m", 22_000, 6),
    filter("12/10 m", 32_000, 5),
];

/// Exactly one filter of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Filters {
    high_pass: BandFilter,
    low_pass: BandFilter,
}

impl Filters {
    pub const WIDEST: Self = Self { high_pass: BYPASS, low_pass: SIX_METRES };

    /// The narrowest pair that passes all of `band`.
    pub fn passing(band: RangeInclusive<Hz>) -> Self {
        Self {
            high_pass: HIGH_PASS.into_iter().find(|filter| filter.edge <= *band.start()).unwrap_or(BYPASS),
            low_pass: LOW_PASS.into_iter().find(|filter| filter.edge >= *band.end()).unwrap_or(SIX_METRES),
        }
    }

    /// C3 and C4 of register 09.
    pub(crate) fn bytes(self) -> [u8; 2] {
        [1 << self.high_pass.bit, 1 << self.low_pass.bit]
    }

    /// Their bits in Protocol 2's Alex word.
    pub(crate) fn word(self) -> u32 {
        let high_pass = [1, 2, 4, 5, 6, 12][usize::from(self.high_pass.bit)];
        let low_pass = [20, 21, 22, 23, 29, 30, 31][usize::from(self.low_pass.bit)];
        1 << high_pass | 1 << low_pass
    }
}

/// The filters of a Hermes-Lite 2's companion board, which the open collectors switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct N2adr {
    high_pass: bool,
    /// In [`LOW_PASS`].
    low_pass: usize,
}

impl N2adr {
    pub fn passing(band: RangeInclusive<Hz>) -> Self {
        let low_pass = LOW_PASS.iter().position(|filter| filter.edge >= *band.end()).unwrap_or(LOW_PASS.len() - 1);
        Self { high_pass: *band.start() >= Hz::new(3_000_000), low_pass }
    }

    /// C2 of register 0.
    pub(crate) fn byte(self) -> u8 {
        u8::from(self.high_pass) << 7 | 2 << self.low_pass
    }
}

impl fmt::Display for N2adr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let high_pass = if self.high_pass { "3 MHz" } else { "no" };
        write!(f, "{high_pass} high-pass, {} low-pass", LOW_PASS[self.low_pass].name)
    }
}

impl fmt::Display for Filters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} high-pass, {} low-pass", self.high_pass.name, self.low_pass.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pair_passes_the_lowest_and_the_highest_frequency() {
        for (kilohertz, bytes) in [
            ([470, 480], [0x20, 0x08]),
            ([3_400, 3_800], [0x10, 0x04]),
            ([6_908, 7_292], [0x08, 0x02]),
            ([6_908, 14_292], [0x08, 0x01]),
            ([10_000, 18_200], [0x04, 0x40]),
            ([13_900, 28_300], [0x01, 0x20]),
            ([50_000, 50_400], [0x02, 0x10]),
        ] {
            let [low, high] = kilohertz.map(|k| Hz::new(k * 1000));
            assert_eq!(Filters::passing(low..=high).bytes(), bytes, "{low} to {high}");
        }
        assert_eq!(Filters::WIDEST.bytes(), [0x20, 0x10]);
    }
}
