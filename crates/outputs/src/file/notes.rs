//! Keeps a file's metadata in step with its samples.

use jiff::Timestamp;
use ozyd_formats::sigmf::{Annotation, Capture, Metadata, SampleEvent};

use super::run::{RecordedStream, Run};
use ozyd_protocols::frame::Flags;

/// A new capture restates the time once counting samples would be this far off.
const DRIFT_SECONDS: f64 = 0.01;
/// Overloads come in swarms, and so does clipping. Those this close together make one annotation.
const SWARM_SECONDS: f64 = 0.1;
/// The metadata is written whole each time, so a file ends when it has this many entries.
const MOST_ENTRIES: usize = 10_000;

const EVENTS: [(Flags, SampleEvent); 5] = [
    (Flags::GAP, SampleEvent::Gap),
    (Flags::OVERLOAD, SampleEvent::Overload),
    (Flags::CLIPPED, SampleEvent::Clipped),
    (Flags::PHASE_BREAK, SampleEvent::PhaseBreak),
    (Flags::TIME_STEP, SampleEvent::TimeStep),
];

pub struct Notes {
    pub metadata: Metadata,
    /// The latest capture's first sample, time and full scale.
    capture: Option<(u64, Timestamp, f64)>,
    /// Where the latest annotation of each of the `EVENTS` is.
    latest: [Option<usize>; EVENTS.len()],
}

impl Notes {
    pub fn new(metadata: Metadata) -> Self {
        Self { metadata, capture: None, latest: Default::default() }
    }

    pub fn is_full(&self) -> bool {
        self.metadata.captures.len() + self.metadata.annotations.len() >= MOST_ENTRIES
    }

    /// Takes note of a run that starts `at` samples into the file. Returns whether the metadata has changed.
    pub fn add(&mut self, at: u64, run: &Run, track: &RecordedStream) -> bool {
        let carries_on = self.capture.is_some_and(|(start, utc, full_scale)| {
            let drift = run.utc.duration_since(utc).as_secs_f64() - track.seconds(at - start);
            full_scale == run.full_scale && drift.abs() < DRIFT_SECONDS && !run.flags.contains(Flags::TIME_STEP)
        });
        if !carries_on {
            self.capture = Some((at, run.utc, run.full_scale));
            let exact_center = self.metadata.global.frames.as_ref().map(|frames| frames.centers[0]);
            self.metadata.captures.push(Capture {
                sample_start: at,
                global_index: Some(run.index),
                frequency: exact_center.or(Some(run.frequency.as_f64())),
                datetime: Some(run.utc.to_string()),
                full_scale: Some(run.full_scale).filter(|&full_scale| full_scale != 1.0),
                ..Capture::default()
            });
        }

        let annotations = &mut self.metadata.annotations;
        for ((flag, event), latest) in EVENTS.into_iter().zip(&mut self.latest) {
            if !run.flags.contains(flag) {
                continue;
            }
            let end = at + if Flags::AT_START.contains(flag) { 1 } else { run.samples };
            let reach = if matches!(event, SampleEvent::Overload | SampleEvent::Clipped) { SWARM_SECONDS } else { 0.0 };
            let is_near = |earlier: &&mut Annotation| {
                track.seconds(at - earlier.sample_start - earlier.sample_count.unwrap_or_default()) <= reach
            };
            if let Some(earlier) = latest.map(|position| &mut annotations[position]).filter(is_near) {
                earlier.sample_count = Some(end - earlier.sample_start);
            } else {
                *latest = Some(annotations.len());
                let (sample_count, label) = (Some(end - at), Some(event.label().into()));
                annotations.push(Annotation { sample_start: at, sample_count, label, event: Some(event) });
            }
        }
        !carries_on || !(run.flags - Flags::MISSED).is_empty()
    }
}
