//! Every pipeline and output of a configuration, from start to end.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use ozyd_config::{Config, Output, Source};
use ozyd_outputs::{Publisher, Stream, Supervisor};
use ozyd_pipeline::{BandscopeRows, Handle, Hardware, Job, Pipeline, draw_bandscope};
use ozyd_ring::Ring;
use ozyd_servers::{Site, Station};
use ozyd_sources::Speed;
use tokio::task::{JoinSet, block_in_place, spawn_blocking};
use tracing::{debug, error, info};

use crate::stop::Stop;
use crate::{outputs, systemd};

/// How long sources get to stop and outputs to drain, within the two seconds that a stop may take.
const GRACE: Duration = Duration::from_millis(1700);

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

struct Daemon {
    supervisor: Supervisor,
    rings: Vec<Arc<Ring>>,
    /// Pipelines and outputs.
    tasks: JoinSet<Result<()>>,
    /// These never end by themselves.
    servers: JoinSet<()>,
}

/// Runs until the sources end, a signal comes or anything fails. `on_ready` gets each source's ring.
pub fn run(config: &Config, mode: Mode, on_ready: impl FnOnce(&[Arc<Ring>])) -> Result<Ending> {
    // A listener, a client and a file each take a descriptor, and the usual soft limit is 1024.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        debug!("cannot raise the limit on open files: {error}");
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("outputs").enable_all().build()?;
    let ending = runtime.block_on(async {
        let (mut stop, supervisor) = (Stop::listen()?, Supervisor::new(config.decoders.get().into()));
        let mut daemon = Daemon { supervisor, rings: Vec::new(), tasks: JoinSet::new(), servers: JoinSet::new() };
        let work = async {
            daemon.start(config, mode).await?;
            on_ready(&daemon.rings);
            daemon.wait(mode).await
        };
        let ending = tokio::select! {
            done = work => done.map(|()| Ending::SourcesEnded),
            request = stop.requested() => request.map(|()| Ending::Signalled).inspect(|_| info!("stopping")),
        };
        let stopped = daemon.stop(mode).await;
        ending.and_then(|ending| stopped.map(|()| ending))
    });
    // A write to a stalled disk may never return.
    runtime.shutdown_background();
    ending
}

impl Daemon {
    /// No source starts before every output is open, so a start that fails has touched no radio and no file.
    async fn start(&mut self, config: &Config, mode: Mode) -> Result<()> {
        let speed = if mode == Mode::Live { Speed::RealTime } else { Speed::FlatOut };
        let (choice, gpu, latency) = (config.backend, config.gpu, config.latency);
        let hardware = spawn_blocking(move || Hardware::choose(choice, gpu, latency)).await??;
        let (mut prepared, mut sites) = (Vec::new(), Vec::new());
        for source in &config.sources {
            let (pipeline, handle) = block_in_place(|| Pipeline::new(source, speed, &hardware))?;
            self.rings.push(pipeline.ring().clone());
            for recording in outputs::open_raw(source, pipeline.ring(), mode, &self.supervisor)? {
                self.tasks.spawn(async { Ok(recording.await?) });
            }

            let chains = source.chains.iter().map(|chain| (&chain.stream, Job::from(chain), &chain.outputs));
            let spectra =
                source.spectra.iter().map(|spectrum| (&spectrum.stream, Job::from(spectrum), &spectrum.outputs));
            let (mut streams, mut sinks) = (Vec::new(), Vec::new());
            for (stream, job, outputs) in chains.chain(spectra) {
                let added = handle.add(stream.id, job);
                let publishers = self.open_outputs(source, &handle, stream, outputs, mode).await?;
                sinks.extend(publishers.into_iter().map(|publisher| added.attach(publisher)));
                streams.push(added);
            }
            let spectra = streams.split_off(source.chains.len());
            sites.push(Site::new(source, pipeline.ring().clone(), handle.clone(), streams));
            let mut bandscopes = Vec::new();
            for spectrum in &source.bandscopes {
                let publishers = self.open_outputs(source, &handle, &spectrum.stream, &spectrum.outputs, mode).await?;
                bandscopes.push(BandscopeRows::new(spectrum, publishers));
            }
            if let Some(radio) = source.input.radio().filter(|_| !bandscopes.is_empty()) {
                let (ring, captures) = (pipeline.ring().clone(), radio.bandscope.watch());
                self.tasks.spawn_blocking(move || {
                    draw_bandscope(ring, &captures, &mut bandscopes);
                    Ok(())
                });
            }
            prepared.push((pipeline, (sinks, spectra)));
        }
        let station = Station::new(sites, self.supervisor.clone());
        if mode == Mode::Live {
            for server in &config.servers {
                self.servers.spawn(ozyd_servers::open(server, &station).await?);
            }
            self.servers.spawn(station.clone().protect_configured());
        }
        for (pipeline, guards) in prepared {
            let running = pipeline.start().await?;
            let guards = (guards, station.clone());
            self.tasks.spawn(async move {
                let _guards = guards;
                running.await
            });
        }
        if mode == Mode::Live {
            self.servers.spawn(systemd::monitor(station));
            systemd::ready();
        }
        info!("ready");
        Ok(())
    }

    /// Starts the tasks of a stream's outputs, and gives their other halves.
    async fn open_outputs(
        &mut self,
        source: &Source,
        handle: &Handle,
        stream: &Stream,
        outputs: &[Output],
        mode: Mode,
    ) -> Result<Vec<Publisher>> {
        let (mut publishers, radio) = (Vec::new(), source.input.radio());
        for settings in outputs {
            let opened = match settings {
                Output::Radio => radio.map(|radio| handle.headphones(stream, radio)),
                _ => outputs::open(stream, settings, mode, &self.supervisor).await?,
            };
            if let Some(mut output) = opened {
                output.publisher.calibrate(radio.and_then(|radio| radio.dbm_offset()));
                publishers.push(output.publisher);
                self.tasks.spawn(async { Ok(output.task.await?) });
            }
        }
        Ok(publishers)
    }

    /// Until all have ended, or one fails. A live source that cannot read on fails alone, and is reported at the end.
    async fn wait(&mut self, mode: Mode) -> Result<()> {
        let mut outcome = Ok(());
        while let Some(ended) = self.tasks.join_next().await {
            match ended? {
                Err(failure) if mode == Mode::Live && concerns_one_source(&failure) => {
                    error!("{failure:#}");
                    outcome = outcome.and(Err(failure));
                }
                ended => ended?,
            }
        }
        outcome
    }

    /// Ends every stream where it stands, and lets the outputs write what they hold.
    async fn stop(mut self, mode: Mode) -> Result<()> {
        if mode == Mode::Live {
            systemd::stopping();
        }
        self.supervisor.stop();
        self.rings.iter().for_each(|ring| ring.close());
        let drained = async {
            let mut outcome = Ok(());
            while !self.tasks.is_empty() {
                outcome = outcome.and(self.wait(mode).await);
            }
            outcome
        };
        let late = |_| anyhow!("a source or an output did not stop in time, so a file may lack its end");
        tokio::time::timeout(GRACE, drained).await.map_err(late)?
    }
}

fn concerns_one_source(failure: &anyhow::Error) -> bool {
    failure.downcast_ref().is_some_and(|error| !matches!(error, ozyd_sources::Error::Panicked))
}
