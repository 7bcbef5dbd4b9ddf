//! The process around the runtime and its servers: signals, reloads, ports and systemd.

mod allocator;
mod origin;
mod ports;
mod stop;
mod sun;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use origin::Origin;
use ozyd_children::orphans::Adoption;
use ozyd_config::Config;
use ozyd_ring::Ring;
pub use ozyd_runtime::RunMode;
use ozyd_runtime::{Prepared, Runtime};
use ozyd_servers::{PreparedServers, Servers};
use ozyd_skimmer::{PreparedSkimmers, Skimmers};
pub use stop::Stop;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::Instant;
use tracing::{debug, error, info, warn};

use crate::control::{self, ControlSocket, Reloaded, Topic};
use crate::systemd;

/// Threads for blocking work take turns, so with a long life all that were ever busy at once would stay.
const IDLE_THREAD: Duration = Duration::from_millis(500);
/// Between two tries to move receivers with the sun.
const SUN_RETRY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    SourcesEnded,
    Signalled,
}

struct Daemon {
    mode: RunMode,
    runtime: Runtime,
    servers: Servers,
    skimmers: Skimmers,
}

/// Gets the configuration that runs, and gives the next.
type Load = fn(&Origin, Option<&Config>) -> Result<Arc<Config>, ozyd_config::Error>;
type AllPrepared = (Prepared, PreparedServers, PreparedSkimmers);

/// Runs until the sources end, a signal comes or anything fails. `on_ready` gets each source's ring.
pub fn run(origin: &Origin, mode: RunMode, on_ready: impl FnOnce(&[Arc<Ring>])) -> Result<StopReason> {
    let tokio = threads()?;
    let ending = tokio.block_on(async {
        // Until it has a handler, SIGHUP ends the process. One that comes during the start is answered after it.
        let hangups = (mode == RunMode::Live).then(|| signal(SignalKind::hangup())).transpose()?;
        let control = (mode == RunMode::Live).then(|| ControlSocket::open(Topic::Reload)).and_then(|opened| {
            opened.inspect_err(|error| warn!("`ozyd reload` cannot reach this daemon, but SIGHUP can: {error}")).ok()
        });
        let mut daemon = Daemon::new(mode);
        let stop = Stop::watch()?;
        let _adoption =
            Adoption::begin().inspect_err(|error| debug!("cannot adopt what programs leave behind: {error}"));
        let work = async {
            daemon.start(origin).await?;
            on_ready(&Vec::from_iter(daemon.runtime.station().sources().iter().map(|source| source.ring.clone())));
            daemon.serve(origin, hangups, control).await
        };
        let ending = tokio::select! {
            biased;
            request = stop => request?.map(|()| StopReason::Signalled),
            done = work => done.map(|()| StopReason::SourcesEnded),
        };
        let stopped = daemon.stop(matches!(ending, Ok(StopReason::Signalled))).await;
        ending.and_then(|ending| stopped.map(|()| ending))
    });
    // A write to a stalled disk may never return, nor the reading of a configuration.
    tokio.shutdown_background();
    ending
}

/// Sets the process up for a runtime, and starts the threads for its outputs.
pub fn threads() -> std::io::Result<tokio::runtime::Runtime> {
    // A listener, a client and a file each take a descriptor, and the usual soft limit is 1024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        debug!("cannot raise the limit on open files: {error}");
    }
    allocator::give_freed_buffers_back();
    tokio::runtime::Builder::new_multi_thread()
        .thread_name("outputs")
        .thread_keep_alive(IDLE_THREAD)
        .enable_all()
        .build()
}

impl Daemon {
    fn new(mode: RunMode) -> Self {
        let runtime = Runtime::new(mode);
        let skimmers = Skimmers::new(runtime.station(), mode == RunMode::Live);
        Self { mode, skimmers, servers: Servers::new(runtime.station()), runtime }
    }

    /// No source starts before every output is open, so a start that fails has touched no radio and no file.
    async fn start(&mut self, origin: &Origin) -> Result<()> {
        let prepared = self.prepare(origin, Origin::load).await?;
        if self.mode == RunMode::Live {
            self.runtime.station().bans.load(&prepared.0.config().bans)?;
        }
        self.commit(prepared).await?;
        if self.mode == RunMode::Live {
            control::serve_owner(self.runtime.station());
            tokio::spawn(systemd::monitor(self.runtime.station().clone()));
            systemd::ready();
        }
        info!("ready");
        Ok(())
    }

    /// Until all have ended, or one fails.
    async fn serve(
        &mut self,
        origin: &Origin,
        mut hangups: Option<Signal>,
        control: Option<ControlSocket>,
    ) -> Result<()> {
        let mut next_move = Instant::now();
        loop {
            let sun_has_turned = sun::has_turned(self.runtime.station().clone(), next_move);
            tokio::select! {
                ended = self.runtime.ended() => break ended?,
                failure = self.skimmers.failed() => return Err(failure),
                () = sun_has_turned => next_move = self.follow_the_sun(origin).await?,
                Some(()) = async { hangups.as_mut()?.recv().await } => drop(self.reload(origin).await?),
                Some(request) = async { Some(control.as_ref()?.next().await) } => request.answer(self.reload(origin).await?),
            }
        }
        self.skimmers.finish().await
    }

    /// Returns when it may be done again.
    async fn follow_the_sun(&mut self, origin: &Origin) -> Result<Instant> {
        match self.prepare(origin, Origin::load_again).await {
            Ok(prepared) => {
                info!("changing bands with the sun: {}", prepared.0.changes());
                self.commit(prepared).await.map(|()| Instant::now())
            }
            Err(refusal) => {
                error!("cannot change bands with the sun: {refusal:#}");
                Ok(Instant::now() + SUN_RETRY)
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
        let outcome = match self.prepare(origin, Origin::load).await {
            Ok(prepared) => {
                let changes = prepared.0.changes();
                self.commit(prepared).await?;
                info!("reloaded: {changes}");
                Ok(changes)
            }
            Err(refusal) => {
                self.runtime.note_refused_reload();
                error!("not reloaded, and nothing has changed: {refusal:#}");
                Err(format!("{refusal:#}"))
            }
        };
        systemd::ready();
        Ok(outcome)
    }

    /// Does all that can fail, which includes opening the ports.
    async fn prepare(&self, origin: &Origin, load: Load) -> Result<AllPrepared> {
        let origin = origin.clone();
        let prepared = self.runtime.prepare(move |running| Ok(load(&origin, running)?)).await?;
        let skimmers = self.skimmers.prepare(&prepared.config().skimming).await?;
        let servers = self.servers.prepare(if self.mode == RunMode::Live { &prepared.config().servers } else { &[] });
        let (new, running) = (prepared.listeners(), self.runtime.listeners());
        let running = running.iter().chain(self.servers.listeners()).chain(self.skimmers.listeners());
        ports::open(new.iter().chain(servers.listeners()).chain(skimmers.listeners()).collect(), running)?;
        Ok((prepared, servers, skimmers))
    }

    async fn commit(&mut self, (prepared, servers, skimmers): AllPrepared) -> Result<()> {
        self.skimmers.commit(skimmers);
        self.runtime.commit(prepared).await?;
        self.servers.commit(servers);
        Ok(())
    }

    /// The servers stay until the end, so that their clients get the last samples too.
    async fn stop(self, is_signalled: bool) -> Result<()> {
        let stopped = self.runtime.stop();
        if self.mode == RunMode::Live {
            systemd::stopping();
        }
        if is_signalled {
            info!("stopping");
        }
        tokio::join!(stopped, self.skimmers.stop()).0
    }
}
