//! The engine's thread: takes commands between blocks, and passes each block on to the dispatch thread.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crossbeam_channel::{Receiver, Sender};
use ozyd_engine::{Batch, Engine, Step, StreamId};
use ozyd_hpsdr::{ControlFrames, FRAME_BYTES};
use tokio::sync::oneshot;
use tracing::warn;

use super::dispatch::Message;
use super::gauges::LoadMeter;
use super::handle::Command;

/// How long a command can wait while no samples come.
const PATIENCE: Duration = Duration::from_millis(50);

/// How long a stop waits for a backlog. The rest of its two seconds is for closing files.
const CATCHING_UP: Duration = Duration::from_millis(900);

pub struct EngineThread {
    pub engine: Engine,
    pub commands: Receiver<Command>,
    pub to_dispatch: Sender<Message>,
    pub spare_batches: Receiver<Batch>,
    pub meter: LoadMeter,
}

impl EngineThread {
    /// Runs to the end of the stream. `installed` is told once the back end holds the streams asked for so far.
    pub fn run(mut self, installed: oneshot::Sender<()>) -> Result<()> {
        let mut more = self.turn(Duration::ZERO)?;
        installed.send(()).ok();
        let mut closed_at = None;
        while more {
            more = self.turn(PATIENCE)?;
            let ring = self.engine.ring();
            if more && ring.is_closed() && closed_at.get_or_insert_with(Instant::now).elapsed() > CATCHING_UP {
                let behind = ring.totals().samples.saturating_sub(self.engine.position()) as f64 / ring.rate().as_f64();
                warn!(
                    "the engine was too far behind to finish: outputs lack the last {behind:.1} s and their filters' tails"
                );
                break;
            }
        }
        Ok(())
    }

    /// False at the end of the stream.
    fn turn(&mut self, timeout: Duration) -> Result<bool> {
        self.meter.measure(&self.engine);
        // Waiting comes first, so that what is asked for meanwhile starts with this block.
        self.engine.wait(timeout);
        let mut commands: Vec<_> = self.commands.try_iter().collect();
        if !commands.is_empty() {
            commands.iter_mut().try_for_each(|command| self.obey(command))?;
            self.send(Message::Commands(commands))?;
        }
        let message = match self.engine.step(Duration::ZERO)? {
            Step::Block(block) => {
                let mut batch = self.spare_batches.try_recv().unwrap_or_default();
                block.copy_into(&mut batch);
                Message::Batch(batch)
            }
            // A source that joins another daemon's timeline starts far from index 0.
            Step::Outage { samples } if samples.start == 0 => return Ok(true),
            Step::Outage { .. } => Message::Outage,
            Step::Idle => return Ok(true),
            Step::End => return Ok(false),
        };
        self.send(message).map(|()| true)
    }

    fn obey(&mut self, command: &mut Command) -> Result<()> {
        match command {
            Command::Add { stream, addition } => addition.first = addition.job.start(&mut self.engine, *stream),
            Command::Remove { stream } => self.engine.remove(StreamId(*stream)),
            Command::Play { audio, radio } => {
                let mut frames = vec![[0; FRAME_BYTES]; audio.len() / ControlFrames::ROWS];
                self.engine.pack_headphones(audio, frames.as_flattened_mut())?;
                radio.headphones.play(&frames);
            }
            Command::Attach { .. } | Command::Detach { .. } | Command::Join(_) => {}
        }
        Ok(())
    }

    fn send(&self, message: Message) -> Result<()> {
        self.to_dispatch.send(message).map_err(|_| anyhow!("the dispatch thread has gone"))
    }
}
