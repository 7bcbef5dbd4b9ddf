//! Keeps a file's metadata in step with its samples.

use ozyd_formats::sigmf::{Annotation, Capture, Metadata, SampleEvent};

use super::conditions::Conditions;
use super::run::{Position, RecordedStream, Run};
use ozyd_protocols::frame::Flags;

/// A new capture restates the time once counting samples would be this far off.
const DRIFT_SECONDS: f64 = 0.01;
/// Overloads come in swarms, and so does clipping. Those this close together make one annotation.
const SWARM_SECONDS: f64 = 0.1;
/// Past the first number of those annotations, that reach doubles with each of the second, so a stormy day fits one file.
const SWARM_GROWTH: (usize, f64) = (2000, 200.0);
/// The metadata is written whole each time, so it is full with this many entries.
const MOST_ENTRIES: usize = 10_000;
/// A gap of up to this length, such as a lost packet's, is a dropout.
pub const DROPOUT_SECONDS: f64 = 0.25;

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
    /// How many annotations are of overloads or clipping.
    swarms: usize,
    full_at: usize,
}

fn is_swarming(event: SampleEvent) -> bool {
    matches!(event, SampleEvent::Overload | SampleEvent::Clipped)
}

impl Notes {
    pub fn new(metadata: Metadata) -> Self {
        let annotations = &metadata.annotations;
        let latest = EVENTS.map(|(_, event)| annotations.iter().rposition(|it| it.event == Some(event)));
        let swarms = annotations.iter().filter(|it| it.event.is_some_and(is_swarming)).count();
        Self { metadata, start: None, latest, swarms, full_at: MOST_ENTRIES }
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
        Some(Self { start: Some(start), ..Self::new(metadata) })
    }

    pub fn is_full(&self) -> bool {
        self.entries() >= self.full_at
    }

    /// Makes room by joining annotations that lie near each other. Captures and longer gaps stay, however many they are.
    pub fn condense(&mut self, track: &RecordedStream) {
        let (annotations, mut reach) = (&mut self.metadata.annotations, SWARM_SECONDS);
        let length = annotations.last().map_or(0.0, |last| track.seconds(last.sample_start));
        while annotations.len() > MOST_ENTRIES / 2 && reach < 2.0 * length {
            *annotations = joined(std::mem::take(annotations), reach, track);
            reach *= 2.0;
        }
        let full_at = MOST_ENTRIES.max(self.entries() + MOST_ENTRIES / 4);
        *self = Self { start: self.start, full_at, ..Self::new(std::mem::take(&mut self.metadata)) };
    }

    fn entries(&self) -> usize {
        self.metadata.captures.len() + self.metadata.annotations.len()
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
            let doublings = self.swarms.saturating_sub(SWARM_GROWTH.0) as f64 / SWARM_GROWTH.1;
            let reach = if is_swarming(event) { SWARM_SECONDS * doublings.exp2() } else { 0.0 };
            let is_near = |earlier: &&mut Annotation| {
                track.seconds(at - earlier.sample_start - earlier.sample_count.unwrap_or_default()) <= reach
            };
            if let Some(earlier) = latest.map(|position| &mut annotations[position]).filter(is_near) {
                earlier.sample_count = Some(end - earlier.sample_start);
            } else {
                *latest = Some(annotations.len());
                self.swarms += usize::from(is_swarming(event));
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

/// Those of one kind within `reach` seconds become one. A gap is passed over when it is played, so one that takes in
/// good samples must go by another name.
fn joined(annotations: Vec<Annotation>, reach: f64, track: &RecordedStream) -> Vec<Annotation> {
    let end = |it: &Annotation| it.sample_start + it.sample_count.unwrap_or_default();
    let kind = |it: &Annotation| match it.event? {
        SampleEvent::Gap => (track.seconds(it.sample_count?) <= DROPOUT_SECONDS).then_some(SampleEvent::Dropouts),
        SampleEvent::TimeStep => None,
        event => Some(event),
    };
    // Where the latest of each kind is.
    let (mut all, mut latest) = (Vec::<Annotation>::new(), Vec::<(SampleEvent, usize)>::new());
    for next in annotations {
        if let Some(event) = kind(&next) {
            let earlier = latest.iter().find(|it| it.0 == event).map(|it| &mut all[it.1]);
            if let Some(earlier) =
                earlier.filter(|it| track.seconds(next.sample_start.saturating_sub(end(it))) <= reach)
            {
                earlier.sample_count = Some(end(&next).max(end(earlier)) - earlier.sample_start);
                (earlier.event, earlier.label) = (Some(event), Some(event.label().into()));
                continue;
            }
            latest.retain(|it| it.0 != event);
            latest.push((event, all.len()));
        }
        all.push(next);
    }
    all
}
