//! A file's settings, completed from its name and its first frames.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use ozyd_dsp::{Encoding, Hz, Layout};
use ozyd_hpsdr::{Ending, Found, Frame, FrameSync, MAX_RECEIVERS, detect_receivers};
use serde::Deserialize;
use strum::{Display, EnumString, VariantNames};

use super::Player;
use crate::{SettingError, Source};

/// An Ozy capture's receivers are counted from this many frames, if they lie within this many bytes of its start.
const PROBE_FRAMES: usize = 512;
const PROBE_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum FileFormat {
    Ozy,
    #[strum(to_string = "cf32", serialize = "fc32", serialize = "cfile")]
    Cf32,
    Cs32,
    Cs24,
    Cs16,
    Cs8,
    Cu8,
    S16,
}

impl FileFormat {
    fn layout(self, receivers: usize) -> Layout {
        let encoding = match self {
            Self::Ozy => return Layout::ozy(receivers),
            Self::Cf32 => Encoding::Cf32,
            Self::Cs32 => Encoding::Cs32,
            Self::Cs24 => Encoding::Cs24,
            Self::Cs16 => Encoding::Cs16,
            Self::Cs8 => Encoding::Cs8,
            Self::Cu8 => Encoding::Cu8,
            Self::S16 => Encoding::S16,
        };
        Layout::bare(encoding, receivers)
    }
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
        let (bytes, head) = self.head().map_err(|cause| {
            let problem = format!("cannot read {}: {cause}", self.path.display());
            SettingError::new("path", problem, "name a recording, relative to the configuration file")
        })?;
        let format = self.format()?;
        let rate = self.sample_rate.filter(|&rate| rate >= Hz::new(1)).ok_or_else(|| {
            let problem = format!("a file in format {format} does not state its sample rate");
            SettingError::new("sample_rate", problem, "give the recording's, such as sample_rate = \"384 kHz\"")
        })?;
        let layout = format.layout(self.receivers(format, &head)?);
        let length = bytes / layout.frame_bytes as u64 * layout.rows as u64;
        if length == 0 {
            let problem = format!("{} holds no samples", self.path.display());
            return Err(SettingError::new("path", problem, "name a recording"));
        }
        Ok(Source {
            layout,
            rate,
            centers: self.centers(layout.receivers)?,
            length: (!self.looped).then_some(length),
            values: vec![
                ("path", self.path.display().to_string()),
                ("format", format.to_string()),
                ("receivers", layout.receivers.to_string()),
                ("start_time", self.start_time.map_or("when it starts".into(), |time| time.to_string())),
                ("loop", self.looped.to_string()),
            ],
            driver: Arc::new(Player { path: self.path.clone(), start_time: self.start_time, looped: self.looped }),
        })
    }

    /// The file's size and its first bytes.
    fn head(&self) -> io::Result<(u64, Vec<u8>)> {
        // Opening a pipe would wait for its writer.
        let metadata = self.path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut head = Vec::new();
        File::open(&self.path)?.take(PROBE_BYTES).read_to_end(&mut head)?;
        Ok((metadata.len(), head))
    }

    fn format(&self) -> Result<FileFormat, SettingError> {
        self.format.or_else(|| self.path.extension()?.to_str()?.parse().ok()).ok_or_else(|| {
            let problem = format!("the name of {} does not tell its format", self.path.display());
            SettingError::new("format", problem, format!("set format to one of {}", FileFormat::VARIANTS.join(", ")))
        })
    }

    fn receivers(&self, format: FileFormat, head: &[u8]) -> Result<usize, SettingError> {
        let listed = (self.center.len() > 1).then_some(("center", self.center.len()));
        let stated = self.receivers.map(|count| ("receivers", count)).or(listed);
        if let Some((key, count)) = stated.filter(|(_, count)| !(1..=MAX_RECEIVERS).contains(count)) {
            let problem = format!("a file cannot have {count} receivers");
            return Err(SettingError::new(key, problem, format!("give 1 to {MAX_RECEIVERS}")));
        }
        if format != FileFormat::Ozy {
            return Ok(stated.map_or(1, |(_, count)| count));
        }
        match (stated, detect_receivers(&self.first_frames(head)?)) {
            (Some((key, count)), Some(found)) if count != found => {
                let problem = format!("the frames of {} hold {found} receivers, not {count}", self.path.display());
                Err(SettingError::new(key, problem, format!("give {found}")))
            }
            (Some((_, count)), _) | (None, Some(count)) => Ok(count),
            (None, None) => {
                let problem = format!("the frames of {} do not show how many receivers they hold", self.path.display());
                Err(SettingError::new("receivers", problem, "say how many, such as receivers = 1"))
            }
        }
    }

    fn first_frames(&self, head: &[u8]) -> Result<Vec<Frame>, SettingError> {
        let mut frames = Vec::new();
        let Ok(()) = FrameSync::new(Layout::ozy(1)).feed::<std::convert::Infallible>(head, Ending::Last, |found| {
            if let Found::Frames(found) = found {
                frames.extend_from_slice(found);
            }
            Ok(())
        });
        if frames.is_empty() {
            let problem = format!("{} does not start with Ozy frames", self.path.display());
            return Err(SettingError::new("format", problem, "if it holds bare samples, name their format"));
        }
        Ok(frames.iter().step_by(frames.len().div_ceil(PROBE_FRAMES)).copied().collect())
    }

    fn centers(&self, receivers: usize) -> Result<Vec<Hz>, SettingError> {
        match self.center[..] {
            [] => Ok(vec![Hz::ZERO; receivers]),
            [center] => Ok(vec![center; receivers]),
            _ if self.center.len() == receivers => Ok(self.center.clone()),
            _ => {
                let problem = format!("{} centres do not suit {receivers} receivers", self.center.len());
                Err(SettingError::new("center", problem, "give one for each receiver, or one for all"))
            }
        }
    }
}
