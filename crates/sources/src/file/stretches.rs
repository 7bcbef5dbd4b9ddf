//! Cuts a recording into stretches that each play in one way, from its captures and events.

use std::collections::BTreeMap;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_formats::read::{Stated, StatedCapture};
use ozyd_formats::sigmf::SampleEvent;
use ozyd_ring::{Flags, Gain};

/// Times this close to where the samples put them show no loss: so many seconds, and this share of the time between.
const JITTER_SECONDS: f64 = 0.002;
const DRIFT: f64 = 200e-6;
/// As for a live source.
pub const STEP_SECONDS: f64 = 0.5;
/// A longer silence is taken for a clock that was never set, or a counter that was reset.
pub const LONGEST_GAP_SECONDS: f64 = 366.0 * 86_400.0;
/// All of a recording's gaps together: four years at 250 MS/s. Indices then have room for any sum.
const MOST_MISSING: u64 = 1 << 55;

/// What happens before a stretch's first sample.
#[derive(Clone, Copy, Debug, Default)]
pub struct Boundary {
    pub header_bytes: u64,
    /// Samples that the file leaves out.
    pub missing: u64,
    pub utc: Option<Timestamp>,
    pub flags: Flags,
}

#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub boundary: Boundary,
    pub frames: u64,
    /// With [`Flags::GAP`], the file's bytes are passed over.
    pub flags: Flags,
    pub scale: f64,
    pub gain: Gain,
}

/// What changes at a frame. Gaps and overloads may overlap, so they are counted in and out.
#[derive(Default)]
struct FrameChange {
    boundary: Boundary,
    capture: Option<StatedCapture>,
    gaps: i32,
    overloads: i32,
}

/// Cuts a file of `frames` with `rows` samples each. What was tuned elsewhere than `only` is a gap.
pub fn cut(stated: &Stated, frames: u64, rows: u64, rate: f64, only: Option<Hz>) -> Vec<Stretch> {
    let mut changes = BTreeMap::from([(0, FrameChange::default())]);
    for (samples, event) in &stated.events {
        let (first, end) = (samples.start / rows, samples.end.div_ceil(rows));
        for (frame, step) in [(first, 1), (end, -1)] {
            let change = changes.entry(frame).or_default();
            match event {
                SampleEvent::Gap => change.gaps += step,
                SampleEvent::Overload | SampleEvent::Clipped => change.overloads += step,
                SampleEvent::PhaseBreak if step > 0 => change.boundary.flags |= Flags::PHASE_BREAK,
                SampleEvent::TimeStep if step > 0 => change.boundary.flags |= Flags::TIME_STEP,
                _ => {}
            }
        }
    }
    let mut last_known = LastKnown::default();
    for capture in &stated.captures {
        let change = changes.entry(capture.position / rows).or_default();
        last_known.join(capture, rate, &mut change.boundary);
        change.capture = Some(*capture);
    }

    let ends = changes.range(1..frames.max(1)).map(|(&frame, _)| frame).chain([frames]);
    let (mut gaps, mut overloads, mut scale, mut center, mut gain) = (0, 0, 1.0, only, Gain::default());
    let stretches = changes.iter().zip(ends).map(|((&first, change), end)| {
        (gaps, overloads) = (gaps + change.gaps, overloads + change.overloads);
        if let Some(capture) = change.capture {
            (scale, center) = (capture.scale.unwrap_or(1.0), capture.center.or(center));
            // A chain's recording has been through a gain of its own, so only raw frames keep their calibration.
            if stated.frames.is_some() {
                gain = Gain { db: capture.gain_db, calibration_db: capture.calibration_db };
            }
        }
        let mut flags = Flags::empty();
        flags.set(Flags::GAP, gaps > 0 || only.is_some() && center != only);
        flags.set(Flags::OVERLOAD, overloads > 0);
        Stretch { boundary: change.boundary, frames: end - first, flags, scale, gain }
    });
    stretches.collect()
}

/// How many seconds `to` lies past where `elapsed` seconds of samples since `from` put it. It is zero where rounding or
/// a clock's drift can explain that.
pub fn lateness(from: Timestamp, to: Timestamp, elapsed: f64) -> f64 {
    let late = to.duration_since(from).as_secs_f64() - elapsed;
    let is_rounded = from.subsec_nanosecond() == 0 && to.subsec_nanosecond() == 0 && late.abs() < 1.0;
    if is_rounded || late.abs() < JITTER_SECONDS + DRIFT * elapsed { 0.0 } else { late }
}

/// The latest index and time that captures gave, each with the place on the timeline that it was for.
#[derive(Default)]
struct LastKnown {
    missing: u64,
    index: Option<(u64, u64)>,
    utc: Option<(u64, Timestamp)>,
}

impl LastKnown {
    /// Adds what lies between `capture` and those before it to `seam`. An index is exact, so it outranks a time.
    fn join(&mut self, capture: &StatedCapture, rate: f64, boundary: &mut Boundary) {
        let place = capture.position.saturating_add(self.missing);
        let by_index = self
            .index
            .zip(capture.index)
            .map(|((then, from), to)| (i128::from(to) - i128::from(from) - i128::from(place - then)) as f64);
        let seconds_late =
            self.utc.zip(capture.utc).map(|((then, from), to)| lateness(from, to, (place - then) as f64 / rate));
        let by_time =
            seconds_late.filter(|_| !boundary.flags.contains(Flags::TIME_STEP)).map(|late| (late * rate).round());
        let jump = by_index.or(by_time).unwrap_or(0.0);
        let is_believable = jump <= LONGEST_GAP_SECONDS * rate && jump as u64 <= MOST_MISSING - self.missing;
        let missing = if is_believable { jump as u64 } else { 0 };

        if jump != 0.0 && (by_index.is_none() || missing == 0) {
            boundary.flags |= Flags::PHASE_BREAK;
        }
        if seconds_late.is_some_and(|late| (late - missing as f64 / rate).abs() > STEP_SECONDS) {
            boundary.flags |= Flags::TIME_STEP;
        }
        // A time in whole seconds that fits the samples says less than they do.
        let is_news = |utc: &Timestamp| utc.subsec_nanosecond() != 0 || seconds_late.is_some_and(|late| late != 0.0);
        boundary.utc = capture.utc.filter(is_news);
        boundary.missing += missing;
        boundary.header_bytes += capture.header_bytes;

        let place = place.saturating_add(missing);
        self.missing += missing;
        self.index = capture.index.map(|index| (place, index)).or(self.index);
        self.utc = capture.utc.map(|utc| (place, utc)).or(self.utc);
    }
}
