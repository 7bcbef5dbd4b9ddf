//! Adds streams and their sinks to a pipeline, running or not. Each lasts as long as its guard.
//!
//! Every change passes through the engine's thread between two blocks, and reaches the dispatch thread in line
//! with the batches, so the two never disagree about what exists.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::{Receiver, Sender};
use ozyd_audio::Stage;
use ozyd_dsp::{ChainPlan, SpectrumPlan};
use ozyd_outputs::Publisher;
use ozyd_sources::Radio;

/// What a stream computes.
pub enum Job {
    /// Take [`Stage::meter`] first, to read its level while it runs.
    Chain {
        plan: ChainPlan,
        stage: Box<Stage>,
    },
    Spectrum(SpectrumPlan),
}

impl From<&ozyd_config::Chain> for Job {
    fn from(chain: &ozyd_config::Chain) -> Self {
        Self::Chain { plan: chain.plan.clone(), stage: Box::new(Stage::new(chain.stage.clone())) }
    }
}

impl From<&ozyd_config::Spectrum> for Job {
    fn from(spectrum: &ozyd_config::Spectrum) -> Self {
        Self::Spectrum(spectrum.plan.clone())
    }
}

pub enum Command {
    Add { stream: u32, job: Box<Job> },
    Remove { stream: u32 },
    Attach { stream: u32, sink: u64, publisher: Box<Publisher> },
    Detach { stream: u32, sink: u64 },
    Play { audio: Vec<f32>, radio: Arc<Radio> },
}

#[derive(Clone)]
pub struct Handle(Sender<Command>);

/// Dropping it removes the stream, and ends it for all its sinks.
pub struct StreamGuard {
    handle: Handle,
    stream: u32,
}

/// Dropping it ends the stream for this sink alone.
pub struct SinkGuard {
    handle: Handle,
    stream: u32,
    sink: u64,
}

impl Handle {
    pub(super) fn new() -> (Self, Receiver<Command>) {
        let (sender, receiver) = crossbeam_channel::unbounded();
        (Self(sender), receiver)
    }

    /// Computes `job` from the next block on. No other stream of this pipeline may have, or have had, this id.
    pub fn add(&self, stream: u32, job: Job) -> StreamGuard {
        self.send(Command::Add { stream, job: Box::new(job) });
        StreamGuard { handle: self.clone(), stream }
    }

    /// A pipeline that has ended drops the command, which ends any publisher in it.
    pub(super) fn send(&self, command: Command) {
        self.0.send(command).ok();
    }
}

impl StreamGuard {
    /// Feeds `publisher` from the next block on.
    pub fn attach(&self, publisher: Publisher) -> SinkGuard {
        static SINKS: AtomicU64 = AtomicU64::new(0);
        let (stream, sink) = (self.stream, SINKS.fetch_add(1, Ordering::Relaxed));
        self.handle.send(Command::Attach { stream, sink, publisher: Box::new(publisher) });
        SinkGuard { handle: self.handle.clone(), stream, sink }
    }
}

impl Drop for StreamGuard {
    fn drop(&mut self) {
        self.handle.send(Command::Remove { stream: self.stream });
    }
}

impl Drop for SinkGuard {
    fn drop(&mut self) {
        self.handle.send(Command::Detach { stream: self.stream, sink: self.sink });
    }
}
