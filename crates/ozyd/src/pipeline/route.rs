//! One stream on the dispatch thread: gives its samples their time and flags, and hands them to its sinks.

use std::ops::Range;
use std::time::Duration;

use ozyd_audio::{Noise, Stage};
use ozyd_dsp::{Complex32, Hz, SpectrumPlan};
use ozyd_outputs::frame::{self, Levels};
use ozyd_outputs::{Chunk, Publisher};
use ozyd_ring::{Flags, Mark, Ring};

use super::Job;
use super::stretches::stretches;

pub struct Route {
    work: Work,
    pub sinks: Vec<Sink>,
}

type Sink = (u64, Box<Publisher>);

enum Work {
    Chain {
        /// The engine's, which is above the stream's for AM and FM.
        input_rate: Hz,
        stage: Box<Stage>,
    },
    /// The ring forgets marks sooner than a long row ends, so those of `row` are gathered while it lasts.
    Spectrum { plan: Box<SpectrumPlan>, row: u64, gathered: Flags },
}

/// Buffers that all routes share.
#[derive(Default)]
pub struct Scratch {
    input_marks: Vec<Mark>,
    output_marks: Vec<Mark>,
    values: Vec<f32>,
}

impl Route {
    pub fn new(job: Job, ring: &Ring) -> Self {
        let work = match job {
            Job::Chain { plan, stage } => Work::Chain { input_rate: plan.rate(), stage },
            Job::Spectrum(plan) => {
                let row = plan.row_at(ring.totals().samples);
                Work::Spectrum { plan: Box::new(plan), row, gathered: Flags::empty() }
            }
        };
        Self { work, sinks: Vec::new() }
    }

    pub fn samples(&mut self, ring: &Ring, index: u64, samples: &[Complex32], scratch: &mut Scratch) {
        let Work::Chain { input_rate, stage } = &mut self.work else { return };
        let is_heard = self.sinks.iter().any(|(_, sink)| sink.has_readers());
        let indices = index..index + samples.len() as u64;
        for (stretch, flags) in stretches(ring, *input_rate, indices, &mut scratch.input_marks) {
            let samples = &samples[(stretch.start - index) as usize..(stretch.end - index) as usize];
            let in_gap = flags.contains(frame::Flags::GAP);
            if is_heard {
                let output = stage.process(stretch.start, samples, in_gap, &mut scratch.values);
                publish_output(stage, output, ring, &mut scratch.output_marks, &mut self.sinks);
            } else {
                stage.measure(samples, in_gap);
            }
        }
    }

    /// Delivers what a chain's stage still holds when the source has ended.
    pub fn finish(&mut self, ring: &Ring, scratch: &mut Scratch) {
        if let Work::Chain { stage, .. } = &mut self.work {
            let output = stage.finish(&mut scratch.values);
            publish_output(stage, output, ring, &mut scratch.output_marks, &mut self.sinks);
        }
    }

    pub fn read_noise(&self, noise: &Noise) {
        if let Work::Chain { stage, .. } = &self.work {
            stage.read_noise(noise);
        }
    }

    pub fn row(&mut self, ring: &Ring, index: u64, values: &[f32]) {
        let Work::Spectrum { plan, row, gathered } = &mut self.work else { return };
        let samples = row_samples(plan, index);
        let utc = ring.utc(samples.start, ring.rate());
        let flags = ring.flags(samples) | if *row == index { *gathered } else { Flags::empty() };
        (*row, *gathered) = (index + 1, Flags::empty());
        let chunk = Chunk { index, utc, flags: flags.into(), values };
        self.sinks.iter_mut().for_each(|(_, sink)| sink.publish(&chunk));
    }

    /// To be called now and then, well within the time for which the ring keeps its marks.
    pub fn gather_marks(&mut self, ring: &Ring) {
        if let Work::Spectrum { plan, row, gathered } = &mut self.work {
            *gathered |= ring.flags(row_samples(plan, *row));
        }
    }

    /// Silence for this part of an outage.
    pub fn silence(&mut self, during: &Range<Duration>, scratch: &mut Scratch) {
        let Work::Chain { stage, .. } = &self.work else { return };
        let rate = f64::from(stage.plan().rate);
        let [start, end] = [during.start, during.end].map(|time| (time.as_secs_f64() * rate) as usize);
        scratch.values.clear();
        scratch.values.resize(stage.plan().parts() * (end - start), 0.0);
        self.sinks.iter_mut().for_each(|(_, sink)| sink.publish_silence(&scratch.values));
    }
}

fn publish_output(
    stage: &Stage,
    (index, values): (u64, &[f32]),
    ring: &Ring,
    marks: &mut Vec<Mark>,
    sinks: &mut [Sink],
) {
    let (rate, parts, meter) = (Hz::new(stage.plan().rate.into()), stage.plan().parts(), stage.meter());
    let levels = Levels { signal_dbfs: meter.level_dbfs(), noise_dbfs_per_hz: meter.noise_dbfs_per_hz() };
    for (stretch, flags) in stretches(ring, rate, index..index + (values.len() / parts) as u64, marks) {
        let values = &values[parts * (stretch.start - index) as usize..parts * (stretch.end - index) as usize];
        let chunk = Chunk { index: stretch.start, utc: ring.utc(stretch.start, rate), flags, values };
        for (_, sink) in &mut *sinks {
            sink.set_levels(levels);
            sink.publish(&chunk);
        }
    }
}

fn row_samples(plan: &SpectrumPlan, row: u64) -> Range<u64> {
    plan.row_start(row)..plan.row_start(row + 1)
}
