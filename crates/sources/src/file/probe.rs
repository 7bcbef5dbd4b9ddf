//! Looks into a capture of Ozy frames for its number of receivers.

use ozyd_dsp::Layout;
use ozyd_hpsdr::{Ending, Found, Frame, FrameSync, detect_receivers};

use super::FileSettings;
use super::recording::InputFile;
use crate::SettingError;
use crate::centers::receivers_given;

/// An Ozy capture's receivers are counted from this many frames, if they lie within this many bytes of its start.
const PROBE_FRAMES: usize = 512;
const PROBE_BYTES: u64 = 4 << 20;

impl FileSettings {
    pub(super) fn ozy_receivers(&self, recording: &InputFile) -> Result<usize, SettingError> {
        let mut head = Vec::new();
        let probed =
            recording.location.open(&(0..recording.bytes)).and_then(|mut samples| samples.fill(&mut head, PROBE_BYTES));
        probed.map_err(|cause| self.unreadable(cause))?;
        match (receivers_given(self.receivers, &self.center)?, detect_receivers(&self.first_frames(&head)?)) {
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
}
