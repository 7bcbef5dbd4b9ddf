//! The way of one source's samples: its thread, the ring, the engine's thread, the dispatch thread, the outputs.

mod bandscope;
mod dispatch;
mod engine;
mod engine_threads;
mod failover;
mod gauges;
mod handle;
mod hardware;
mod headphones;
mod job;
mod losses;
mod noise;
mod replay;
mod route;
#[cfg(test)]
mod tests;
pub mod view;
mod workers;

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::Receiver;
use ozyd_config::SourceConfig;
use ozyd_dsp::Geometry;
use ozyd_dsp::combine::Program;
use ozyd_engine::Engine;
use ozyd_ring::{Pace, Reader, Ring, Writer};
use ozyd_sources::{ReadySource, Speed};
use tokio::sync::oneshot;
use tracing::info;

pub use bandscope::{Bandscope, BandscopeGuard};
use dispatch::Dispatcher;
pub use engine::CutShort;
use engine::EngineThread;
use failover::Failover;
use gauges::{BATCHES, ThreadMeter};
pub use gauges::{Gauges, Load};
use handle::Command;
pub use handle::{Handle, SinkGuard, StreamGuard};
pub use hardware::Hardware;
pub use job::Job;
use noise::NoiseEstimates;
pub use replay::{Replay, ReplayEnd, ReplayGuard, Replayer};
use route::PreviousEnd;
pub use route::Sink;
pub use workers::CHAINS_AT_ONCE;
use workers::Workers;

/// Beyond the history: for the engine to fall behind by, and for the run-up of a replay from its far end.
const RING_SECONDS: f64 = 2.0;
const RING_BLOCKS: u64 = 8;

/// A pipeline that has not started. Streams that are added now begin with the source's first sample.
pub struct Pipeline {
    name: String,
    source: ReadySource,
    speed: Speed,
    writer: Writer,
    engine: Engine,
    programs: Vec<Program>,
    noise: NoiseEstimates,
    commands: Receiver<Command>,
    gauges: Arc<Gauges>,
    failover: Option<Arc<Failover>>,
    previous_end: Option<PreviousEnd>,
}

/// The samples that a source's ring holds.
pub fn ring_samples(geometry: &Geometry, history: Duration) -> u64 {
    job::samples_in(history, geometry)
        + ((RING_SECONDS * geometry.rate.as_f64()) as u64).max(RING_BLOCKS * geometry.size as u64)
}

impl Pipeline {
    pub fn new(
        config: &SourceConfig,
        source: ReadySource,
        speed: Speed,
        hardware: &Hardware,
    ) -> Result<(Self, Handle)> {
        let (name, geometry) = (config.name.clone(), config.geometry);
        let (pace, history) =
            if speed == Speed::RealTime { (Pace::Live, config.history) } else { (Pace::Lossless, Duration::ZERO) };
        let (writer, ring) = Ring::create(geometry.layout, geometry.rate, ring_samples(&geometry, history), pace)
            .with_context(|| format!("cannot allocate the ring of source.{name}"))?;
        for receiver in config.receivers.iter().filter(|receiver| receiver.program.is_some()) {
            ring.tune(receiver.id.0, 0, Some(receiver.center));
        }
        let backend = hardware.backend(&geometry, &ring).with_context(|| format!("source.{name}"))?;
        let (chains, spectra) = (config.chains.len(), config.spectra.len());
        info!(chains, spectra, "source.{name}: {} on {}", geometry.rate, backend.name());
        let gauges = Arc::new(Gauges::new(ring.clone(), geometry.block_time(), &*backend));
        // Only a live ring keeps the past, which the CPU would start from.
        let failover = (pace == Pace::Live && hardware.may_fall_back())
            .then(|| Failover::new(&name, hardware, geometry, ring.clone(), gauges.is_on_gpu()));
        let (handle, commands) = Handle::new(gauges.clone(), failover.clone());
        let mut engine = Engine::new(Reader::new(ring), geometry, backend);
        engine.combine(&config.programs());
        let noise = NoiseEstimates::start(&mut engine, &geometry, 0..geometry.receivers());
        Ok((
            Self {
                name,
                source,
                speed,
                writer,
                engine,
                programs: config.programs(),
                noise,
                commands,
                gauges,
                failover,
                previous_end: None,
            },
            handle,
        ))
    }

    pub fn ring(&self) -> &Arc<Ring> {
        self.writer.ring()
    }

    /// Goes on with the timeline of a pipeline that has ended: each stream from the sample after its last one there.
    pub fn follow(&mut self, earlier: &Ring) {
        self.writer.follow(earlier);
        self.previous_end =
            Some(PreviousEnd { index: earlier.totals().samples, rate: earlier.rate() }).filter(|end| end.index > 0);
    }

    /// Starts the threads. The future that it yields ends when the stream has, and every sink has been given all of it.
    pub async fn start(self) -> Result<impl Future<Output = Result<()>>> {
        let label = format!("source.{}", self.name);
        let (cores, is_live) = (thread::available_parallelism().map_or(1, usize::from), self.speed == Speed::RealTime);
        let dispatcher = Dispatcher::new(&self.name, self.ring().clone(), self.noise, Workers::new(cores, is_live))
            .beginning_at(self.previous_end);
        let (to_dispatch, messages) = crossbeam_channel::bounded(BATCHES);
        let (recycle, spare_batches) = crossbeam_channel::bounded(BATCHES + 2);
        let (report_installed, installed) = oneshot::channel();
        let engine = EngineThread {
            engine: self.engine,
            commands: self.commands,
            to_dispatch,
            spare_batches,
            gauges: self.gauges.clone(),
            meter: ThreadMeter::new(&self.gauges.engine),
            failover: self.failover,
            is_live,
            programs: self.programs,
        };
        let engine = spawn("engine", move || engine.run(cores, report_installed))?;
        let meter = ThreadMeter::new(&self.gauges.dispatch);
        let dispatch = spawn("dispatch", move || dispatcher.run(&messages, &recycle, meter))?;
        if installed.await.is_err() {
            return Err(join(engine)?.expect_err("an engine that works reports it").context(label));
        }

        let source = self.source.start(&self.name, self.writer, self.speed).context(label.clone())?;
        self.gauges.watch(source.status().clone());
        let ended = tokio::task::spawn_blocking(move || {
            let (computed, stopped) = (join(engine), source.stop());
            join(dispatch)?;
            computed?.and(stopped.map_err(Into::into))
        });
        Ok(async { ended.await?.context(label) })
    }
}

fn spawn<T: Send + 'static>(name: &str, run: impl FnOnce() -> T + Send + 'static) -> Result<JoinHandle<T>> {
    thread::Builder::new().name(name.into()).spawn(run).context("cannot start a thread")
}

fn join<T>(thread: JoinHandle<T>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread panicked, which is a bug in ozyd"))
}
