//! One stream on the dispatch thread: gives its samples their time and flags, and hands them to its sinks.

use std::ops::Range;
use std::time::Duration;

use ozyd_dsp::{Complex32, Hz, SpectrumPlan};
use ozyd_outputs::{Chunk, Publisher};
use ozyd_ring::{Flags, Mark, Ring};

use super::Job;
use super::stretches::{frame_flags, stretches};

pub struct Route {
    stage: Stage,
    pub sinks: Vec<(u64, Box<Publisher>)>,
}

enum Stage {
    Chain {
        rate: Hz,
        gain: f32,
    },
    /// The ring forgets marks sooner than a long row ends, so those of `row` are gathered while it lasts.
    Spectrum {
        plan: Box<SpectrumPlan>,
        row: u64,
        gathered: Flags,
    },
}

/// Buffers that all routes share.
#[derive(Default)]
pub struct Scratch {
    marks: Vec<Mark>,
    values: Vec<f32>,
}

impl Route {
    pub fn new(job: Job, ring: &Ring) -> Self {
        let stage = match job {
            Job::Chain { plan, gain_db } => Stage::Chain { rate: plan.rate(), gain: 10f64.powf(gain_db / 20.0) as f32 },
            Job::Spectrum(plan) => {
                let row = plan.row_at(ring.totals().samples);
                Stage::Spectrum { plan: Box::new(plan), row, gathered: Flags::empty() }
            }
        };
        Self { stage, sinks: Vec::new() }
    }

    pub fn samples(&mut self, ring: &Ring, index: u64, samples: &[Complex32], scratch: &mut Scratch) {
        let Stage::Chain { rate, gain } = self.stage else { return };
        if !self.sinks.iter().any(|(_, sink)| sink.has_readers()) {
            return;
        }
        let mut values: &[f32] = bytemuck::cast_slice(samples);
        if gain != 1.0 {
            scratch.values.clear();
            scratch.values.extend(values.iter().map(|value| value * gain));
            values = &scratch.values;
        }
        for (stretch, flags) in stretches(ring, rate, index..index + samples.len() as u64, &mut scratch.marks) {
            let values = &values[2 * (stretch.start - index) as usize..2 * (stretch.end - index) as usize];
            self.publish(&Chunk { index: stretch.start, utc: ring.utc(stretch.start, rate), flags, values });
        }
    }

    pub fn row(&mut self, ring: &Ring, index: u64, values: &[f32]) {
        let Stage::Spectrum { plan, row, gathered } = &mut self.stage else { return };
        let samples = row_samples(plan, index);
        let utc = ring.utc(samples.start, ring.rate());
        let flags = ring.flags(samples) | if *row == index { *gathered } else { Flags::empty() };
        (*row, *gathered) = (index + 1, Flags::empty());
        self.publish(&Chunk { index, utc, flags: frame_flags(flags), values });
    }

    /// To be called now and then, well within the time for which the ring keeps its marks.
    pub fn gather_marks(&mut self, ring: &Ring) {
        if let Stage::Spectrum { plan, row, gathered } = &mut self.stage {
            *gathered |= ring.flags(row_samples(plan, *row));
        }
    }

    /// Silence for this part of an outage.
    pub fn silence(&mut self, during: &Range<Duration>, scratch: &mut Scratch) {
        let Stage::Chain { rate, .. } = self.stage else { return };
        let [start, end] = [during.start, during.end].map(|time| (time.as_secs_f64() * rate.as_f64()) as usize);
        scratch.values.clear();
        scratch.values.resize(2 * (end - start), 0.0);
        self.sinks.iter_mut().for_each(|(_, sink)| sink.publish_silence(&scratch.values));
    }

    fn publish(&mut self, chunk: &Chunk) {
        self.sinks.iter_mut().for_each(|(_, sink)| sink.publish(chunk));
    }
}

fn row_samples(plan: &SpectrumPlan, row: u64) -> Range<u64> {
    plan.row_start(row)..plan.row_start(row + 1)
}
