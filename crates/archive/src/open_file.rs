//! The recording that an archive is writing.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_formats::sigmf::{Annotation, Archived, Capture, DATA_EXTENSION, META_EXTENSION, Metadata};
use ozyd_outputs::disk::naming;
use ozyd_outputs::file::{Contents, IfExists, create, raw, replace};
use ozyd_outputs::host_clock;
use ozyd_ring::{Anchor, Conditions, Flags, OUTAGE_AFTER, Ring};

use crate::index::Entry;
use crate::recording::EVENTS;
use crate::{Archive, Excerpt, Run};

/// A new capture restates the time once counting samples would be this far off.
const DRIFT_SECONDS: f64 = 100e-6;
/// A file that would be shorter than this goes on to the next boundary.
const SHORTEST_SECONDS: f64 = 0.5;
/// The metadata is written whole each time, so a file ends when it has this many captures and annotations.
const MOST_ENTRIES: usize = 2000;

/// What all the recordings of one run have in common.
pub(crate) struct Template {
    pub ring: Arc<Ring>,
    pub archived: Archived,
    pub file_time: Duration,
    pub if_exists: IfExists,
    pub has_host_time: bool,
}

pub(crate) struct OpenFile {
    pub entry: Entry,
    /// The index at which the next file takes over, on a whole multiple of the files' length.
    pub due_end: u64,
    path: PathBuf,
    file: File,
    metadata: Metadata,
    /// Those of the receivers that are not spare.
    centers: Vec<Hz>,
    samples: u64,
    /// As the latest capture states them.
    stated: Option<Conditions>,
    has_host_time: bool,
}

impl OpenFile {
    /// For samples that start with `first`. `centers` are the latest known of the receivers that are not spare.
    pub fn create(archive: &Arc<Archive>, template: &Template, first: &Excerpt, centers: &[Hz]) -> io::Result<Self> {
        let (index, ring) = (first.samples.start, &template.ring);
        let utc = first.conditions.anchor.utc_at(index, 0.0);
        let latest = archive.with_index(|index| index.newest())?.map_or(0, |entry| entry.sequence);
        // With the clock in it, the order holds even while a lost index is being made again.
        let sequence = Timestamp::now().as_millisecond().max(latest.saturating_add(1));

        let wanted = archive.folder().join(format!("{}.{DATA_EXTENSION}", utc.strftime("%F/%Y%m%dT%H%M%S%.3fZ")));
        let (file, path) =
            create(&wanted, Contents::Frames, template.if_exists).map_err(|error| naming(&wanted, error))?;
        let name = path.strip_prefix(archive.folder()).expect("it was joined to that").to_string_lossy().into();
        let mut all_centers = centers.to_vec();
        all_centers.resize(ring.layout().receivers, Hz::ZERO);
        let mut metadata = raw::metadata(&archive.owner, ring, &all_centers);
        metadata.global.archive = Some(Archived { sequence, ..template.archived });

        let length = template.file_time.as_secs_f64();
        let into = utc.as_nanosecond().rem_euclid(template.file_time.as_nanos() as i128) as f64 / 1e9;
        let left = length - into + if length - into < SHORTEST_SECONDS { length } else { 0.0 };
        let entry =
            Entry { name, sequence, run: Run(template.archived.run), end_index: index, times: [utc; 2], bytes: 0 };
        let due_end = index + (left * ring.rate().as_f64()).ceil() as u64;
        let (centers, has_host_time) = (centers.into(), template.has_host_time);
        Ok(Self { entry, due_end, path, file, metadata, centers, samples: 0, stated: None, has_host_time })
    }

    /// Whether `next` belongs in this file.
    pub fn takes(&self, next: &Excerpt, centers: &[Hz], rate: Hz) -> bool {
        let missing = (next.samples.start - self.entry.end_index) as f64 / rate.as_f64();
        next.samples.start < self.due_end
            && missing <= OUTAGE_AFTER.as_secs_f64()
            && !next.conditions.flags.contains(Flags::TIME_STEP)
            && self.centers == centers
            && self.metadata.captures.len() + self.metadata.annotations.len() < MOST_ENTRIES
    }

    /// After an error the file ends where it did before, and is of no more use.
    pub fn append(&mut self, excerpt: &Excerpt, rate: Hz) -> io::Result<()> {
        let written = self.write(excerpt, rate).inspect_err(|_| drop(self.file.set_len(self.entry.bytes)));
        written.map_err(|error| naming(&self.path, error))?;
        self.samples += excerpt.samples.end - excerpt.samples.start;
        self.entry.bytes += excerpt.frames.len() as u64;
        self.entry.end_index = excerpt.samples.end;
        self.entry.times[1] = excerpt.conditions.anchor.utc_at(excerpt.samples.end, 0.0);
        Ok(())
    }

    /// Fails if the file has been moved or removed, or its disk unmounted, since no replay would find what is written to it.
    pub fn check(&self) -> io::Result<()> {
        self.path.metadata().map(drop).map_err(|error| naming(&self.path, error))
    }

    /// Returns its entry, unless it holds nothing and has been removed.
    pub fn close(self) -> Option<Entry> {
        if self.entry.bytes == 0 {
            Contents::Frames.files(&self.path).iter().for_each(|file| drop(std::fs::remove_file(file)));
        }
        Some(self.entry).filter(|entry| entry.bytes > 0)
    }

    /// The metadata goes first, so that no sample is ever on the disk without its index and its marks.
    fn write(&mut self, excerpt: &Excerpt, rate: Hz) -> io::Result<()> {
        if self.restate(excerpt, rate) | self.annotate(excerpt) {
            replace(&self.path.with_extension(META_EXTENSION), |file| file.write_all(&self.metadata.to_json()))?;
        }
        self.file.write_all_at(&excerpt.frames, self.entry.bytes)
    }

    /// Starts a capture unless the latest still holds. Returns whether it did.
    fn restate(&mut self, Excerpt { samples, conditions, .. }: &Excerpt, rate: Hz) -> bool {
        let (index, utc) = (samples.start, conditions.anchor.utc_at(samples.start, 0.0));
        let clock_synchronized = host_clock::was_synchronized_for(utc, self.has_host_time);
        let is_same_clock = self.metadata.captures.last().is_some_and(|it| it.clock_synchronized == clock_synchronized);
        let holds = self.stated.as_ref().is_some_and(|stated| {
            let drift = stated.anchor.utc_at(index, 0.0).duration_since(utc).as_secs_f64();
            let is_same = stated.gain == conditions.gain && stated.centers == conditions.centers;
            is_same && is_same_clock && index == self.entry.end_index && drift.abs() < DRIFT_SECONDS
        });
        if !holds {
            let anchor = Anchor { index, utc, samples_per_second: rate.as_f64() };
            self.stated = Some(Conditions { anchor, ..conditions.clone() });
            self.metadata.captures.push(Capture {
                sample_start: self.samples,
                global_index: Some(index),
                frequency: self.centers.first().map(|center| center.as_f64()),
                datetime: Some(utc.to_string()),
                gain_db: conditions.gain.db,
                calibration_db: conditions.gain.calibration_db,
                clock_synchronized,
                centers: conditions.centers.iter().map(|center| center.map(Hz::as_f64)).collect(),
                ..Capture::default()
            });
        }
        !holds
    }

    /// Returns whether there was anything to note.
    fn annotate(&mut self, Excerpt { samples, conditions, .. }: &Excerpt) -> bool {
        for (flag, event) in EVENTS.into_iter().filter(|&(flag, _)| conditions.flags.contains(flag)) {
            let count = if Flags::AT_START.contains(flag) { 1 } else { samples.end - samples.start };
            let latest = self.metadata.annotations.iter_mut().rfind(|annotation| annotation.event == Some(event));
            match latest.and_then(|it| Some((it.sample_start, it.sample_count.as_mut()?))) {
                Some((start, earlier)) if start + *earlier == self.samples => *earlier += count,
                _ => self.metadata.annotations.push(Annotation {
                    sample_start: self.samples,
                    sample_count: Some(count),
                    label: Some(event.label().into()),
                    event: Some(event),
                }),
            }
        }
        !conditions.flags.is_empty()
    }
}
