//! Reads one run of a source forwards, wherever its samples lie.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ozyd_ring::{Conditions, Reader, Ring};

use crate::excerpt::Overwritten;
use crate::recording::Recording;
use crate::{Archive, Excerpt, Run};

pub enum Read<'a> {
    /// It starts at the index that was asked for. What is held nowhere is a gap.
    Excerpt(&'a Excerpt),
    /// The source has not come so far yet.
    Pending,
    Ended,
}

pub struct Cursor {
    run: Run,
    memory: Option<Reader>,
    archive: Option<Arc<Archive>>,
    /// The one that was read last, or that comes after a gap.
    recording: Option<Recording>,
    excerpt: Excerpt,
}

impl Cursor {
    /// `ring` is the run's own, if that is still in memory.
    pub fn new(run: Run, ring: Option<Arc<Ring>>, archive: Option<Arc<Archive>>) -> Self {
        Self { run, memory: ring.map(Reader::trailing), archive, recording: None, excerpt: Excerpt::default() }
    }

    /// The first stretch of `wanted`. It may wait for the disk.
    pub fn read(&mut self, wanted: Range<u64>) -> Read<'_> {
        let mut in_memory = None;
        if let Some(reader) = &mut self.memory {
            let available = reader.wait_for(0, Duration::ZERO);
            if wanted.start >= available.samples {
                return if available.finished { Read::Ended } else { Read::Pending };
            }
            match self.excerpt.take(reader, wanted.clone(), available.samples) {
                Ok(()) => {
                    self.recording = None;
                    return Read::Excerpt(&self.excerpt);
                }
                Err(Overwritten(oldest)) => in_memory = Some((oldest, reader.ring().conditions(wanted.start).0)),
            }
        }
        if self.read_from_disk(&wanted) {
            // The ring may hold what the disk lacks.
            if let Some((oldest, _)) = in_memory.filter(|_| self.excerpt.frames.is_empty()) {
                self.excerpt.samples.end = self.excerpt.samples.end.min(oldest);
            }
        } else if let Some((oldest, conditions)) = in_memory {
            // The ring has forgotten where its receivers were.
            let centers = vec![None; conditions.centers.len()];
            self.excerpt.make_gap(wanted.start..oldest, Conditions { centers, ..conditions });
        } else {
            return Read::Ended;
        }
        Read::Excerpt(&self.excerpt)
    }

    /// Returns whether the disk has anything of the run from there on.
    fn read_from_disk(&mut self, wanted: &Range<u64>) -> bool {
        let Some(archive) = &self.archive else { return false };
        if self.recording.as_ref().is_none_or(|recording| recording.indices().end <= wanted.start) {
            self.recording =
                archive.in_run(self.run, wanted.start).inspect_err(|error| archive.warn(error)).ok().flatten();
        }
        let Some(recording) = &self.recording else { return false };
        if let Err(error) = recording.read(wanted.clone(), &mut self.excerpt) {
            archive.warn_unreadable(recording.name(), &error);
            self.excerpt.make_gap(wanted.start..recording.indices().end, recording.conditions(wanted.start));
        }
        true
    }
}
