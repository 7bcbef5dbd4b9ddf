//! What the runtime and the servers know of the skimmers, which a crate above this one provides.

use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use ozyd_config::{SkimmingConfig, SlotsConfig};
use ozyd_outputs::consumer::Consumer;
use ozyd_outputs::tcp::MAX_PAYLOAD_BYTES;
use ozyd_outputs::{Framing, Output, Publisher, StreamInfo, Subscription, Task, WhenFull};
use ozyd_protocols::Format;
use ozyd_spots::{DigitalMode, HamBand};
use strum::{EnumCount, IntoStaticStr, VariantArray};

use crate::{Fault, Station};

/// A skimmer only copies its samples, so it is never this far behind.
const BACKLOG: Duration = Duration::from_secs(10);

pub trait Skimming: Send + Sync {
    /// Reads a chain to its end.
    fn read(self: Arc<Self>, chain: SkimmedChain) -> Task;

    /// As it is in force.
    fn config(&self) -> Option<Arc<SkimmingConfig>>;

    fn faults(&self) -> Vec<Fault>;

    fn figures(&self) -> SkimmingFigures;
}

/// A skimmer's end of one of its chains.
pub struct SkimmedChain {
    pub config: SlotsConfig,
    /// Frames of `f32` audio, with levels in dBFS.
    pub subscription: Subscription,
    station: Weak<Station>,
}

/// Since the daemon's start.
#[derive(Default)]
pub struct SkimmingFigures {
    pub bands: Vec<BandFigures>,
    pub reports: Vec<ReportFigures>,
}

#[derive(Clone)]
pub struct BandFigures {
    pub source: String,
    pub band: HamBand,
    pub mode: DigitalMode,
    pub spots: u64,
    /// By [`SlotResult`].
    pub slots: [u64; SlotResult::COUNT],
    pub overloaded_slots: u64,
    /// Of the last slot, unless that was long ago.
    pub noise_dbfs_per_hz: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum SlotResult {
    Decoded,
    /// Decoded, but less deeply.
    Shallow,
    Skipped,
    Failed,
}

/// Of all the collectors of one `type`.
pub struct ReportFigures {
    pub kind: &'static str,
    pub sent: u64,
    pub waiting: u64,
}

impl SkimmedChain {
    pub(crate) fn open(
        station: &Arc<Station>,
        stream: &StreamInfo,
        config: &SlotsConfig,
        when_full: WhenFull,
    ) -> Result<Output> {
        let skimming = station.skimming.get().context("this runtime has no skimmers")?.clone();
        let mut publisher = Publisher::new(stream, Format::F32, Framing::Framed, MAX_PAYLOAD_BYTES);
        publisher.stay_in_dbfs();
        let subscription = publisher.subscribers().subscribe(BACKLOG, when_full).read_by(Consumer::Skimmer);
        let chain = Self { config: config.clone(), subscription, station: Arc::downgrade(station) };
        Ok(Output { publisher, task: skimming.read(chain) })
    }

    /// Whether what comes now is from a live radio.
    pub fn is_on_air(&self) -> bool {
        self.config.is_on_air
            && self.station.upgrade().and_then(|it| it.may_be_on_air(&self.config.source)) == Some(true)
    }
}
