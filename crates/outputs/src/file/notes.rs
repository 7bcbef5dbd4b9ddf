//! Keeps a file's metadata in step with its samples.

use ozyd_formats::sigmf::{Annotation, Capture, Metadata, SampleEvent};

use super::conditions::Conditions;
use super::run::{Position, RecordedStream, Run};
use ozyd_protocols::frame::Flags;

/// A new capture restates the time once counting samples would be this far off.
const DRIFT_SECONDS: f64 = 0.01;
/// Overloads come in swarms, and so does clipping. Those this close together make one annotation.
const SWARM_SECONDS: f64 = 0.1;
/// Past the first number of annotations, that reach doubles with each of the second, so a stormy day fits one file.
const SWARM_GROWTH: (usize, f64) = (2000, 200.0);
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
    /// Where the latest capture's first sample lies in the stream.
    start: Option<Position>,
    /// Where the latest annotation of each of the `EVENTS` is.
    latest: [Option<usize>; EVENTS.len()],
}

impl Notes {
    pub fn new(metadata: Metadata) -> Self {
        Self { metadata, start: None, latest: Default::default() }
    }

    /// Goes on with the metadata of a file of `samples`. After a crash, it may speak of more than those.
    pub fn resume(mut metadata: Metadata, samples: u64) -> Option<Self> {
        metadata.captures.retain(|capture| capture.sample_start < samples.max(1));
        metadata.annotations.retain(|annotation| annotation.sample_start < samples);
        for Annotation { sample_start, sample_count, .. } in &mut metadata.annotations {
            *sample_count = sample_count.map(|count| count.min(samples - *sample_start));
        }
        let capture = metadata.captures.last()?;
        let start = Position { index: capture.global_index?, utc: capture.datetime.as_ref()?.parse().ok()? };
        let latest = EVENTS.map(|(_, event)| metadata.annotations.iter().rposition(|it| it.event == Some(event)));
        Some(Self { metadata, start: Some(start), latest })
    }

    pub fn is_full(&self) -> bool {
        self.metadata.captures.len() + self.metadata.annotations.len() >= MOST_ENTRIES
    }

    /// That of the latest capture.
    pub fn full_scale(&self) -> f64 {
        self.metadata.captures.last().and_then(|capture| capture.full_scale).unwrap_or(1.0)
    }

    /// Where the sample `at` lies in the stream, by the latest capture.
    pub fn position(&self, at: u64, track: &RecordedStream) -> Option<Position> {
        Some(self.start?.after(at - self.metadata.captures.last()?.sample_start, track))
    }

    /// Takes note of a run that starts `at` samples into the file. Returns whether the metadata has changed.
    pub fn add(&mut self, at: u64, run: &Run, track: &RecordedStream) -> bool {
        let carries_on = self.carries_on(at, run, track);
        if !carries_on {
            self.start = Some(run.start());
            let exact_center = self.metadata.global.frames.as_ref().map(|frames| frames.centers[0]);
            self.metadata.captures.pop_if(|empty| empty.sample_start == at);
            self.metadata.captures.push(Capture {
                sample_start: at,
                global_index: Some(run.index),
                frequency: exact_center.or(Some(run.frequency.as_f64())),
                datetime: Some(run.utc.to_string()),
                full_scale: Some(run.full_scale).filter(|&full_scale| full_scale != 1.0),
                ..run.conditions.capture()
            });
        }

        let annotations = &mut self.metadata.annotations;
        for ((flag, event), latest) in EVENTS.into_iter().zip(&mut self.latest) {
            if !run.flags.contains(flag) {
                continue;
            }
            let end = at + if Flags::AT_START.contains(flag) { 1 } else { run.samples };
            let doublings = annotations.len().saturating_sub(SWARM_GROWTH.0) as f64 / SWARM_GROWTH.1;
            let is_swarming = matches!(event, SampleEvent::Overload | SampleEvent::Clipped);
            let reach = if is_swarming { SWARM_SECONDS * doublings.exp2() } else { 0.0 };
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

    /// Whether the latest capture is true of `run` too. Zeros were taken under no conditions.
    fn carries_on(&self, at: u64, run: &Run, track: &RecordedStream) -> bool {
        self.position(at, track).zip(self.metadata.captures.last()).is_some_and(|(due, capture)| {
            let is_on_time = run.utc.duration_since(due.utc).as_secs_f64().abs() < DRIFT_SECONDS;
            (due.index == run.index && is_on_time && !run.flags.contains(Flags::TIME_STEP))
                && self.full_scale() == run.full_scale
                && (run.flags.contains(Flags::GAP) || Conditions::of(capture) == run.conditions)
        })
    }
}
