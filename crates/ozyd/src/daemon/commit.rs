//! Puts what was prepared in the place of what runs.
//!
//! A stop may come at any `await`, so whatever runs is in the daemon's lists at each of them.

use anyhow::Result;
use ozyd_config::diff::SourceChange;
use ozyd_servers::Serving;
use tokio::task::spawn_blocking;
use tracing::warn;

use super::Daemon;
use super::prepare::Prepared;
use super::source::RunningSource;

impl Daemon {
    pub(super) async fn commit(&mut self, prepared: Prepared) -> Result<()> {
        let Prepared { next, diff, sources, servers } = prepared;
        let config = next.config.clone();
        self.in_force = Some(next);
        self.station.supervisor.allow(config.decoders.get().into());
        let position = |name: &str| config.servers.iter().position(|server| server.name == name);
        self.servers.retain(|server| position(server.name()).is_some_and(|at| diff.kept_servers[at]));

        // A radio may pass from one source to another, so all that end do so before any starts.
        let position = |name: &str| config.sources.iter().position(|source| source.name == name);
        let change = |source: &RunningSource| position(&source.site.name).map(|at| &diff.sources[at].change);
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

        for ((source, diff), mut prepared) in config.sources.iter().zip(&diff.sources).zip(sources) {
            let (site, pipeline) = (prepared.site.clone(), prepared.pipeline.take());
            let at = self.sources.iter().position(|running| running.site.name == source.name).unwrap_or_else(|| {
                self.sources.push(RunningSource::new(site.clone()));
                self.sources.len() - 1
            });
            let running = &mut self.sources[at];
            let earlier = running.site.clone();
            running.arrange(source, diff, prepared, &mut self.tasks);
            let Some(mut pipeline) = pipeline else { continue };
            if diff.change != SourceChange::Added {
                pipeline.follow(&earlier.ring);
                spawn_blocking(move || site.adopt_guests(&earlier)).await?;
            }
            running.start(pipeline, &mut self.tasks).await?;
        }
        self.sources.sort_by_key(|source| position(&source.site.name));
        self.station.set_sites(self.sources.iter().map(|source| source.site.clone()).collect());

        for (server, listener) in config.servers.iter().zip(servers) {
            self.servers.extend(listener.map(|listener| Serving::start(server, listener, &self.station)));
        }
        Ok(())
    }
}
