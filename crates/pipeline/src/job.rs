//! What a stream computes.

use std::time::Duration;

use ozyd_audio::Stage;
use ozyd_dsp::{ChainPlan, Geometry, SpectrumPlan};
use ozyd_engine::{Engine, StreamId};

use crate::view::Zoom;

pub enum Job {
    Chain { plan: ChainPlan, stage: Box<Stage> },
    Spectrum(SpectrumPlan),
    Zoom(Box<Zoom>),
}

/// The same work, from its beginning.
impl Clone for Job {
    fn clone(&self) -> Self {
        match self {
            Self::Chain { plan, stage } => {
                Self::Chain { plan: plan.clone(), stage: Box::new(Stage::new(stage.plan().clone())) }
            }
            Self::Spectrum(plan) => Self::Spectrum(plan.clone()),
            Self::Zoom(zoom) => Self::Zoom(zoom.clone()),
        }
    }
}

impl Job {
    /// Its receiver, and the source's samples on either side that bear on an instant.
    pub(crate) fn extent(&self) -> (usize, u64) {
        let of_chain = |plan: &ChainPlan| (plan.spec.receiver, samples_in(plan.delay(), &plan.geometry));
        match self {
            Self::Chain { plan, .. } => of_chain(plan),
            Self::Zoom(zoom) => of_chain(zoom.chain()),
            Self::Spectrum(plan) => (plan.spec.receiver, plan.window.len() as u64 / 2),
        }
    }

    /// Gives `engine` its part. Returns the index of a chain's first output.
    pub fn start(&self, engine: &mut Engine, stream: StreamId) -> u64 {
        match self {
            Self::Chain { plan, stage } => return stage.first_output(engine.add_chain(stream, plan.clone())),
            Self::Zoom(zoom) => _ = engine.add_chain(stream, zoom.chain().clone()),
            Self::Spectrum(plan) => engine.add_spectrum(stream, plan.clone()),
        }
        0
    }
}

pub(crate) fn samples_in(time: Duration, geometry: &Geometry) -> u64 {
    (time.as_secs_f64() * geometry.rate.as_f64()).round() as u64
}
