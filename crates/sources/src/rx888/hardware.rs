//! What the RX888's amplifier and clock make of the numbers that they are given.

use std::ops::RangeInclusive;

use ozyd_dsp::Hz;

pub const GAINS_DB: RangeInclusive<f64> = -25.0..=34.0;

/// A setting of the AD8370: seven bits of voltage gain, and one for its high range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amplifier(pub u8);

impl Amplifier {
    const HIGH_RANGE: u8 = 0x80;

    /// The high range has less noise, so it is taken wherever its coarser steps come near enough.
    pub fn nearest(gain_db: f64) -> Self {
        let error = |setting: &Self| (setting.gain_db() - gain_db).abs();
        let best = |range: u8| (1..=127).map(|code| Self(range | code)).min_by(|a, b| error(a).total_cmp(&error(b)));
        best(Self::HIGH_RANGE).filter(|high| error(high) <= 0.5).or(best(0)).expect("there are codes")
    }

    pub fn gain_db(self) -> f64 {
        let range = if self.0 & Self::HIGH_RANGE == 0 { 1.0 } else { 7.079_458 };
        20.0 * (f64::from(self.0 & !Self::HIGH_RANGE) * 0.055_744 * range).log10()
    }

    /// Ascending, and about a decibel apart where its steps are that fine.
    pub fn steps_db() -> Vec<f64> {
        let whole = *GAINS_DB.start() as i32..=*GAINS_DB.end() as i32;
        let mut steps: Vec<_> = whole.map(|db| Self::nearest(db.into()).gain_db()).collect();
        steps.sort_by(f64::total_cmp);
        steps.dedup();
        steps
    }
}

/// What the Si5351 runs at when the firmware is asked for `hertz`: its PLL's fraction is cut to 20 bits.
pub fn sample_clock(hertz: u32) -> Hz {
    const CRYSTAL: i128 = 27_000_000;
    const DENOMINATOR: i128 = 1_048_575;
    let divider = i128::from((900_000_000 / hertz) & !1);
    let multiplier = i128::from(hertz) * divider * DENOMINATOR / CRYSTAL;
    Hz::from_microhertz((1_000_000 * CRYSTAL * multiplier / (DENOMINATOR * divider)) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_rates_are_exact_and_64_mhz_is_not() {
        for hertz in [64_800_000, 122_880_000, 129_600_000] {
            assert_eq!(sample_clock(hertz), Hz::new(hertz.into()));
        }
        let expected = 27e6 * (33.0 + 194_180.0 / 1_048_575.0) / 14.0;
        assert!((sample_clock(64_000_000).as_f64() - expected).abs() < 1e-5 && expected < 63_999_999.0);
    }

    #[test]
    fn a_gain_is_met_as_nearly_as_the_amplifier_can() {
        assert_eq!([-25.0, 0.0, 10.0, 34.0].map(Amplifier::nearest), [1, 18, 0x88, 0xff].map(Amplifier));
        assert!(
            (-100..=340)
                .map(|tenths| f64::from(tenths) / 10.0)
                .all(|db| (Amplifier::nearest(db).gain_db() - db).abs() < 0.8)
        );
        assert!(Amplifier::steps_db().into_iter().all(|db| Amplifier::nearest(db).gain_db() == db));
    }
}
