//! When a recording starts, from its settings, its header and its name.

use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use ozyd_dsp::Hz;
use ozyd_formats::read::NamedTime;

use super::FileSettings;
use super::recording::InputFile;
use crate::SettingError;

/// A recorder reads the clock once for the name and again for the header.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(3);
/// Every time zone is a whole number of these from UTC.
const ZONE_STEP_SECONDS: i64 = 900;
const FURTHEST_ZONE: SignedDuration = SignedDuration::from_hours(14);

/// The time of the first sample.
#[derive(Clone, Copy)]
pub(super) enum StartTime {
    /// The file's own, so its later times hold too.
    Stated(Timestamp),
    /// In place of the file's own.
    Set(Timestamp),
    /// With the time in its name, if that has no known zone.
    Unknown(Option<DateTime>),
}

impl StartTime {
    pub fn time(self) -> Option<Timestamp> {
        match self {
            Self::Stated(time) | Self::Set(time) => Some(time),
            Self::Unknown(_) => None,
        }
    }

    /// For a recording that plays alone.
    pub fn warning(self) -> Option<String> {
        let Self::Unknown(named) = self else { return None };
        Some(match named {
            Some(time) => format!(
                "its name gives {time} in no known zone, so it is dated from when it starts to play; set `time_zone`"
            ),
            None => "it states no time, so it is dated from when it starts to play; set `start_time`".into(),
        })
    }
}

impl FileSettings {
    pub(super) fn start(
        &self,
        recording: &InputFile,
        rate: Hz,
        warnings: &mut Vec<String>,
    ) -> Result<StartTime, SettingError> {
        let stated = &recording.stated;
        let in_file = stated.captures.iter().find_map(|capture| {
            capture.utc?.checked_sub(Duration::try_from_secs_f64(capture.position as f64 / rate.as_f64()).ok()?).ok()
        });
        match (self.start_time, in_file, recording.name.time) {
            (Some(set), in_file, named) => {
                let own = in_file.or(named.and_then(NamedTime::utc));
                let differing = own.filter(|&own| set.duration_since(own).abs() > TOLERANCE);
                warnings.extend(
                    differing.map(|own| format!("it starts at {own}, but `start_time` gives {set}, which is used")),
                );
                Ok(StartTime::Set(set))
            }
            // ozyd names a file for its slot, which may have begun before the first sample.
            (None, Some(in_file), Some(named)) if !stated.is_own => {
                self.reconciled(in_file, stated.is_zone_unstated, named, warnings)
            }
            (None, Some(in_file), _) => Ok(StartTime::Stated(in_file)),
            (None, None, Some(NamedTime::Utc(utc))) => Ok(StartTime::Set(utc)),
            (None, None, Some(NamedTime::Local(local))) => self.in_zone(local).map(StartTime::Set),
            (None, None, Some(NamedTime::Unzoned(time))) if self.time_zone.is_some() => {
                self.in_zone(time).map(StartTime::Set)
            }
            (None, None, Some(NamedTime::Unzoned(time))) => Ok(StartTime::Unknown(Some(time))),
            (None, None, None) => Ok(StartTime::Unknown(None)),
        }
    }

    fn reconciled(
        &self,
        in_file: Timestamp,
        is_zone_unstated: bool,
        named: NamedTime,
        warnings: &mut Vec<String>,
    ) -> Result<StartTime, SettingError> {
        let header = Offset::UTC.to_datetime(in_file);
        let (clock, shown) = match named {
            NamedTime::Utc(utc) => (Offset::UTC.to_datetime(utc), utc.to_string()),
            NamedTime::Local(time) | NamedTime::Unzoned(time) => (time, time.to_string()),
        };
        let ahead = clock.duration_since(header);
        let steps = (ahead.as_secs_f64() / ZONE_STEP_SECONDS as f64).round() as i64;
        let zone = SignedDuration::from_secs(steps * ZONE_STEP_SECONDS);
        let (rest, is_local) = (ahead - zone, named.utc().is_none());
        let may_be_zone = steps == 0 || zone.abs() <= FURTHEST_ZONE && (is_local || is_zone_unstated);
        if rest.abs() > TOLERANCE || !may_be_zone {
            warnings.push(format!("its name gives a start of {shown}, but the file gives {in_file}, which is used"));
            return Ok(StartTime::Stated(in_file));
        }
        let moved = |by| Ok(StartTime::Set(in_file.checked_add(by).unwrap_or(in_file)));
        match (is_zone_unstated, is_local, steps) {
            // SDRangel writes local time into the header, and UTC into the name.
            (true, false, _) if steps != 0 => moved(zone),
            (true, true, 0) if self.time_zone.is_some() => self.in_zone(header).map(StartTime::Set),
            (true, true, 0) => {
                warnings.push(format!("its start, {header}, is taken for UTC; if it is local time, set `time_zone`"));
                Ok(StartTime::Stated(in_file))
            }
            // SDR Console has its milliseconds only in the name.
            _ if in_file.subsec_nanosecond() == 0 && rest.is_positive() && rest.as_secs() == 0 => moved(rest),
            _ => Ok(StartTime::Stated(in_file)),
        }
    }

    fn in_zone(&self, local: DateTime) -> Result<Timestamp, SettingError> {
        let problem = format!("the name of {} gives {local} in local time", self.path.display());
        let Some(zone) = &self.time_zone else {
            let fix = "add time_zone = \"local\" if it was recorded in this computer's zone, or a zone such as \
                       \"Europe/Berlin\", or give start_time";
            return Err(SettingError::new("time_zone", problem, fix));
        };
        zone.to_ambiguous_timestamp(local).unambiguous().map_err(|_| {
            SettingError::new("start_time", format!("{problem}, just when the clocks changed"), "give start_time")
        })
    }
}
