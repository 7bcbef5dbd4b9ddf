//! A made-up band, packed as Ozy frames.

use ozyd_dsp::Hz;

use crate::{SettingError, Source};

#[derive(Clone, Debug, PartialEq)]
pub struct DemoSettings {
    pub sample_rate: Hz,
    /// One for each receiver.
    pub center: Vec<Hz>,
}

impl Default for DemoSettings {
    fn default() -> Self {
        Self { sample_rate: Hz::new(384_000), center: vec![Hz::new(7_100_000)] }
    }
}

impl DemoSettings {
    pub(crate) fn describe(&self) -> Result<Source, SettingError> {
        Err(SettingError::new("type", "this build has no demo band", "use a later one"))
    }
}
