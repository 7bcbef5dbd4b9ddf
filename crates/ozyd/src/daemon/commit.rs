//! Puts what was prepared in the place of what runs.
//!
//! A stop may come at any `await`, so whatever runs is in the daemon's lists at each of them.

use anyhow::Result;
use ozyd_config::diff::{Diff, SourceChange, SourceDiff};
use ozyd_config::{Config, Source};
use ozyd_servers::Serving;
use tokio::task::spawn_blocking;
use tracing::warn;

use super::Daemon;
use super::prepare::{Prepared, PreparedSource};
use super::source::RunningSource;

impl Daemon {
    pub(super) async fn commit(&mut self, prepared: Prepared) -> Result<()> {
        let Prepared { next, diff, sources, servers } = prepared;
        let config = next.config.clone();
        self.in_force = Some(next);
        self.station.supervisor.allow(config.decoders.get().into());
        self.station.supervisor.set_roster(config.roster());
        let is_kept =
            |name: &str| config.servers.iter().zip(&diff.kept_servers).any(|(it, &kept)| kept && it.name == name);
        self.servers.retain(|server| is_kept(server.name()));

        // A radio may pass from one source to another, so all that end do so before any starts.
        self.end_sources(&config, &diff).await;
        for ((source, diff), prepared) in config.sources.iter().zip(&diff.sources).zip(sources) {
            self.install(source, diff, prepared).await?;
        }
        self.sources.sort_by_key(|source| position(&config, source));
        self.station.set_sites(self.sources.iter().map(|source| source.site.clone()).collect());

        for (server, listener) in config.servers.iter().zip(servers) {
            self.servers.extend(listener.map(|listener| Serving::start(server, listener, &self.station)));
        }
        let servers = self.servers.iter().map(|server| &server.listener);
        *self.station.listeners.lock() =
            self.sources.iter().flat_map(RunningSource::listeners).chain(servers).cloned().collect();
        let running = config.sources.iter().zip(&self.sources);
        *self.station.outputs.lock() = running.flat_map(|(source, running)| running.outputs(source)).collect();
        Ok(())
    }

    /// All that are not kept. Those that restart stay in the list, with their outputs open.
    async fn end_sources(&mut self, config: &Config, diff: &Diff) {
        let change = |source: &RunningSource| position(config, source).map(|at| &diff.sources[at].change);
        for source in &mut self.sources {
            match change(source) {
                Some(SourceChange::Kept { .. }) => continue,
                Some(SourceChange::Restarted { why }) => {
                    warn!("source.{} must restart, since {why}; its streams have a marked gap", source.site.name);
                }
                Some(SourceChange::Added) | None => source.let_outputs_end(),
            }
            source.site.ring.close();
        }
        for source in &mut self.sources {
            if !matches!(change(source), Some(SourceChange::Kept { .. })) {
                source.ended().await;
            }
        }
        self.sources.retain(|source| !matches!(change(source), Some(SourceChange::Added) | None));
    }

    /// Arranges a source's streams, and starts it unless it is kept.
    async fn install(&mut self, source: &Source, diff: &SourceDiff, mut prepared: PreparedSource) -> Result<()> {
        let (site, pipeline) = (prepared.site.clone(), prepared.pipeline.take());
        let at = self.sources.iter().position(|running| running.site.name == source.name).unwrap_or_else(|| {
            self.sources.push(RunningSource::new(site.clone()));
            self.sources.len() - 1
        });
        let running = &mut self.sources[at];
        let earlier = running.site.clone();
        running.arrange(source, diff, prepared, &mut self.tasks);
        let Some(mut pipeline) = pipeline else { return Ok(()) };
        if diff.change != SourceChange::Added {
            pipeline.follow(&earlier.ring);
            spawn_blocking(move || site.adopt_guests(&earlier)).await?;
        }
        running.start(pipeline, &mut self.tasks).await
    }
}

fn position(config: &Config, running: &RunningSource) -> Option<usize> {
    config.sources.iter().position(|source| source.name == running.site.name)
}
