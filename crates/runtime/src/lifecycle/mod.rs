//! A configuration's sources and outputs, from start to stop.
//!
//! A start and a reload take the same two steps. [`Runtime::prepare`] does all that can fail and touches nothing that
//! runs; [`Runtime::commit`] then puts it in place.

mod commit;
mod outputs;
mod prepare;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, ensure};
use ozyd_config::Config;
use ozyd_outputs::Listener;
use ozyd_pipeline::CutShort;
use prepare::InForce;
pub use prepare::{Prepared, RunMode};
use tokio::task::{JoinSet, spawn_blocking};
use tracing::error;

use crate::Station;
use crate::station::Entry;

/// How long sources get to stop and outputs to drain, within the two seconds that a stop may take.
const GRACE: Duration = Duration::from_millis(1700);

/// It needs tokio's multi-threaded runtime.
pub struct Runtime {
    mode: RunMode,
    station: Arc<Station>,
    in_force: Option<InForce>,
    /// Pipelines and outputs.
    tasks: JoinSet<Result<()>>,
    /// They never end by themselves.
    _monitors: JoinSet<()>,
    /// A live source that cannot read on fails alone, and is reported at the end.
    failure: Option<Error>,
}

impl Runtime {
    /// With nothing running yet.
    pub fn new(mode: RunMode) -> Self {
        let (station, mut monitors) = (Station::new(), JoinSet::new());
        if mode == RunMode::Live {
            monitors.spawn(station.clone().shed_when_late());
            monitors.spawn(station.clone().measure_cores_in_use());
            monitors.spawn(station.clone().monitor_health());
            monitors.spawn(station.clone().monitor_clients());
        }
        Self { mode, station, in_force: None, tasks: JoinSet::new(), _monitors: monitors, failure: None }
    }

    pub fn station(&self) -> &Arc<Station> {
        &self.station
    }

    /// `load` gets the configuration that runs, and gives the next. All this happens on a thread of its own, since it
    /// reads files and designs filters, and a stop must not wait for that.
    pub async fn prepare(
        &self,
        load: impl FnOnce(Option<&Config>) -> Result<Arc<Config>> + Send + 'static,
    ) -> Result<Prepared> {
        let (in_force, station, mode) = (self.in_force.clone(), self.station.clone(), self.mode);
        spawn_blocking(move || {
            let config = load(in_force.as_ref().map(|in_force| &*in_force.config))?;
            Prepared::new(config, in_force, &station, mode)
        })
        .await?
    }

    /// Counts a reload that will not be committed.
    pub fn note_refused_reload(&self) {
        self.station.reloads.lock().refused += 1;
    }

    /// Those of the outputs that run.
    pub fn listeners(&self) -> Vec<Listener> {
        self.station.configured().flat_map(|stream| stream.listeners()).collect()
    }

    /// Returns once every source and output has ended, or one has failed. Nothing is lost if the future is dropped.
    pub async fn ended(&mut self) -> Result<()> {
        while let Some(outcome) = self.tasks.join_next().await {
            let entries = self.station.entries.lock().clone();
            let is_newly_over = |entry: &&Entry| *entry.source.has_ended.borrow() && !entry.source.is_final();
            entries.iter().filter(is_newly_over).for_each(|entry| self.let_outputs_end(entry));
            match outcome? {
                Err(failure) if self.mode == RunMode::Live && concerns_one_source(&failure) => {
                    error!("{failure:#}");
                    self.failure.get_or_insert(failure);
                }
                outcome => outcome?,
            }
        }
        let sums = self.station.supervisor.sums();
        let runs: u64 = sums.values().map(|counts| counts.runs).sum();
        let failed: u64 = sums.values().map(|counts| counts.failed_runs + counts.timed_out_runs).sum();
        // A batch has not done its work if a decoder has not.
        ensure!(
            self.mode == RunMode::Live || failed == 0,
            "{failed} of {runs} runs of decoders failed; all files are written"
        );
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Ends every stream at once. The future lets the outputs write what they hold, and fails if samples were dropped.
    pub fn stop(self) -> impl Future<Output = Result<()>> {
        let (lost, entries) = (self.station.supervisor.watch_losses(), self.station.entries.lock().clone());
        self.station.supervisor.stop();
        for entry in &entries {
            entry.source.ring.close();
            self.let_outputs_end(entry);
        }
        self.drain(lost)
    }

    async fn drain(mut self, lost: impl FnOnce() -> u64) -> Result<()> {
        let drained = async {
            let mut outcome = Ok(());
            while let Some(ended) = self.tasks.join_next().await {
                outcome = outcome.and(ended.unwrap_or_else(|panic| Err(panic.into())));
            }
            outcome
        };
        let late = |_| anyhow!("a source or an output did not stop in time, so a file may lack its end");
        tokio::time::timeout(GRACE, drained).await.map_err(late)??;
        let lost = lost();
        ensure!(lost == 0, "the stop dropped {lost} samples that a disk or a program had not taken");
        Ok(())
    }

    /// No pipeline will follow the source's present one, so its streams end when that does.
    fn let_outputs_end(&self, Entry { source, streams }: &Entry) {
        source.make_final();
        streams.iter().chain(&self.station.opened_on(source)).for_each(|stream| stream.let_outputs_end());
        source.bandscope.iter().for_each(|bandscope| bandscope.clear());
    }
}

/// A source's threads would otherwise run on for ever.
impl Drop for Runtime {
    fn drop(&mut self) {
        self.station.sources().iter().for_each(|source| source.ring.close());
    }
}

fn concerns_one_source(failure: &Error) -> bool {
    failure.is::<CutShort>()
        || failure.downcast_ref().is_some_and(|error| !matches!(error, ozyd_sources::Error::Panicked))
}
