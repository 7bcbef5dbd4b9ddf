//! Chains, spectra and bandscopes.

use std::time::Duration;

use ozyd_audio::{Mode, Settings, StagePlan};
use ozyd_dsp::{ChainPlan, Hz, SpectrumPlan};
use ozyd_outputs::{Shape, StreamInfo};
use ozyd_sources::ReceiverId;

use super::OutputConfig;

#[derive(Debug)]
pub struct ChainConfig {
    pub info: StreamInfo,
    /// Where its receiver must be tuned.
    pub center: Hz,
    /// The engine's part. For AM and FM its rate is above the stream's.
    pub plan: ChainPlan,
    pub stage: StagePlan,
    /// The keys as they were typed.
    pub settings: Settings,
    /// Whether its table says which receiver it is on.
    pub names_receiver: bool,
    pub outputs: Vec<OutputConfig>,
}

impl ChainConfig {
    /// A chain with no outputs yet, from what [`Settings::plan`] yields.
    pub fn new(
        id: u32,
        name: String,
        frequency: Hz,
        center: Hz,
        settings: Settings,
        (plan, stage): (ChainPlan, StagePlan),
    ) -> Self {
        let shape = if stage.mode == Mode::Iq { Shape::Iq { fixed_gain: stage.gain.is_some() } } else { Shape::Audio };
        let info = StreamInfo { id, name, frequency, rate: Hz::new(stage.rate.into()), shape };
        Self { info, center, plan, stage, settings, names_receiver: false, outputs: Vec::new() }
    }

    /// Whether a skimmer has made it.
    pub fn is_skimmed(&self) -> bool {
        matches!(self.outputs[..], [OutputConfig::Slots(_)])
    }

    pub fn receiver(&self) -> ReceiverId {
        ReceiverId(self.plan.spec.receiver)
    }
}

#[derive(Debug)]
pub struct SpectrumConfig {
    pub info: StreamInfo,
    pub plan: SpectrumPlan,
    pub outputs: Vec<OutputConfig>,
}

#[derive(Clone, Debug)]
pub struct BandscopeConfig {
    pub info: StreamInfo,
    pub bins: u32,
    pub interval: Duration,
    pub outputs: Vec<OutputConfig>,
}

/// A configured stream of any kind.
#[derive(Clone, Copy)]
pub enum StreamConfig<'a> {
    Chain(&'a ChainConfig),
    Spectrum(&'a SpectrumConfig),
    Bandscope(&'a BandscopeConfig),
}

impl<'a> StreamConfig<'a> {
    pub fn info(self) -> &'a StreamInfo {
        match self {
            Self::Chain(ChainConfig { info, .. })
            | Self::Spectrum(SpectrumConfig { info, .. })
            | Self::Bandscope(BandscopeConfig { info, .. }) => info,
        }
    }

    pub fn outputs(self) -> &'a [OutputConfig] {
        match self {
            Self::Chain(ChainConfig { outputs, .. })
            | Self::Spectrum(SpectrumConfig { outputs, .. })
            | Self::Bandscope(BandscopeConfig { outputs, .. }) => outputs,
        }
    }

    /// A bandscope has none.
    pub fn receiver(self) -> Option<ReceiverId> {
        match self {
            Self::Chain(chain) => Some(chain.receiver()),
            Self::Spectrum(spectrum) => Some(ReceiverId(spectrum.plan.spec.receiver)),
            Self::Bandscope(_) => None,
        }
    }
}
