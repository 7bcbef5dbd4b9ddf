//! A file's settings, completed from what the recording states and from its name.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ozyd_dsp::{Hz, Layout};
use strum::VariantNames;

use super::format::Decoding;
use super::part::Part;
use super::recording::{self, InputFile};
use super::start::StartTime;
use super::{FileFormat, Player, retunes, stretches};
use crate::centers::{one_for_each, receivers_given};
use crate::{Input, ReadySource, SettingError};

const FASTEST_AUDIO: Hz = Hz::new(192_000);

/// Whatever is left out comes from the recording's header or metadata, or else from its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileSettings {
    /// A recording, or a folder of consecutive ones.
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
    /// Only what lies between these times is played.
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// The key `loop`.
    pub looped: bool,
    /// A folder's recordings at other centres are played too. No key sets this.
    pub follows_retunes: bool,
}

impl FileSettings {
    /// Every file that the source reads, unless its `path` is a folder.
    pub fn files(&self) -> Vec<PathBuf> {
        recording::files(&self.path)
    }

    pub(crate) fn open(&self) -> Result<ReadySource, SettingError> {
        let mut warnings = Vec::new();
        let parts = if self.path.is_dir() {
            self.parts_in_folder(&mut warnings)?
        } else {
            let mut part = self.part()?;
            warnings.extend(part.warnings.drain(..).chain(part.undated.take()));
            self.between(vec![part])?
        };
        let (first, length) = (&parts[0], parts.iter().map(Part::samples).fold(0, u64::saturating_add));
        let (layout, (centers, retunes)) = (first.decoding.layout(), retunes::centers(&parts, &mut warnings));
        let mut values = vec![
            ("path", self.path.display().to_string()),
            ("format", first.format.clone()),
            ("receivers", layout.receivers.to_string()),
            ("start_time", first.start_time.map_or("when it starts".into(), |time| time.to_string())),
            ("loop", self.looped.to_string()),
        ];
        values.extend(self.path.is_dir().then(|| ("recordings", parts.len().to_string())));
        values.extend(warnings.iter().map(|warning| ("warning", warning.clone())));
        let input = Input {
            length: (!self.looped).then_some(length),
            usable_offset: first.usable_offset,
            gain: first.stretches[0].gain,
            retunes,
            ..Input::new(layout, first.rate, centers, values)
        };
        Ok(ReadySource {
            input,
            driver: Arc::new(Player { path: self.path.clone(), parts, warnings, looped: self.looped }),
        })
    }

    /// The one recording at `path`, whole.
    pub(super) fn part(&self) -> Result<Part, SettingError> {
        let recording = InputFile::open(&self.path, self.format).map_err(|cause| self.unreadable(cause))?;
        let (stated, shown) = (&recording.stated, self.path.display());
        let (decoding, format) = self.decoding(&recording)?;
        let mut warnings = stated.repairs.clone();
        if stated.events.iter().any(|&(_, event)| event == ozyd_formats::sigmf::SampleEvent::Dropouts) {
            warnings.push("it has more short gaps than it could list, and those play without being marked".into());
        }
        let rate = self.rate(&recording, &mut warnings)?;
        let headers: u64 = stated.captures.iter().map(|capture| capture.header_bytes).sum();
        let (layout, bytes) = (decoding.layout(), recording.bytes.saturating_sub(headers));
        let (frames, rows) = (bytes / decoding.frame_bytes() as u64, layout.rows as u64);
        if frames == 0 {
            return Err(SettingError::new("path", format!("{shown} holds no samples"), "name a recording"));
        }
        if !bytes.is_multiple_of(decoding.frame_bytes() as u64) {
            let unit = if rows > 1 { "frames" } else { "samples" };
            warnings.push(format!("it is not a whole number of {unit}, so any part of one at its ends is left out"));
        }

        let is_iq = !layout.encoding.is_real() && !matches!(decoding, Decoding::Audio(..));
        let (centers, only) = self.centers(&recording, is_iq.then_some(rate), &mut warnings)?;
        let start = self.start(&recording, rate, &mut warnings)?;
        let start_time = start.time();
        let mut stretches = stretches::cut(stated, frames, rows, rate.as_f64(), only);
        if matches!(start, StartTime::Set(_)) {
            stretches.iter_mut().for_each(|stretch| stretch.boundary.utc = None);
        }
        let in_captures = || stated.captures.iter().find_map(|capture| capture.center).map(|center| vec![center]);
        let own_centers = stated.frames.as_ref().map(|(_, centers)| centers.clone()).or_else(in_captures);
        Ok(Part {
            bytes: 0..recording.bytes,
            decoding,
            format,
            stretches,
            rate,
            clock_rate: stated.clock_rate.filter(|_| self.sample_rate.is_none()).unwrap_or(rate.as_f64()),
            centers: one_for_each(&centers, layout.receivers)?,
            stated: (
                stated.rate.or(recording.name.rate),
                own_centers.unwrap_or_else(|| recording.name.centers.clone()),
            ),
            usable_offset: stated.usable_offset,
            start_time,
            first_index: stated.captures.first().and_then(|capture| capture.index?.checked_sub(capture.position)),
            warnings,
            undated: start.warning(),
            location: recording.location,
        })
    }

    pub(super) fn unreadable(&self, cause: io::Error) -> SettingError {
        let fix = match cause.kind() {
            io::ErrorKind::NotFound => "name a recording, relative to the configuration file",
            io::ErrorKind::Unsupported => "unpack it, or convert it to plain WAV, and name the result",
            io::ErrorKind::InvalidData => "name a recording that is whole",
            _ => "name a recording that is whole and readable; bare samples need their `format`",
        };
        SettingError::new("path", format!("cannot read {}: {cause}", self.path.display()), fix)
    }

    /// With the format in words.
    fn decoding(&self, recording: &InputFile) -> Result<(Decoding, String), SettingError> {
        let stated = &recording.stated;
        let extension = self.path.extension().unwrap_or_default().to_string_lossy();
        let by_name = || FileFormat::named(&extension, recording.name.samples);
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
            let bare = FileFormat::VARIANTS.iter().filter(|name| !["wav", "sigmf", "flac", "sdriq"].contains(name));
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
}
