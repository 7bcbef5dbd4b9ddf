//! A file's settings, completed from what the recording states and from its name.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ozyd_dsp::{Hz, Layout};
use ozyd_formats::read::NamedTime;
use strum::VariantNames;

use super::format::Decoding;
use super::recording::{self, Recording};
use super::{FileFormat, Player, score};
use crate::centers::{one_for_each, receivers_given};
use crate::{SettingError, Source};

const FASTEST_AUDIO: Hz = Hz::new(192_000);

/// Whatever is left out comes from the recording's header or metadata, or else from its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileSettings {
    pub path: PathBuf,
    pub format: Option<FileFormat>,
    pub sample_rate: Option<Hz>,
    /// One for each receiver, or one for all. Where nothing tells, it is 0 Hz.
    pub center: Vec<Hz>,
    /// Left out, the file tells, or else the number of centres.
    pub receivers: Option<usize>,
    /// The time of the first sample. Where nothing tells, it is the moment that the source starts.
    pub start_time: Option<Timestamp>,
    /// For a name that gives local time.
    pub time_zone: Option<TimeZone>,
    /// The key `loop`.
    pub looped: bool,
}

impl FileSettings {
    /// Every file that the source reads.
    pub fn files(&self) -> Vec<PathBuf> {
        recording::files(&self.path)
    }

    pub(crate) fn describe(&self) -> Result<Source, SettingError> {
        let recording = Recording::open(&self.path, self.format).map_err(|cause| self.unreadable(cause))?;
        let (stated, shown) = (&recording.stated, self.path.display());
        let (decoding, format) = self.decoding(&recording)?;
        let rate = self.sample_rate.or(stated.rate).or(recording.name.rate).filter(|&rate| rate >= Hz::new(1));
        let rate = rate.ok_or_else(|| {
            let problem = format!("{shown} does not state its sample rate");
            SettingError::new("sample_rate", problem, "give the recording's, such as sample_rate = \"384 kHz\"")
        })?;
        let headers: u64 = stated.captures.iter().map(|capture| capture.header_bytes).sum();
        let (layout, bytes) = (decoding.layout(), recording.bytes.saturating_sub(headers));
        let (frames, rows) = (bytes / decoding.frame_bytes() as u64, layout.rows as u64);
        if frames == 0 {
            return Err(SettingError::new("path", format!("{shown} holds no samples"), "name a recording"));
        }
        let mut repairs = stated.repairs.clone();
        if !bytes.is_multiple_of(decoding.frame_bytes() as u64) {
            let unit = if rows > 1 { "frames" } else { "samples" };
            repairs.push(format!("it is not a whole number of {unit}, so any part of one at its ends is left out"));
        }

        let (centers, only) = self.centers(&recording)?;
        let start_time = self.start_time.map_or_else(|| self.stated_start(&recording, rate), |time| Ok(Some(time)))?;
        let mut score = score::stretches(stated, frames, rows, rate.as_f64(), only);
        if self.start_time.is_some() {
            score.iter_mut().for_each(|stretch| stretch.seam.utc = None);
        }
        let length = score.iter().map(|stretch| stretch.seam.missing).fold(frames * rows, u64::saturating_add);
        let clock_rate = stated.clock_rate.filter(|_| self.sample_rate.is_none()).unwrap_or(rate.as_f64());
        let location = recording.location;
        Ok(Source {
            layout,
            rate,
            centers: one_for_each(&centers, layout.receivers)?,
            usable_offset: None,
            length: (!self.looped).then_some(length),
            values: vec![
                ("path", shown.to_string()),
                ("format", format),
                ("receivers", layout.receivers.to_string()),
                ("start_time", start_time.map_or("when it starts".into(), |time| time.to_string())),
                ("loop", self.looped.to_string()),
            ],
            driver: Arc::new(Player {
                location,
                decoding,
                score,
                repairs,
                start_time,
                clock_rate,
                looped: self.looped,
            }),
        })
    }

    pub(super) fn unreadable(&self, cause: io::Error) -> SettingError {
        let fix = match cause.kind() {
            io::ErrorKind::NotFound => "name a recording, relative to the configuration file",
            _ => "name a recording that is whole and readable; bare samples need their `format`",
        };
        SettingError::new("path", format!("cannot read {}: {cause}", self.path.display()), fix)
    }

    /// With the format in words.
    fn decoding(&self, recording: &Recording) -> Result<(Decoding, String), SettingError> {
        let stated = &recording.stated;
        let by_name =
            || self.path.extension()?.to_str()?.parse().ok().or(recording.name.is_gqrx.then_some(FileFormat::Cf32));
        let format = self.format.or(recording.container).or_else(by_name);
        let sample = match (format.and_then(FileFormat::sample), &stated.frames) {
            (None, Some((layout, _))) => {
                receivers_given(Some(layout.receivers), &[])?;
                return Ok((Decoding::Copied(*layout), "raw frames".into()));
            }
            (None, None) if format == Some(FileFormat::Ozy) => {
                return Ok((Decoding::Synced(Layout::ozy(self.ozy_receivers(recording)?)), "ozy".into()));
            }
            (sample, _) => sample.or(stated.sample),
        };
        let Some((sample, format)) = sample.zip(format) else {
            let teller = if recording.container.is_some() { "`core:datatype`" } else { "name" };
            let problem = format!("the {teller} of {} does not tell its format", self.path.display());
            let bare = FileFormat::VARIANTS.iter().filter(|name| !["wav", "sigmf"].contains(name));
            let fix = format!("set format to one of {}", bare.copied().collect::<Vec<_>>().join(", "));
            return Err(SettingError::new("format", problem, fix));
        };
        let in_file = stated.receivers.or(recording.container.map(|_| 1));
        let receivers = receivers_given(self.receivers.or(in_file), &self.center)?.map_or(1, |(_, count)| count);
        let is_scaled = stated.captures.iter().any(|capture| capture.scale.is_some_and(|scale| scale != 1.0));
        let is_audio = !sample.complex && stated.rate.is_some_and(|rate| rate <= FASTEST_AUDIO);
        let decoding = match sample.encoding() {
            _ if is_audio => Decoding::Audio(sample, receivers),
            Some(encoding) if !is_scaled => Decoding::Copied(Layout::bare(encoding, receivers)),
            _ => Decoding::Converted(sample, receivers),
        };
        Ok((decoding, recording.container.map_or(format.to_string(), |container| format!("{container} ({sample})"))))
    }

    /// The centres, and for a recording that is retuned, the one of its frequencies that is played.
    fn centers(&self, recording: &Recording) -> Result<(Vec<Hz>, Option<Hz>), SettingError> {
        let mut tuned: Vec<Hz> = recording.stated.captures.iter().filter_map(|capture| capture.center).collect();
        tuned.sort();
        tuned.dedup();
        let ask = |what: &str, among: &[Hz], fix| {
            let listed: Vec<_> = among.iter().take(8).map(Hz::to_string).collect();
            Err(SettingError::new("center", format!("{} {what} {}", self.path.display(), listed.join(", ")), fix))
        };
        let named = &recording.name.centers;
        match (&self.center[..], &tuned[..], &recording.stated.frames) {
            ([], _, Some((_, centers))) => Ok((centers.clone(), None)),
            ([center], [_, _, ..], None) if tuned.contains(center) => Ok((self.center.clone(), Some(*center))),
            (_, [_, _, ..], None) => {
                ask("is retuned among", &tuned, "set center to one of them; the others become gaps")
            }
            ([], [], _) if named.len() > 1 => ask("has in its name", named, "set center to the one it was tuned to"),
            ([], [], _) => Ok((named.clone(), None)),
            ([], _, _) => Ok((tuned, None)),
            _ => Ok((self.center.clone(), None)),
        }
    }

    fn stated_start(&self, recording: &Recording, rate: Hz) -> Result<Option<Timestamp>, SettingError> {
        let in_file = recording.stated.captures.iter().find_map(|capture| {
            capture.utc?.checked_sub(Duration::try_from_secs_f64(capture.position as f64 / rate.as_f64()).ok()?).ok()
        });
        let local = match (in_file, recording.name.time) {
            (Some(utc), _) | (None, Some(NamedTime::Utc(utc))) => return Ok(Some(utc)),
            (None, None) => return Ok(None),
            (None, Some(NamedTime::Local(local))) => local,
        };
        let problem = format!("the name of {} gives {local} in local time", self.path.display());
        let Some(zone) = &self.time_zone else {
            let fix = "add time_zone = \"local\" if it was recorded in this computer's zone, or a zone such as \
                       \"Europe/Berlin\", or give start_time";
            return Err(SettingError::new("time_zone", problem, fix));
        };
        zone.to_ambiguous_timestamp(local).unambiguous().map(Some).map_err(|_| {
            SettingError::new("start_time", format!("{problem}, just when the clocks changed"), "give start_time")
        })
    }
}
