//! One stream after the engine: gives its samples their time and flags, and hands them to its sinks.
//!
//! A route belongs to no thread: whoever runs an engine can feed it that engine's blocks.

mod center;
mod delivery;
mod handover;
mod row_gain;
mod sink;
mod stretches;

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_audio::{Noise, Stage};
use ozyd_dsp::{Complex32, Hz, SpectrumPlan};
use ozyd_outputs::Chunk;
use ozyd_protocols::frame;
use ozyd_ring::{Flags, Ring};

use self::center::{CenterCheck, RequiredCenter, at_source};
use self::delivery::Delivery;
pub(crate) use self::row_gain::RowGain;
pub use self::sink::Sink;
pub(crate) use self::sink::SinkId;
use self::stretches::{Stretch, Stretches};
use crate::Job;
use crate::view::Zoom;

/// More than a filter or a row can span.
const MOST_BLANKS: usize = 256;

pub(crate) struct Route {
    processing: Processing,
    /// For a receiver that can be retuned.
    required_center: Option<RequiredCenter>,
    /// What a new back end could not redo, in the source's samples.
    blanks: Vec<Range<u64>>,
    pub sinks: Vec<Sink>,
}

enum Processing {
    Chain {
        /// The engine's, which is above the stream's for AM and FM.
        input_rate: Hz,
        stage: Box<Stage>,
        delivery: Delivery,
    },
    /// The ring forgets marks sooner than a long row ends, so those of `row` are gathered while it lasts.
    Spectrum {
        plan: Box<SpectrumPlan>,
        row: u64,
        gathered: Flags,
        gain: RowGain,
    },
    Zoom(Box<Zoom>),
}

/// Where the pipeline before this one ended, in its samples.
#[derive(Clone, Copy)]
pub(crate) struct PreviousEnd {
    pub index: u64,
    pub rate: Hz,
}

/// What all the routes of one thread share.
#[derive(Default)]
pub(crate) struct Scratch {
    center: CenterCheck,
    inputs: Stretches,
    outputs: Stretches,
    values: Vec<f32>,
}

impl Route {
    /// With a `center`, it passes only what its receiver took while it was tuned there.
    pub fn new(job: Job, center: Option<Hz>, ring: &Ring) -> Self {
        let (receiver, reach) = job.extent();
        let processing = match job {
            Job::Chain { plan, stage } => {
                let delivery = Delivery {
                    indices: 0..u64::MAX,
                    flags: frame::Flags::empty(),
                    early: None,
                    is_flowing: false,
                    dbm_offset: None,
                };
                Processing::Chain { input_rate: plan.rate(), stage, delivery }
            }
            Job::Zoom(zoom) => Processing::Zoom(zoom),
            Job::Spectrum(plan) => Processing::Spectrum {
                row: plan.row_at(ring.totals().samples),
                plan: Box::new(plan),
                gathered: Flags::empty(),
                gain: RowGain::default(),
            },
        };
        let required_center = center.map(|center| RequiredCenter { receiver, center, reach });
        Self { processing, required_center, blanks: Vec::new(), sinks: Vec::new() }
    }

    /// Its sinks get nothing from before the source's sample `index`.
    pub fn start_at(&mut self, ring: &Ring, index: u64) {
        let first_row = match &mut self.processing {
            Processing::Chain { stage, delivery, .. } => {
                return delivery.indices.start = ring.rate().rescale(index, stage.plan().output_rate());
            }
            Processing::Zoom(zoom) => zoom.row_at(ring.rate().rescale(index, zoom.chain().rate())),
            Processing::Spectrum { plan, .. } => plan.row_at(index),
        };
        self.sinks.iter_mut().for_each(|sink| sink.first_row = first_row);
    }

    /// A chain's sinks get nothing from the source's sample `index` on. Returns whether they still lack some before it.
    pub fn end_at(&mut self, ring: &Ring, index: u64) -> bool {
        let Processing::Chain { stage, delivery, .. } = &mut self.processing else { return false };
        delivery.indices.end = ring.rate().rescale(index, stage.plan().output_rate());
        !delivery.indices.is_empty()
    }

    /// Its sinks get nothing that they had from the pipeline before, and their first row has the gap's flag.
    pub fn resume(&mut self, previous_end: PreviousEnd, ring: &Ring) {
        match &mut self.processing {
            Processing::Chain { stage, delivery, .. } => {
                delivery.indices.start = previous_end.rate.rescale(previous_end.index, stage.plan().output_rate());
            }
            Processing::Spectrum { plan, .. } => {
                let (origin, cut) = (ring.origin(), plan.row_at(ring.origin()));
                let first_row = cut + u64::from(plan.frames_before(cut, origin) > 0);
                let first = plan.row_start(first_row);
                self.sinks.iter_mut().for_each(|sink| sink.first_row = first_row);
                self.blank(first..first + 1);
            }
            Processing::Zoom(_) => {}
        }
    }

    /// The source's `samples` are a gap, for this route alone.
    pub fn blank(&mut self, samples: Range<u64>) {
        match self.blanks.last_mut() {
            Some(last) if last.end == samples.start => last.end = samples.end,
            _ => self.blanks.push(samples),
        }
        self.blanks.drain(..self.blanks.len().saturating_sub(MOST_BLANKS));
    }

    /// Goes on where a replay of the same job has left off.
    pub fn adopt(&mut self, replayed: Self) {
        // Others may share a spectrum, whose rows depend on nothing that came before.
        if !matches!(self.processing, Processing::Spectrum { .. }) {
            self.processing = replayed.processing;
        }
        self.sinks.extend(replayed.sinks);
    }

    pub fn samples(&mut self, ring: &Ring, index: u64, samples: &[Complex32], scratch: &mut Scratch) {
        let indices = index..index + samples.len() as u64;
        let mut is_on_center = |rate| scratch.center.holds(self.required_center, ring, rate, &indices);
        match &mut self.processing {
            Processing::Chain { input_rate, stage, delivery } if is_on_center(*input_rate) => {
                let is_heard = delivery.early.is_some() || self.sinks.iter().any(|sink| sink.publisher.has_readers());
                delivery.is_flowing &= is_heard;
                for Stretch { samples: stretch, flags, gain, .. } in
                    scratch.inputs.of(ring, &self.blanks, *input_rate, indices)
                {
                    let samples = &samples[(stretch.start - index) as usize..(stretch.end - index) as usize];
                    let in_gap = flags.contains(frame::Flags::GAP);
                    stage.follow_input_gain(gain.db.unwrap_or_default() as f32);
                    delivery.dbm_offset = gain.dbm_offset();
                    if is_heard {
                        let output = stage.process(stretch.start, samples, in_gap, &mut scratch.values);
                        delivery.publish(stage, output, ring, &self.blanks, &mut scratch.outputs, &mut self.sinks);
                    } else {
                        stage.measure(samples, in_gap);
                    }
                }
            }
            Processing::Chain { delivery, .. } => delivery.is_flowing = false,
            Processing::Zoom(zoom) if is_on_center(zoom.chain().rate()) => {
                let rate = zoom.chain().rate();
                zoom.push(index, samples, |index, samples, values| {
                    let samples = at_source(ring, rate, &samples);
                    let dbm_offset = RowGain::default().of(ring, samples.clone()).dbm_offset();
                    let (utc, flags) =
                        (ring.utc(samples.start, ring.rate()), flags_of(ring, &self.blanks, samples).into());
                    self.sinks.iter_mut().for_each(|sink| sink.row(&Chunk { index, utc, flags, values }, dbm_offset));
                });
            }
            _ => {}
        }
    }

    /// Delivers what a chain's stage still holds when the source has ended.
    pub fn finish(&mut self, ring: &Ring, scratch: &mut Scratch) {
        if let Processing::Chain { stage, delivery, .. } = &mut self.processing {
            let output = stage.finish(&mut scratch.values);
            delivery.publish(stage, output, ring, &self.blanks, &mut scratch.outputs, &mut self.sinks);
        }
    }

    pub fn read_noise(&self, noise: &Noise) {
        if let Processing::Chain { stage, .. } = &self.processing {
            stage.read_noise(noise);
        }
    }

    pub fn row(&mut self, ring: &Ring, index: u64, values: &[f32]) {
        let Processing::Spectrum { plan, row, gathered, gain } = &mut self.processing else { return };
        let samples = row_samples(plan, index);
        let utc = ring.utc(samples.start, ring.rate());
        let flags =
            flags_of(ring, &self.blanks, samples.clone()) | if *row == index { *gathered } else { Flags::empty() };
        let dbm_offset = gain.of(ring, samples.clone()).dbm_offset();
        (*row, *gathered) = (index + 1, Flags::empty());
        if self.required_center.is_none_or(|required_center| required_center.holds(ring, samples)) {
            self.sinks
                .iter_mut()
                .for_each(|sink| sink.row(&Chunk { index, utc, flags: flags.into(), values }, dbm_offset));
        }
    }

    /// To be called now and then, well within the time for which the ring keeps its marks.
    pub fn gather_marks(&mut self, ring: &Ring) {
        if let Processing::Spectrum { plan, row, gathered, gain } = &mut self.processing {
            let samples = row_samples(plan, *row);
            gain.gather(ring, samples.start..samples.end.min(ring.totals().samples));
            *gathered |= ring.flags(samples);
        }
    }

    /// Silence for this part of an outage.
    pub fn silence(&mut self, during: &Range<Duration>, scratch: &mut Scratch) {
        let Processing::Chain { stage, .. } = &self.processing else { return };
        zeros(stage, during, &mut scratch.values);
        self.sinks.iter_mut().for_each(|sink| sink.publisher.publish_silence(&scratch.values));
    }

    /// Marked zeros for this part of a gap that lasts for `whole` from `utc`, up to the route's first sample.
    pub fn gap_before(&mut self, (utc, whole): (Timestamp, Duration), during: &Range<Duration>, scratch: &mut Scratch) {
        let Processing::Chain { stage, delivery, .. } = &self.processing else { return };
        let (samples, rate) = (zeros(stage, during, &mut scratch.values), f64::from(stage.plan().rate));
        // Where this wraps, the publisher's shift brings it back.
        let index = delivery.indices.start.wrapping_sub((whole.as_secs_f64() * rate) as u64 - samples.start);
        let utc = utc + Duration::from_secs_f64(samples.start as f64 / rate);
        let chunk = Chunk { index, utc, flags: frame::Flags::GAP, values: &scratch.values };
        self.sinks.iter_mut().for_each(|sink| sink.publisher.publish(&chunk));
    }

    /// A chain's next sample does not follow on in phase.
    pub fn break_phase(&mut self) {
        if let Processing::Chain { delivery, .. } = &mut self.processing {
            delivery.flags |= frame::Flags::PHASE_BREAK;
        }
    }
}

/// Fills `values` for the samples that a chain has `during` a time, and returns their numbers.
fn zeros(stage: &Stage, during: &Range<Duration>, values: &mut Vec<f32>) -> Range<u64> {
    let [start, end] =
        [during.start, during.end].map(|time| (time.as_secs_f64() * f64::from(stage.plan().rate)) as u64);
    values.clear();
    values.resize(stage.plan().parts() * (end - start) as usize, 0.0);
    start..end
}

fn flags_of(ring: &Ring, blanks: &[Range<u64>], samples: Range<u64>) -> Flags {
    let is_blank = blanks.iter().any(|blank| blank.end > samples.start && blank.start < samples.end);
    ring.flags(samples) | if is_blank { Flags::GAP } else { Flags::empty() }
}

fn row_samples(plan: &SpectrumPlan, row: u64) -> Range<u64> {
    plan.row_start(row)..plan.row_start(row + 1)
}
