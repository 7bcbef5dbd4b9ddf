//! Makes all the new parts that a configuration needs. Dropping them leaves no trace.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use ozyd_config::diff::{Diff, SourceChange, SourceDiff, StreamChange, StreamDiff};
use ozyd_config::{Config, Source, Work};
use ozyd_outputs::file::{Policy, raw};
use ozyd_outputs::{Listener, Task};
use ozyd_pipeline::{Hardware, Job, Pipeline};
use ozyd_servers::{Site, Station};
use ozyd_sources::Speed;

use super::outputs::{self, Opened};
use super::{InForce, Mode, Origin};

/// Its lists are in the order of the diff's, with `None` for what goes on.
pub struct Prepared {
    pub next: InForce,
    pub diff: Diff,
    pub sources: Vec<PreparedSource>,
    pub servers: Vec<Option<Listener>>,
}

pub struct PreparedSource {
    pub site: Arc<Site>,
    pub pipeline: Option<Pipeline>,
    pub streams: Vec<PreparedStream>,
    pub recordings: Vec<Option<(raw::Recording, Task)>>,
}

pub struct PreparedStream {
    /// A bandscope needs none.
    pub job: Option<Job>,
    pub outputs: Vec<Option<Opened>>,
}

impl Prepared {
    pub fn new(origin: &Origin, in_force: Option<InForce>, station: &Station, mode: Mode) -> Result<Self> {
        let running = in_force.as_ref().map(|in_force| &*in_force.config);
        let config = origin.load(running)?;
        let (hardware, is_new) = hardware(in_force.as_ref(), &config)?;
        let state = |name: &str| station.site(name).map(|site| site.gauges().source().state).unwrap_or_default();
        let diff = Diff::between(running, &config, is_new, state);
        let sources = config.sources.iter().zip(&diff.sources);
        let sources = sources.map(|(source, diff)| PreparedSource::new(source, diff, &hardware, station, mode));
        let sources = sources.collect::<Result<_>>()?;
        let servers = config.servers.iter().zip(&diff.kept_servers).map(|(server, &is_kept)| {
            (!is_kept && mode == Mode::Live).then(|| Listener::new(format!("server.{}", server.name), server.listen))
        });
        Ok(Self { sources, servers: servers.collect(), diff, next: InForce { config, hardware } })
    }

    pub fn listeners(&self) -> Vec<&Listener> {
        let outputs = self.sources.iter().flat_map(|source| &source.streams).flat_map(|stream| &stream.outputs);
        outputs.flatten().flat_map(|opened| &opened.listener).chain(self.servers.iter().flatten()).collect()
    }
}

/// And whether running sources must move to it. From the CPU to the CPU is no move, whatever the keys say.
fn hardware(in_force: Option<&InForce>, config: &Config) -> Result<(Hardware, bool)> {
    let keys = |config: &Config| (config.backend, config.gpu, config.latency);
    if let Some(same) = in_force.filter(|in_force| keys(&in_force.config) == keys(config)) {
        return Ok((same.hardware.clone(), false));
    }
    let chosen = Hardware::choose(config.backend, config.gpu, config.latency)?;
    let is_new = chosen.gpu().is_some() || in_force.is_some_and(|in_force| in_force.hardware.has_had_gpu());
    Ok((chosen, is_new))
}

impl PreparedSource {
    fn new(source: &Source, diff: &SourceDiff, hardware: &Hardware, station: &Station, mode: Mode) -> Result<Self> {
        let (site, pipeline) = if let SourceChange::Kept { moved } = &diff.change {
            let site = station.site(&source.name).expect("a source that is kept is running");
            for (radio, &receiver) in site.radio.iter().flat_map(|radio| moved.iter().map(move |at| (radio, at))) {
                let checked = radio.check_center(source.input.centers[receiver]);
                checked.map_err(|error| anyhow!("source.{}: {}: {}", source.name, error.problem, error.fix))?;
            }
            (site, None)
        } else {
            let speed = if mode == Mode::Live { Speed::RealTime } else { Speed::FlatOut };
            let (pipeline, handle) = Pipeline::new(source, speed, hardware)?;
            (Site::new(source, pipeline.ring().clone(), handle), Some(pipeline))
        };
        let policy = outputs::policy(mode, &station.supervisor);
        let recordings = source.recordings.iter().zip(&diff.recordings);
        let recordings = recordings
            .map(|(settings, kept)| {
                kept.is_none().then(|| outputs::open_raw(source, &site, settings, policy)).transpose()
            })
            .collect::<Result<_>>()?;
        let streams = source.streams().zip(&diff.streams);
        let streams = streams
            .map(|(work, diff)| PreparedStream::new(&site, work, diff, pipeline.is_some(), policy))
            .collect::<Result<_>>()?;
        Ok(Self { site, pipeline, streams, recordings })
    }
}

impl PreparedStream {
    fn new(site: &Site, work: Work, diff: &StreamDiff, is_new_site: bool, policy: Policy) -> Result<Self> {
        let job = match work {
            _ if !is_new_site && matches!(diff.change, StreamChange::Kept(_)) => None,
            Work::Chain(chain) => Some(chain.into()),
            Work::Spectrum(spectrum) => Some(spectrum.into()),
            Work::Bandscope(_) => None,
        };
        let outputs = work.outputs().iter().zip(&diff.outputs).map(|(settings, kept)| match kept {
            Some(_) => Ok(None),
            None => outputs::open(site, work.stream(), settings, policy),
        });
        Ok(Self { job, outputs: outputs.collect::<Result<_>>()? })
    }
}
