//! The engine's thread: takes commands between blocks, and passes each block on to the dispatch thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crossbeam_channel::{Receiver, Sender};
use ozyd_dsp::combine::Program;
use ozyd_engine::{
    Backend, BackendChange, Batch, Engine, EngineError, HEADPHONE_FRAME_BYTES, HEADPHONE_FRAME_SAMPLES, Step,
    with_workers,
};
use tokio::sync::oneshot;

use super::dispatch::Message;
use super::engine_threads::EngineThreads;
use super::failover::Failover;
use super::gauges::{Gauges, ThreadMeter};
use super::handle::Command;

/// How long a command can wait while no samples come.
const PATIENCE: Duration = Duration::from_millis(50);

/// How long a stop waits for a backlog. The rest of its two seconds is for closing files.
const CATCHING_UP: Duration = Duration::from_millis(900);

/// Priming new chains may use the idle time of this many blocks. It counts as load, so it gives way by itself.
const PRIMING_BLOCKS: f64 = 2.0;
/// An engine that is further behind primes nothing.
const PRIMING_LAG: Duration = Duration::from_millis(250);

/// The source ended, or was stopped, while the engine was so many seconds behind.
#[derive(Debug, thiserror::Error)]
#[error("the engine was too far behind to finish: outputs lack the last {0:.1} s and their filters' tails")]
pub struct CutShort(f64);

pub struct EngineThread {
    pub engine: Engine,
    pub commands: Receiver<Command>,
    pub to_dispatch: Sender<Message>,
    pub spare_batches: Receiver<Batch>,
    pub gauges: Arc<Gauges>,
    pub meter: ThreadMeter,
    pub failover: Option<Arc<Failover>>,
    pub is_live: bool,
    /// Those of the computed receivers.
    pub programs: Vec<Program>,
}

impl EngineThread {
    /// Runs to the end of the stream. `installed` is told once the back end holds the streams asked for so far.
    pub fn run(mut self, cores: usize, installed: oneshot::Sender<()>) -> Result<()> {
        let (mut threads, mut installed) = (EngineThreads::all(cores), Some(installed));
        while with_workers(threads.count, || self.run_on(&mut threads, installed.take()))? {
            // The back end divides its work anew whenever it is told what to compute.
            self.engine.combine(&self.programs);
        }
        Ok(())
    }

    /// True if it wants another number of threads, and false at the end of the stream.
    fn run_on(&mut self, threads: &mut EngineThreads, installed: Option<oneshot::Sender<()>>) -> Result<bool> {
        let more = self.step(Duration::ZERO)?;
        installed.map(|installed| installed.send(()));
        let mut closed_at = None;
        while more && self.step(PATIENCE)? {
            let gauges = &self.gauges;
            if self.engine.ring().is_closed() {
                if closed_at.get_or_insert_with(Instant::now).elapsed() > CATCHING_UP {
                    return Err(CutShort(gauges.lag().as_secs_f64()).into());
                }
            } else if self.is_live
                && !gauges.is_on_gpu()
                && threads.adapt(gauges.load().engine, gauges.delay(), Instant::now())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// False at the end of the stream.
    fn step(&mut self, timeout: Duration) -> Result<bool> {
        self.meter.beat(self.engine.waited());
        self.gauges.set_position(self.engine.position());
        // Waiting comes first, so that what is asked for meanwhile starts with this block.
        self.engine.wait(timeout);
        let mut commands: Vec<_> = self.commands.try_iter().collect();
        if !commands.is_empty() {
            self.budget_priming();
            commands.iter_mut().try_for_each(|command| self.obey(command))?;
            self.send(Message::Commands(commands))?;
        }
        let started = Instant::now();
        let message = match self.engine.step(Duration::ZERO) {
            Ok(Step::Block(block)) => {
                let mut batch = self.spare_batches.try_recv().unwrap_or_default();
                block.copy_into(&mut batch);
                self.meter.time_block(started);
                Message::Batch(batch)
            }
            // A source that joins another daemon's timeline starts far from index 0.
            Ok(Step::Outage { samples }) if samples.start == 0 => return Ok(true),
            Ok(Step::Outage { .. }) => Message::Outage,
            Ok(Step::Idle) => return Ok(true),
            Ok(Step::End) => return Ok(false),
            Err(failure) => return self.fall_back(failure).map(|()| true),
        };
        self.send(message).map(|()| true)
    }

    fn obey(&mut self, command: &mut Command) -> Result<()> {
        match command {
            Command::Add { stream, addition } => addition.first = addition.job.start(&mut self.engine, *stream),
            Command::Remove { stream } => self.engine.remove(*stream),
            Command::Play { audio, front_end } => {
                let mut frames = vec![0; audio.len() / HEADPHONE_FRAME_SAMPLES * HEADPHONE_FRAME_BYTES];
                if let Err(failure) = self.engine.pack_headphones(audio, &mut frames) {
                    self.fall_back(failure)?;
                    self.engine.pack_headphones(audio, &mut frames)?;
                }
                front_end.play(&frames);
            }
            Command::ChangeBackend(backend) => drop(backend.take().map(|new| self.change_backend(new)).transpose()?),
            Command::Attach { .. } | Command::Detach { .. } | Command::Join(_) => {}
        }
        Ok(())
    }

    fn budget_priming(&mut self) {
        let busy = self.gauges.load().engine.max(f64::EPSILON);
        let has_time = self.is_live && self.gauges.lag() < PRIMING_LAG;
        self.engine.allow_priming(if has_time { PRIMING_BLOCKS * (1.0 - busy) / busy } else { 0.0 });
    }

    fn fall_back(&mut self, failure: EngineError) -> Result<()> {
        let Some(failover) = self.failover.clone() else { return Err(failure.into()) };
        Ok(failover.retire(self.change_backend(failover.stand_in(&failure))?)?)
    }

    /// Returns the one that it replaces.
    fn change_backend(&mut self, backend: Box<dyn Backend>) -> Result<Box<dyn Backend>> {
        self.gauges.set_backend(&*backend);
        let BackendChange { retired, blanks } = self.engine.change_backend(backend);
        self.send(Message::Blanks(blanks)).map(|()| retired)
    }

    fn send(&self, message: Message) -> Result<()> {
        self.gauges.set_position(self.engine.position());
        self.gauges.set_waiting_blocks(self.to_dispatch.len());
        self.to_dispatch.send(message).map_err(|_| anyhow!("the dispatch thread has gone"))
    }
}
