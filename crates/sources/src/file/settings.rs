//! A file's settings, completed from its name and its first frames.

use std::path::PathBuf;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use serde::Deserialize;
use strum::{Display, EnumString, VariantNames};

use crate::{SettingError, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum FileFormat {
    Ozy,
    Cf32,
    Cs32,
    Cs24,
    Cs16,
    Cs8,
    Cu8,
    S16,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileSettings {
    pub path: PathBuf,
    /// Left out, the extension tells.
    pub format: Option<FileFormat>,
    /// Required; [`crate::Settings::describe`] asks for it.
    pub sample_rate: Option<Hz>,
    /// One for each receiver, or one for all. Left out, it is 0 Hz.
    pub center: Vec<Hz>,
    /// Left out, an Ozy capture's frames tell, or else the number of centres.
    pub receivers: Option<usize>,
    /// The time of the first sample. Left out, it is the moment that the source starts.
    pub start_time: Option<Timestamp>,
    /// The key `loop`.
    pub looped: bool,
}

impl FileSettings {
    pub(crate) fn describe(&self) -> Result<Source, SettingError> {
        Err(SettingError::new("type", "this build cannot read files", "use type = \"demo\""))
    }
}
