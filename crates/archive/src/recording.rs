//! One of an archive's recordings, as its metadata and its length describe it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use ozyd_dsp::{Geometry, Hz, Latency};
use ozyd_formats::read::read_frames;
use ozyd_formats::sigmf::{self, Archived, META_EXTENSION, Metadata, SampleEvent};
use ozyd_ring::{Anchor, Conditions, Flags, Gain};

use crate::index::Entry;
use crate::{Excerpt, Run, VERSION};

/// The flags that annotations stand for. A gap has no samples, and shows as a jump of the index.
pub(crate) const EVENTS: [(Flags, SampleEvent); 3] = [
    (Flags::OVERLOAD, SampleEvent::Overload),
    (Flags::PHASE_BREAK, SampleEvent::PhaseBreak),
    (Flags::TIME_STEP, SampleEvent::TimeStep),
];
/// Indices stay far enough below the limit of their type for any sum.
const MOST_INDEX: u64 = 1 << 60;

/// A sample in an archive, with what it takes to replay from there.
#[derive(Clone, Debug)]
pub struct Place {
    pub run: Run,
    pub index: u64,
    pub utc: Timestamp,
    /// With no computed receivers.
    pub geometry: Geometry,
    pub centers: Vec<Option<Hz>>,
    pub spare_receivers: usize,
}

/// Samples that follow one another, both in the file and on the timeline.
struct Capture {
    /// Of its first sample in the file.
    position: u64,
    indices: Range<u64>,
    conditions: Conditions,
}

pub(crate) struct Recording {
    /// From the archive's folder.
    name: String,
    file: File,
    archived: Archived,
    geometry: Geometry,
    /// Never empty; ascending.
    captures: Vec<Capture>,
    /// By their positions in the file.
    events: Vec<(Range<u64>, Flags)>,
}

fn damaged(cause: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause.to_string())
}

impl Recording {
    /// Samples count as far as whole frames of them are in the file, which a kill or a power cut may have cut short.
    pub fn open(folder: &Path, name: &str) -> io::Result<Self> {
        let path = folder.join(name);
        let file = File::open(&path)?;
        // Metadata is saved before its samples, so what is read now describes all of these.
        let bytes = file.metadata()?.len();
        let json = fs::read(path.with_extension(META_EXTENSION))?;
        let Metadata { global, captures, annotations } =
            serde_json::from_slice(&json).map_err(|error| damaged(format!("its metadata is damaged: {error}")))?;
        let ((archived, frames), rate) = (global.archive.zip(global.frames).zip(global.sample_rate))
            .ok_or_else(|| damaged("it is no archive's recording"))?;
        if archived.version > VERSION {
            return Err(damaged(format!("it has version {}, which is a later ozyd's", archived.version)));
        }
        let (layout, _) = read_frames(&frames)?;
        let latency = if archived.lowest_latency { Latency::Lowest } else { Latency::Normal };
        let geometry = Geometry::new(layout, Hz::from_f64(rate), latency).map_err(damaged)?;
        let geometry = Geometry { usable_offset: archived.usable_offset.map(Hz::from_f64), ..geometry };

        let samples = bytes / layout.frame_bytes as u64 * layout.rows as u64;
        let ends = captures.iter().skip(1).map(|next| next.sample_start.min(samples)).chain([samples]);
        let held = captures
            .iter()
            .zip(ends)
            .enumerate()
            .filter(|(at, (capture, end))| *at == 0 || capture.sample_start < *end);
        let captures: Option<Vec<_>> = held.map(|(_, (capture, end))| Capture::read(capture, end, &geometry)).collect();
        let is_ascending = |captures: &Vec<Capture>| captures.is_sorted_by(|a, b| a.indices.end <= b.indices.start);
        let captures = captures.filter(|captures| !captures.is_empty() && is_ascending(captures));
        let captures = captures.filter(|_| archived.spare_receivers <= layout.receivers);
        let events = annotations.iter().filter_map(|annotation| {
            let &(flag, _) = EVENTS.iter().find(|&&(_, event)| Some(event) == annotation.event)?;
            Some((annotation.sample_start..annotation.sample_start.checked_add(annotation.sample_count?)?, flag))
        });
        let captures = captures.ok_or_else(|| damaged("its captures do not fit together"))?;
        Ok(Self { name: name.into(), file, archived, geometry, captures, events: events.collect() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn indices(&self) -> Range<u64> {
        self.captures[0].indices.start..self.captures[self.captures.len() - 1].indices.end
    }

    pub fn entry(&self) -> io::Result<Entry> {
        let (indices, Archived { run, sequence, .. }) = (self.indices(), self.archived);
        let times = [indices.start, indices.end].map(|index| self.conditions(index).anchor.utc_at(index, 0.0));
        let bytes = self.file.metadata()?.len();
        Ok(Entry { name: self.name.clone(), sequence, run: Run(run), end_index: indices.end, times, bytes })
    }

    /// The sample during which it was `time`, or else the nearest.
    pub fn place_at(&self, time: Timestamp) -> Place {
        let next = self.captures.partition_point(|capture| capture.conditions.anchor.utc <= time).max(1);
        let anchor = self.captures[next - 1].conditions.anchor;
        // Times are rounded to nanoseconds.
        let later = (time.duration_since(anchor.utc).as_secs_f64() + 1e-9) * anchor.samples_per_second;
        let end = self.captures.get(next).map_or(self.indices().end, |capture| capture.indices.start);
        self.place(anchor.index.saturating_add(later as u64).min(end.saturating_sub(1)).max(anchor.index))
    }

    pub fn place(&self, index: u64) -> Place {
        let (Conditions { anchor, centers, .. }, Archived { run, spare_receivers, .. }) =
            (self.conditions(index), self.archived);
        Place {
            run: Run(run),
            index,
            utc: anchor.utc_at(index, 0.0),
            geometry: self.geometry,
            centers,
            spare_receivers,
        }
    }

    /// Those of the capture that holds `index`, or else of the one before it or the first.
    pub fn conditions(&self, index: u64) -> Conditions {
        let next = self.captures.partition_point(|capture| capture.indices.start <= index).max(1);
        self.captures[next - 1].conditions.clone()
    }

    /// The first stretch of `wanted`, which starts before the recording's end.
    pub fn read(&self, wanted: Range<u64>, excerpt: &mut Excerpt) -> io::Result<()> {
        let (start, layout) = (wanted.start, self.geometry.layout);
        let capture = &self.captures[self.captures.partition_point(|capture| capture.indices.end <= start)];
        let (mut conditions, rows) = (self.conditions(start), layout.rows as u64);
        let first_whole = capture.indices.start + start.saturating_sub(capture.indices.start).next_multiple_of(rows);
        if start < first_whole {
            excerpt.make_gap(start..first_whole, conditions);
            return Ok(());
        }
        let position = capture.position + start - capture.indices.start;
        let mut samples = wanted.end.min(capture.indices.end) - start;
        for (positions, flag) in self.events.iter().filter(|(positions, _)| positions.end > position) {
            let holds = positions.start <= position;
            conditions.flags |= if holds { *flag } else { Flags::empty() };
            samples = samples.min(if holds { positions.end } else { positions.start } - position);
        }
        let frames = samples.div_ceil(rows);
        excerpt.frames.resize(frames as usize * layout.frame_bytes, 0);
        (excerpt.samples, excerpt.conditions) = (start..start + frames * rows, conditions);
        self.file.read_exact_at(&mut excerpt.frames, position / rows * layout.frame_bytes as u64)
    }
}

impl Capture {
    /// `end` is the position after its last sample.
    fn read(stated: &sigmf::Capture, end: u64, geometry: &Geometry) -> Option<Self> {
        let (position, index) = (stated.sample_start, stated.global_index.filter(|&index| index < MOST_INDEX)?);
        let utc = stated.datetime.as_ref()?.parse().ok()?;
        let conditions = Conditions {
            anchor: Anchor { index, utc, samples_per_second: geometry.rate.as_f64() },
            flags: Flags::empty(),
            gain: Gain { db: stated.gain_db, calibration_db: stated.calibration_db },
            centers: stated.centers.iter().map(|center| center.map(Hz::from_f64)).collect(),
        };
        let fits =
            position.is_multiple_of(geometry.layout.rows as u64) && stated.centers.len() == geometry.layout.receivers;
        Some(Self { position, indices: index..index + end.checked_sub(position)?, conditions }).filter(|_| fits)
    }
}
