//! An Ozy's settings.

use std::path::PathBuf;
use std::sync::Arc;

use ozyd_dsp::Layout;
use ozyd_hpsdr::{Board, Protocol};

use super::Ozy;
use super::image::Image;
use crate::{Radio, RadioSettings, ReadySource, SettingError};

#[derive(Clone, Debug, PartialEq)]
pub struct OzySettings {
    pub radio: RadioSettings,
    /// Needed only when the radio has been without power, like `fpga`.
    pub firmware: Option<PathBuf>,
    pub fpga: Option<PathBuf>,
}

impl OzySettings {
    pub(crate) fn open(&self) -> Result<ReadySource, SettingError> {
        let radio = Radio::new(&self.radio, Some(Board::Atlas), Some(Protocol::One))?;
        let (firmware, fpga) = (Image::firmware(self.firmware.clone()), Image::fpga(self.fpga.clone()));
        let values = vec![("firmware", firmware.to_string()), ("fpga", fpga.to_string())];
        let driver = Arc::new(Ozy { radio: radio.clone(), firmware, fpga });
        Ok(radio.source(Layout::ozy(self.radio.receivers()), values, driver))
    }
}
