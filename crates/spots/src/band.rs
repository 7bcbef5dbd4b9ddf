//! The amateur bands, and where each mode is found on them.

use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::DigitalMode;

/// They sort by frequency.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
    Serialize,
)]
#[strum(ascii_case_insensitive)]
#[serde(into = "&'static str")]
pub enum HamBand {
    #[strum(serialize = "2200m")]
    M2200,
    #[strum(serialize = "630m")]
    M630,
    #[strum(serialize = "160m")]
    M160,
    #[strum(serialize = "80m")]
    M80,
    #[strum(serialize = "60m")]
    M60,
    #[strum(serialize = "40m")]
    M40,
    #[strum(serialize = "30m")]
    M30,
    #[strum(serialize = "20m")]
    M20,
    #[strum(serialize = "17m")]
    M17,
    #[strum(serialize = "15m")]
    M15,
    #[strum(serialize = "12m")]
    M12,
    #[strum(serialize = "10m")]
    M10,
    #[strum(serialize = "6m")]
    M6,
}

impl HamBand {
    /// All of them. A radio with too few receivers takes them in this order.
    pub const BUSIEST_FIRST: [Self; 13] = {
        use HamBand::*;
        [M20, M40, M15, M30, M80, M10, M17, M12, M160, M60, M6, M630, M2200]
    };

    /// In hertz, for the upper sideband.
    pub fn dials(self, mode: DigitalMode) -> &'static [i64] {
        let [ft8, ft4, wspr]: [&[i64]; 3] = match self {
            Self::M2200 => [&[], &[], &[136_000]],
            Self::M630 => [&[], &[], &[474_200]],
            Self::M160 => [&[1_840_000], &[], &[1_836_600]],
            Self::M80 => [&[3_573_000], &[3_575_000], &[3_568_600]],
            Self::M60 => [&[5_357_000], &[5_357_000], &[5_287_200, 5_364_700]],
            Self::M40 => [&[7_074_000], &[7_047_500], &[7_038_600]],
            Self::M30 => [&[10_136_000], &[10_140_000], &[10_138_700]],
            Self::M20 => [&[14_074_000], &[14_080_000], &[14_095_600]],
            Self::M17 => [&[18_100_000], &[18_104_000], &[18_104_600]],
            Self::M15 => [&[21_074_000], &[21_140_000], &[21_094_600]],
            Self::M12 => [&[24_915_000], &[24_919_000], &[24_924_600]],
            Self::M10 => [&[28_074_000], &[28_180_000], &[28_124_600]],
            Self::M6 => [&[50_313_000, 50_323_000], &[50_318_000], &[50_293_000]],
        };
        match mode {
            DigitalMode::Ft8 => ft8,
            DigitalMode::Ft4 => ft4,
            DigitalMode::Wspr => wspr,
            _ if self == Self::M160 => &[1_836_800],
            _ => wspr,
        }
    }
}
