//! What a stream computes.

use ozyd_audio::Stage;
use ozyd_dsp::{ChainPlan, SpectrumPlan};
use ozyd_engine::{Engine, StreamId};

use crate::rewind::samples_in;
use crate::view::Zoom;

pub enum Job {
    Chain { plan: ChainPlan, stage: Box<Stage> },
    Spectrum(SpectrumPlan),
    Zoom(Box<Zoom>),
}

impl From<&ozyd_config::Chain> for Job {
    fn from(chain: &ozyd_config::Chain) -> Self {
        Self::Chain { plan: chain.plan.clone(), stage: Box::new(Stage::new(chain.stage.clone())) }
    }
}

impl From<&ozyd_config::Spectrum> for Job {
    fn from(spectrum: &ozyd_config::Spectrum) -> Self {
        Self::Spectrum(spectrum.plan.clone())
    }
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
    pub fn start(&self, engine: &mut Engine, stream: u32) -> u64 {
        match self {
            Self::Chain { plan, stage } => return stage.first_output(engine.add_chain(StreamId(stream), plan.clone())),
            Self::Zoom(zoom) => _ = engine.add_chain(StreamId(stream), zoom.chain().clone()),
            Self::Spectrum(plan) => engine.add_spectrum(StreamId(stream), plan.clone()),
        }
        0
    }
}
