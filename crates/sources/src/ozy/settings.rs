//! An Ozy's settings, and the registers that they come to.

use std::path::PathBuf;
use std::sync::Arc;

use ozyd_dsp::{Hz, Layout};
use ozyd_hpsdr::{Antenna, Attenuation, Filters, Rate, Reference, Registers};
use serde::Deserialize;
use strum::{Display, EnumString, VariantNames};

use super::Ozy;
use super::image::Image;
use crate::{SettingError, Source};

/// Ozy's FPGA carries no more.
const MAX_RECEIVERS: usize = 4;
/// Half of Mercury's ADC clock.
const HIGHEST_CENTER: Hz = Hz::new(61_440_000);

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
        let registers = self.registers()?;
        let (firmware, fpga) = (Image::firmware(self.firmware.clone()), Image::fpga(self.fpga.clone()));
        Ok(Source {
            layout: Layout::ozy(self.center.len()),
            rate: self.sample_rate,
            centers: registers.frequencies.iter().map(|&hertz| Hz::new(hertz.into())).collect(),
            length: None,
            values: vec![
                ("firmware", firmware.to_string()),
                ("fpga", fpga.to_string()),
                ("preamp", self.preamp.to_string()),
                ("gain_db", self.gain_db.to_string()),
                ("dither", self.dither.to_string()),
                ("random", self.random.to_string()),
                ("antenna", self.antenna.to_string()),
                ("filter_board", format!("{} ({})", self.filter_board, registers.filters)),
                ("reference", self.reference.to_string()),
            ],
            driver: Arc::new(Ozy { registers, firmware, fpga }),
        })
    }

    fn registers(&self) -> Result<Registers, SettingError> {
        let rate = Rate::from_hz(self.sample_rate).ok_or_else(|| {
            let problem = format!("an Ozy cannot sample at {}", self.sample_rate);
            SettingError::new("sample_rate", problem, "use 48, 96, 192 or 384 kHz")
        })?;
        Ok(Registers {
            rate,
            frequencies: self.frequencies()?,
            preamp: self.preamp,
            dither: self.dither,
            random: self.random,
            attenuation: self.attenuation()?,
            antenna: self.antenna,
            filters: self.filters()?,
            reference: self.reference,
        })
    }

    /// The radio tunes in whole hertz. Chains are told the rounded centres, and make up the rest.
    fn frequencies(&self) -> Result<Vec<u32>, SettingError> {
        let refuse = |problem: String, fix: String| Err(SettingError::new("center", problem, fix));
        if self.center.is_empty() {
            refuse("an Ozy needs a centre frequency".into(), "add one, such as center = \"7.1 MHz\"".into())
        } else if self.center.len() > MAX_RECEIVERS {
            let problem = format!("an Ozy cannot carry {} receivers", self.center.len());
            refuse(problem, format!("give at most {MAX_RECEIVERS} centres"))
        } else if let Some(center) = self.center.iter().find(|center| !(Hz::ZERO..=HIGHEST_CENTER).contains(center)) {
            refuse(format!("Mercury cannot tune to {center}"), format!("stay between 0 Hz and {HIGHEST_CENTER}"))
        } else {
            Ok(self.center.iter().map(|center| center.as_f64().round() as u32).collect())
        }
    }

    fn attenuation(&self) -> Result<Attenuation, SettingError> {
        Attenuation::from_gain_db(self.gain_db).ok_or_else(|| {
            let problem = format!("Alex's attenuator cannot give {} dB", self.gain_db);
            SettingError::new("gain_db", problem, "use 0, -10, -20 or -30; preamp = false takes off 20 dB more")
        })
    }

    fn filters(&self) -> Result<Filters, SettingError> {
        let without_alex = |key, what: &str| {
            let problem = format!("{what} is part of Alex, and filter_board is \"none\"");
            Err(SettingError::new(key, problem, format!("remove {key}, or set filter_board = \"alex\"")))
        };
        match (self.filter_board, self.center.iter().min().zip(self.center.iter().max())) {
            (FilterBoard::Alex, Some((&lowest, &highest))) => {
                Ok(Filters::passing(lowest - self.sample_rate / 2..=highest + self.sample_rate / 2))
            }
            _ if self.gain_db != 0.0 => without_alex("gain_db", "the attenuator"),
            _ if self.antenna != Antenna::Ant1 => without_alex("antenna", "the antenna switch"),
            _ => Ok(Filters::WIDEST),
        }
    }
}
