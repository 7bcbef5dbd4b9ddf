//! Makes all the new parts that a configuration needs. Dropping them leaves no trace.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use ozyd_config::diff::{Diff, SourceChange, SourceDiff, StreamChange};
use ozyd_config::{Config, SourceConfig};
use ozyd_outputs::file::{IfExists, Policy, raw};
use ozyd_outputs::{Listener, Task, WhenFull};
use ozyd_pipeline::{Hardware, Pipeline};
use ozyd_sources::{SettingError, Speed};

use super::outputs::{self, Opened};
use crate::plan::Plan;
use crate::{Source, Station, choose_hardware};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// Sources keep their pace, and whatever is too slow for it misses out.
    Live,
    /// Sources go as fast as the slowest output. With `force`, files are replaced.
    Batch { force: bool },
}

impl RunMode {
    pub(super) fn policy<'a>(self, station: &'a Station, source: &SourceConfig) -> Policy<'a> {
        let (when_full, if_exists) = match self {
            Self::Live => (WhenFull::Skip, IfExists::Renumber),
            Self::Batch { force: false } => (WhenFull::Wait, IfExists::Refuse),
            Self::Batch { force: true } => (WhenFull::Wait, IfExists::Replace),
        };
        let has_host_time = self == Self::Live && !matches!(source.settings, ozyd_sources::Settings::Relay(_));
        Policy { if_exists, when_full, supervisor: &station.supervisor, has_host_time }
    }
}

/// What has been committed.
#[derive(Clone)]
pub(super) struct InForce {
    pub config: Arc<Config>,
    hardware: Hardware,
}

/// Its lists are in the order of the diff's, with `None` for what goes on.
pub struct Prepared {
    pub(super) next: InForce,
    pub(super) diff: Diff,
    pub(super) sources: Vec<PreparedSource>,
}

pub(super) struct PreparedSource {
    pub source: Arc<Source>,
    pub pipeline: Option<Pipeline>,
    pub streams: Vec<PreparedStream>,
    pub recordings: Vec<Option<(raw::RawRecording, Task)>>,
}

pub(super) struct PreparedStream {
    pub plan: Option<Plan>,
    pub outputs: Vec<Option<Opened>>,
}

impl Prepared {
    pub(super) fn new(
        config: Arc<Config>,
        in_force: Option<InForce>,
        station: &Arc<Station>,
        mode: RunMode,
    ) -> Result<Self> {
        let (hardware, is_new) = hardware(in_force.as_ref(), &config)?;
        let state =
            |name: &str| station.entry(name).map(|entry| entry.source.gauges().source().state).unwrap_or_default();
        let diff = Diff::between(in_force.as_ref().map(|in_force| &*in_force.config), &config, is_new, state);
        let sources = config.sources.iter().zip(&diff.sources);
        let sources = sources.map(|(source, diff)| PreparedSource::new(source, diff, &hardware, station, mode));
        Ok(Self { sources: sources.collect::<Result<_>>()?, diff, next: InForce { config, hardware } })
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.next.config
    }

    /// What it changes, in one line.
    pub fn changes(&self) -> String {
        self.diff.to_string()
    }

    /// Those of the new outputs. They are still closed, and must be opened before the commit.
    pub fn listeners(&self) -> Vec<Listener> {
        let outputs = self.sources.iter().flat_map(|source| &source.streams).flat_map(|stream| &stream.outputs);
        outputs.flatten().filter_map(|opened| opened.listener.clone()).collect()
    }
}

/// And whether running sources must move to it. From the CPU to the CPU is no move, whatever the keys say.
fn hardware(in_force: Option<&InForce>, config: &Config) -> Result<(Hardware, bool)> {
    let keys = |config: &Config| (config.backend, config.gpu, config.latency);
    if let Some(same) = in_force.filter(|in_force| keys(&in_force.config) == keys(config)) {
        return Ok((same.hardware.clone(), false));
    }
    let chosen = choose_hardware(config.backend, config.gpu, config.latency)?;
    let is_new = chosen.gpu().is_some() || in_force.is_some_and(|in_force| in_force.hardware.has_had_gpu());
    Ok((chosen, is_new))
}

impl PreparedSource {
    fn new(
        config: &SourceConfig,
        diff: &SourceDiff,
        hardware: &Hardware,
        station: &Arc<Station>,
        mode: RunMode,
    ) -> Result<Self> {
        let explain = |error: SettingError| anyhow!("source.{}: {}: {}", config.name, error.problem, error.fix);
        let speed = if mode == RunMode::Live { Speed::RealTime } else { Speed::FlatOut };
        let (source, pipeline) = if let SourceChange::Kept { moved } = &diff.change {
            let source = station.entry(&config.name).expect("a source that is kept is running").source;
            for (front_end, receiver) in source.front_end.iter().flat_map(|it| moved.iter().map(move |id| (it, id))) {
                front_end.check_center(config.input.centers[receiver.0]).map_err(explain)?;
            }
            (source, None)
        } else {
            let driver = config.settings.open().map_err(explain)?;
            let is_as_planned = (driver.input.layout, driver.input.rate) == (config.input.layout, config.input.rate);
            ensure!(is_as_planned, "source.{}: its file has changed while the configuration was read", config.name);
            let front_end = driver.front_end();
            let (pipeline, handle) = Pipeline::new(config, driver, speed, hardware)?;
            (Source::new(config, pipeline.ring().clone(), handle, front_end), Some(pipeline))
        };

        let policy = mode.policy(station, config);
        let recordings = config.recordings.iter().zip(&diff.recordings).map(|(settings, kept)| {
            kept.is_none().then(|| outputs::open_raw(config, &source, settings, policy)).transpose()
        });
        let streams = config.streams().zip(&diff.streams).map(|(stream, diff)| {
            let goes_on = pipeline.is_none() && matches!(diff.change, StreamChange::Kept(_));
            let outputs = stream.outputs().iter().zip(&diff.outputs).map(|(output, kept)| match kept {
                Some(_) => Ok(None),
                None => outputs::open(station, &source, stream.info(), output, policy),
            });
            let plan = (!goes_on).then(|| Plan::configured(&source, config, stream));
            Ok(PreparedStream { plan, outputs: outputs.collect::<Result<_>>()? })
        });
        let (recordings, streams) = (recordings.collect::<Result<_>>()?, streams.collect::<Result<_>>()?);
        Ok(Self { source, pipeline, streams, recordings })
    }
}
