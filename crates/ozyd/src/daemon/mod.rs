//! Every pipeline, output and server of a configuration, from start to end.
//!
//! A start and a reload take the same two steps. [`prepare`] does all that can fail and touches nothing that runs;
//! [`commit`] then puts it in place.

mod allocator;
mod commit;
mod origin;
mod outputs;
mod ports;
mod prepare;
mod source;
mod stop;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, ensure};
pub use origin::Origin;
use ozyd_config::Config;
use ozyd_outputs::Supervisor;
use ozyd_outputs::orphans::Adoption;
use ozyd_pipeline::{CutShort, Hardware};
use ozyd_ring::Ring;
use ozyd_servers::{Serving, Station};
use prepare::Prepared;
use source::RunningSource;
use stop::Stop;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::{JoinSet, spawn_blocking};
use tracing::{debug, error, info, warn};

use crate::control::{Control, Reloaded};
use crate::systemd;

/// How long sources get to stop and outputs to drain, within the two seconds that a stop may take.
const GRACE: Duration = Duration::from_millis(1700);
/// Threads for blocking work take turns, so with a long life all that were ever busy at once would stay.
const IDLE_THREAD: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Sources keep their pace, and whatever is too slow for it misses out.
    Live,
    /// Sources go as fast as the slowest output. With `force`, files are replaced.
    Batch { force: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    SourcesEnded,
    Signalled,
}

/// Pipelines and outputs.
type Tasks = JoinSet<Result<()>>;

/// What has been committed.
#[derive(Clone)]
struct InForce {
    config: Arc<Config>,
    hardware: Hardware,
}

struct Daemon {
    mode: Mode,
    station: Arc<Station>,
    in_force: Option<InForce>,
    sources: Vec<RunningSource>,
    servers: Vec<Serving>,
    tasks: Tasks,
    /// A live source that cannot read on fails alone, and is reported at the end.
    failure: Option<Error>,
}

/// Runs until the sources end, a signal comes or anything fails. `on_ready` gets each source's ring.
pub fn run(origin: &Origin, mode: Mode, on_ready: impl FnOnce(&[Arc<Ring>])) -> Result<Ending> {
    // A listener, a client and a file each take a descriptor, and the usual soft limit is 1024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        debug!("cannot raise the limit on open files: {error}");
    }
    allocator::give_freed_buffers_back();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_name("outputs")
        .thread_keep_alive(IDLE_THREAD)
        .enable_all()
        .build()?;
    let ending = runtime.block_on(async {
        // Until it has a handler, SIGHUP ends the process. One that comes during the start is answered after it.
        let hangups = (mode == Mode::Live).then(|| signal(SignalKind::hangup())).transpose()?;
        let control = (mode == Mode::Live).then(Control::open).and_then(|opened| {
            opened.inspect_err(|error| warn!("`ozyd reload` cannot reach this daemon, but SIGHUP can: {error}")).ok()
        });
        let mut daemon = Daemon::new(mode);
        let stop = Stop::watch()?;
        let _adoption =
            Adoption::begin().inspect_err(|error| debug!("cannot adopt what programs leave behind: {error}"));
        let work = async {
            daemon.start(origin).await?;
            on_ready(&Vec::from_iter(daemon.sources.iter().map(|source| source.site.ring.clone())));
            daemon.serve(origin, hangups, control).await
        };
        let ending = tokio::select! {
            biased;
            request = stop => request?.map(|()| Ending::Signalled),
            done = work => done.map(|()| Ending::SourcesEnded),
        };
        let stopped = daemon.stop(matches!(ending, Ok(Ending::Signalled))).await;
        ending.and_then(|ending| stopped.map(|()| ending))
    });
    // A write to a stalled disk may never return, nor the reading of a configuration.
    runtime.shutdown_background();
    ending
}

impl Daemon {
    fn new(mode: Mode) -> Self {
        let station = Station::new(Supervisor::new(0));
        Self {
            mode,
            station,
            in_force: None,
            sources: Vec::new(),
            servers: Vec::new(),
            tasks: Tasks::new(),
            failure: None,
        }
    }

    /// No source starts before every output is open, so a start that fails has touched no radio and no file.
    async fn start(&mut self, origin: &Origin) -> Result<()> {
        let prepared = self.prepare(origin).await?;
        self.commit(prepared).await?;
        if self.mode == Mode::Live {
            tokio::spawn(self.station.clone().protect_configured());
            tokio::spawn(self.station.clone().monitor_health());
            tokio::spawn(systemd::monitor(self.station.clone()));
            systemd::ready();
        }
        info!("ready");
        Ok(())
    }

    /// Until all have ended, or one fails.
    async fn serve(&mut self, origin: &Origin, mut hangups: Option<Signal>, control: Option<Control>) -> Result<()> {
        loop {
            tokio::select! {
                ended = self.tasks.join_next() => match ended {
                    Some(ended) => self.note(ended?)?,
                    None => return self.verdict(),
                },
                Some(()) = async { hangups.as_mut()?.recv().await } => drop(self.reload(origin).await?),
                Some(request) = async { Some(control.as_ref()?.next().await) } => request.answer(self.reload(origin).await?),
            }
        }
    }

    /// An error is not the file's: it is one that would end a daemon that was not reloading, too.
    async fn reload(&mut self, origin: &Origin) -> Result<Reloaded> {
        const NO_FILE: &str = "there is no file to reload: this is the built-in demo";
        let Origin::File { path, .. } = origin else {
            info!("{NO_FILE}");
            return Ok(Err(NO_FILE.into()));
        };
        systemd::reloading();
        info!("reloading {}", path.display());
        let outcome = match self.prepare(origin).await {
            Ok(prepared) => {
                let changes = prepared.diff.to_string();
                self.commit(prepared).await?;
                self.sources.iter().for_each(|source| source.site.handle.try_gpu_again());
                self.station.reloads.lock().applied += 1;
                info!("reloaded: {changes}");
                Ok(changes)
            }
            Err(refusal) => {
                self.station.reloads.lock().refused += 1;
                error!("not reloaded, and nothing has changed: {refusal:#}");
                Err(format!("{refusal:#}"))
            }
        };
        systemd::ready();
        Ok(outcome)
    }

    /// On a thread of its own, since it reads files and designs filters, and a stop must not wait for that.
    async fn prepare(&self, origin: &Origin) -> Result<Prepared> {
        let (origin, in_force, station, mode) =
            (origin.clone(), self.in_force.clone(), self.station.clone(), self.mode);
        let prepared = spawn_blocking(move || Prepared::new(&origin, in_force, &station, mode)).await??;
        let servers = self.servers.iter().map(|server| &server.listener);
        ports::open(prepared.listeners(), self.sources.iter().flat_map(RunningSource::listeners).chain(servers))?;
        Ok(prepared)
    }

    /// A pipeline or an output has ended.
    fn note(&mut self, outcome: Result<()>) -> Result<()> {
        self.sources.iter_mut().filter(|source| source.has_ended()).for_each(RunningSource::let_outputs_end);
        match outcome {
            Err(failure) if self.mode == Mode::Live && concerns_one_source(&failure) => {
                error!("{failure:#}");
                self.failure.get_or_insert(failure);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Once all have ended. A batch has not done its work if a decoder has not.
    fn verdict(&mut self) -> Result<()> {
        let sums = self.station.supervisor.sums();
        let runs: u64 = sums.values().map(|counts| counts.runs).sum();
        let failed: u64 = sums.values().map(|counts| counts.failed_runs + counts.timed_out_runs).sum();
        ensure!(
            self.mode == Mode::Live || failed == 0,
            "{failed} of {runs} runs of decoders failed; all files are written"
        );
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Ends every stream where it stands, and lets the outputs write what they hold.
    async fn stop(mut self, is_signalled: bool) -> Result<()> {
        let lost = self.station.supervisor.watch_losses();
        self.station.supervisor.stop();
        for source in &mut self.sources {
            source.site.ring.close();
            source.let_outputs_end();
        }
        if self.mode == Mode::Live {
            systemd::stopping();
        }
        if is_signalled {
            info!("stopping");
        }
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
}

fn concerns_one_source(failure: &Error) -> bool {
    failure.is::<CutShort>()
        || failure.downcast_ref().is_some_and(|error| !matches!(error, ozyd_sources::Error::Panicked))
}
