//! An Ozy's settings, and the registers that they come to.

use std::path::PathBuf;

use ozyd_dsp::Hz;
use ozyd_hpsdr::{Antenna, Reference};
use serde::Deserialize;
use strum::{Display, EnumString, VariantNames};

use crate::{SettingError, Source};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum FilterBoard {
    /// The narrowest filters that pass every receiver. A radio without the board ignores them.
    #[default]
    Alex,
    /// The widest filters, should a board be there after all.
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OzySettings {
    pub sample_rate: Hz,
    /// One for each receiver.
    pub center: Vec<Hz>,
    /// Needed only when the radio has been without power, like `fpga`.
    pub firmware: Option<PathBuf>,
    pub fpga: Option<PathBuf>,
    /// Off puts Mercury's 20 dB pad in.
    pub preamp: bool,
    /// Alex's attenuator: 0, -10, -20 or -30.
    pub gain_db: f64,
    pub dither: bool,
    pub random: bool,
    pub antenna: Antenna,
    pub filter_board: FilterBoard,
    pub reference: Reference,
}

impl Default for OzySettings {
    fn default() -> Self {
        Self {
            sample_rate: Hz::new(384_000),
            center: Vec::new(),
            firmware: None,
            fpga: None,
            preamp: true,
            gain_db: 0.0,
            dither: false,
            random: false,
            antenna: Antenna::default(),
            filter_board: FilterBoard::default(),
            reference: Reference::default(),
        }
    }
}

impl OzySettings {
    pub(crate) fn describe(&self) -> Result<Source, SettingError> {
        Err(SettingError::new("type", "this build cannot drive an Ozy", "use type = \"demo\""))
    }
}
