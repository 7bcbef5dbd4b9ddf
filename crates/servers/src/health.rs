//! What is wrong just now, for `/healthz`, the status line and the watchdog.

use std::fmt;
use std::sync::Arc;

use ozyd_outputs::Supervisor;
use ozyd_sources::State;

use crate::Site;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// A table of the configuration, such as `source.hf` or `chain.ft8`.
    pub owner: String,
    /// `source`, `engine`, `dispatch` or `output`.
    pub stage: &'static str,
    /// `stalled`, `down`, `failed` or `paused`.
    pub state: &'static str,
}

impl Fault {
    /// Those of the `sites`, and then those of the outputs.
    pub fn all(sites: &[Arc<Site>], supervisor: &Supervisor) -> Vec<Self> {
        let outputs = supervisor.counts().into_iter().filter_map(|counts| {
            let state = counts.is_stalled().then_some("stalled").or(counts.paused.then_some("paused"))?;
            Some(Self { owner: counts.owner, stage: "output", state })
        });
        sites.iter().flat_map(|site| Self::of(site)).chain(outputs).collect()
    }

    fn of(site: &Site) -> impl Iterator<Item = Self> {
        let source = site.gauges().source_status().and_then(|status| match status.report().state {
            State::Finished => None,
            State::Failed => Some("failed"),
            _ if status.is_stalled() => Some("stalled"),
            State::Down => Some("down"),
            _ => status.is_silent().then_some("down"),
        });
        let threads = site.gauges().vitals.stalled().map(|stage| (stage, "stalled"));
        let faults = source.map(|state| ("source", state)).into_iter().chain(threads);
        faults.map(|(stage, state)| Self { owner: format!("source.{}", site.name), stage, state })
    }

    /// Whether a restart may mend it. That brings back no radio and no disk, and would break every other stream.
    pub fn is_hang(&self) -> bool {
        self.state == "stalled" && self.stage != "output"
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} {}", self.owner, self.stage, self.state)
    }
}
