//! A folder of consecutive recordings, such as an archive, as one timeline.

use std::cmp::Reverse;
use std::path::PathBuf;

use ozyd_dsp::Hz;
use ozyd_formats::sigmf::META_EXTENSION;
use ozyd_ring::Flags;
use walkdir::WalkDir;

use super::FileSettings;
use super::part::{Part, span};
use super::rate_and_centers::CENTER_TOLERANCE;
use super::stretches::{LONGEST_GAP_SECONDS, STEP_SECONDS, lateness};
use crate::SettingError;

const MOST_FILES: usize = 1_000_000;
const MOST_WARNINGS: usize = 20;

impl FileSettings {
    /// In the order in which they play. What cannot be played is a gap, and is told in `warnings`.
    pub(super) fn parts_in_folder(&self, warnings: &mut Vec<String>) -> Result<Vec<Part>, SettingError> {
        let (mut parts, mut refusal) = (Vec::new(), None);
        for path in self.candidates()? {
            match (Self { path, start_time: None, ..self.clone() }).part() {
                Ok(part) => parts.push(part),
                Err(error) => {
                    // A file of no known format is no recording, such as a log or an archive's index.
                    let is_recording = error.key != "format";
                    warnings.extend(is_recording.then(|| format!("{}, so it is left out", error.problem)));
                    refusal = refusal.or(Some(error).filter(|_| is_recording));
                }
            }
        }
        if parts.is_empty() {
            let fix = "name a folder of recordings; bare samples need their `format`";
            let nothing = || SettingError::new("path", format!("{} holds no recording", self.path.display()), fix);
            return Err(refusal.unwrap_or_else(nothing));
        }
        self.date(&mut parts, warnings)?;
        let parts = self.of_one_kind(self.between(parts)?, warnings);
        let parts = joined(parts, warnings);

        let mut told = Vec::new();
        for part in &parts {
            for warning in &part.warnings {
                if !told.contains(&warning) {
                    told.push(warning);
                    warnings.push(format!("{}: {warning}", part.location.path.display()));
                }
            }
        }
        if let excess @ 1.. = warnings.len().saturating_sub(MOST_WARNINGS) {
            warnings.splice(MOST_WARNINGS.., [format!("and {excess} more warnings")]);
        }
        Ok(parts)
    }

    /// In the order of their names, with numbers in their natural order.
    fn candidates(&self) -> Result<Vec<PathBuf>, SettingError> {
        let is_hidden =
            |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes()[0] == b'.';
        let mut paths = Vec::new();
        for entry in WalkDir::new(&self.path).follow_links(true).into_iter().filter_entry(|entry| !is_hidden(entry)) {
            // An archive removes its oldest files while it is looked through.
            let Ok(entry) = entry else { continue };
            let has_samples = entry.file_type().is_file() && entry.metadata().is_ok_and(|file| file.len() > 0);
            if has_samples && entry.path().extension().is_none_or(|extension| extension != META_EXTENSION) {
                paths.push(entry.into_path());
            }
            if paths.len() > MOST_FILES {
                let problem = format!("{} holds over {MOST_FILES} files", self.path.display());
                return Err(SettingError::new("path", problem, "name one of the folders in it"));
            }
        }
        paths.sort_by(|a, b| (a.as_os_str().len(), a).cmp(&(b.as_os_str().len(), b)));
        Ok(paths)
    }

    /// Gives each a start, and sorts them by that.
    fn date(&self, parts: &mut Vec<Part>, warnings: &mut Vec<String>) -> Result<(), SettingError> {
        let shown = self.path.display();
        match (parts.iter().any(|part| part.start_time.is_some()), self.start_time) {
            (true, Some(_)) => {
                let problem = format!("the recordings in {shown} have times of their own");
                return Err(SettingError::new(
                    "start_time",
                    problem,
                    "remove `start_time`; `from` picks where to begin",
                ));
            }
            (true, None) => {
                let undated = parts.extract_if(.., |part| part.start_time.is_none());
                warnings.extend(
                    undated.map(|part| format!("{} has no time, so it is left out", part.location.path.display())),
                );
                parts.sort_by_key(|part| part.start_time);
            }
            (false, Some(start)) => {
                _ = parts.iter_mut().fold(start, |time, part| {
                    part.start_time = Some(time);
                    part.end_time(time)
                });
            }
            (false, None) => {
                let fix = "set `time_zone` if their names give local time, or `start_time` to play them in the order of their names";
                return Err(SettingError::new("start_time", format!("the recordings in {shown} have no times"), fix));
            }
        }
        Ok(())
    }

    /// Those that can play as one source: the ones at `center`, or else the ones that last longest.
    fn of_one_kind(&self, parts: Vec<Part>, warnings: &mut Vec<String>) -> Vec<Part> {
        let mut kinds: Vec<Vec<Part>> = Vec::new();
        for part in parts {
            let is_alike = |other: &Part| {
                let has_same_samples =
                    (other.decoding.layout(), other.stated.0) == (part.decoding.layout(), part.stated.0);
                has_same_samples && (self.follows_retunes || other.stated.1 == part.stated.1)
            };
            match kinds.iter_mut().find(|kind| is_alike(&kind[0])) {
                Some(kind) => kind.push(part),
                None => kinds.push(vec![part]),
            }
        }
        kinds.sort_by_cached_key(|kind| {
            let mut centers = self.center.iter().zip(&kind[0].stated.1);
            let is_meant = centers.all(|(&asked, &stated)| (asked - stated).abs() < CENTER_TOLERANCE);
            let seconds: f64 = kind.iter().map(|part| part.samples() as f64 / part.clock_rate).sum();
            Reverse((is_meant, (seconds * 1e3) as u64))
        });
        let limit = if self.follows_retunes { "one number of receivers" } else { "one set of centres" };
        for kind in &kinds[1..] {
            let (Part { stated: (rate, centers), .. }, [from, to]) = (&kind[0], span(kind));
            let centers = centers.iter().map(Hz::to_string).collect::<Vec<_>>().join(", ");
            warnings.push(format!(
                "what it holds at {centers} and {} is left out, since a source has one rate and {limit}; to have that, go from {from:.0} to {to:.0}",
                rate.unwrap_or(kind[0].rate)
            ));
        }
        kinds.swap_remove(0)
    }

    /// Trims them to `from` and `to`. They are in order.
    pub(super) fn between(&self, mut parts: Vec<Part>) -> Result<Vec<Part>, SettingError> {
        let (key, shown) = (if self.from.is_some() { "from" } else { "to" }, self.path.display());
        if self.from.or(self.to).is_none() {
            return Ok(parts);
        } else if let Some((from, to)) = self.from.zip(self.to).filter(|(from, to)| from >= to) {
            return Err(SettingError::new(
                "to",
                format!("{to} is not after {from}"),
                "give the earlier time as `from`",
            ));
        } else if parts[0].start_time.is_none() {
            return Err(SettingError::new(key, format!("{shown} states no time"), "set `start_time`"));
        }
        let [first, last] = span(&parts);
        parts.iter_mut().for_each(|part| part.trim(self.from, self.to));
        parts.retain(|part| !part.stretches.is_empty());
        let nothing = || {
            let fix = format!("its recordings lie between {first:.0} and {last:.0}");
            SettingError::new(key, format!("{shown} holds nothing of that time"), fix)
        };
        Some(parts).filter(|parts| !parts.is_empty()).ok_or_else(nothing)
    }
}

/// Notes what is missing before each, and trims what the one before it has had already.
fn joined(parts: Vec<Part>, warnings: &mut Vec<String>) -> Vec<Part> {
    let mut all: Vec<Part> = Vec::new();
    for mut part in parts {
        let Some(((before, began), start)) = all.last().and_then(|it| Some((it, it.start_time?))).zip(part.start_time)
        else {
            all.push(part);
            continue;
        };
        let (rate, elapsed) = (part.clock_rate, before.end_time(began).duration_since(began).as_secs_f64());
        let late = lateness(began, start, elapsed);
        // An index is exact, but counts from elsewhere after a restart.
        let indices = before.first_index.zip(part.first_index);
        let by_index =
            indices.map(|(from, to)| (i128::from(to) - i128::from(from) - i128::from(before.samples())) as f64);
        let by_index = by_index.filter(|samples| (samples / rate - late).abs() < STEP_SECONDS);
        let jump = by_index.unwrap_or((late * rate).round());
        if jump < 0.0 {
            let (shown, seconds) = (part.location.path.display(), -jump / rate);
            warnings
                .push(format!("{shown} begins {seconds:.3} s before the one before it ends, so that much is left out"));
            part.trim(Some(part.later(start, -jump as u64)), None);
        }
        let Some(first) = part.stretches.first_mut() else { continue };
        let is_believable = jump <= LONGEST_GAP_SECONDS * rate;
        first.boundary.missing = if is_believable { jump as u64 } else { 0 };
        first.boundary.flags.set(Flags::TIME_STEP, !is_believable || first.boundary.flags.contains(Flags::TIME_STEP));
        if jump != 0.0 && by_index.is_none() {
            first.boundary.flags |= Flags::PHASE_BREAK;
        }
        // A time in whole seconds that fits the samples says less than they do.
        first.boundary.utc = part.start_time.filter(|time| time.subsec_nanosecond() != 0 || late != 0.0);
        all.push(part);
    }
    all
}
