//! Adds streams and their sinks to a pipeline, running or not. Each lasts as long as its guard.
//!
//! Every change passes through the engine's thread between two blocks, and reaches the dispatch thread in line
//! with the batches, so the two never disagree about what exists.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use ozyd_dsp::Hz;
use ozyd_engine::{Backend, StreamId};
use ozyd_sources::FrontEnd;

use crate::failover::Failover;
use crate::replay::Join;
use crate::route::SinkId;
use crate::{Gauges, Job, Sink};

pub(crate) enum Command {
    Add {
        stream: StreamId,
        addition: Box<Addition>,
    },
    Remove {
        stream: StreamId,
    },
    Attach {
        stream: StreamId,
        sink: Box<Sink>,
    },
    Detach {
        stream: StreamId,
        sink: SinkId,
    },
    Join(Box<Join>),
    Play {
        audio: Vec<f32>,
        front_end: Arc<dyn FrontEnd>,
    },
    /// The engine takes it out.
    ChangeBackend(Option<Box<dyn Backend>>),
}

pub(crate) struct Addition {
    pub job: Job,
    pub center: Option<Hz>,
    pub handover: Option<Handover>,
    /// From [`Job::start`].
    pub first: u64,
}

/// In a retune, the old chain runs on until the new one can take over its sinks.
pub(crate) struct Handover {
    pub predecessor: StreamGuard,
    pub frequency: Hz,
    /// What neither can deliver becomes a gap, rather than a jump in the index.
    pub keeps_count: bool,
}

#[derive(Clone)]
pub struct Handle {
    commands: Sender<Command>,
    gauges: Arc<Gauges>,
    failover: Option<Arc<Failover>>,
}

/// Dropping it removes the stream, and ends it for all its sinks.
pub struct StreamGuard {
    pub(crate) handle: Handle,
    pub(crate) stream: StreamId,
}

/// Dropping it ends the stream for this sink alone.
pub struct SinkGuard {
    handle: Handle,
    stream: StreamId,
    sink: SinkId,
}

impl Handle {
    pub(crate) fn new(gauges: Arc<Gauges>, failover: Option<Arc<Failover>>) -> (Self, Receiver<Command>) {
        let (commands, receiver) = crossbeam_channel::unbounded();
        (Self { commands, gauges, failover }, receiver)
    }

    /// One for a run of the same source that is long over. It drops every command.
    pub fn ended(&self) -> Self {
        Self::new(self.gauges.clone(), None).0
    }

    pub fn gauges(&self) -> &Gauges {
        &self.gauges
    }

    /// If the CPU stands in for a GPU that failed, goes back to that once it works. It returns at once.
    pub fn try_gpu_again(&self) {
        let Some(failover) = &self.failover else { return };
        let handle = self.clone();
        failover.try_gpu_again(move |backend| handle.send(Command::ChangeBackend(Some(backend))));
    }

    /// Computes `job` from the next block on. With a `center`, it delivers only what its receiver took while it was
    /// tuned there.
    pub fn add(&self, job: Job, center: Option<Hz>) -> StreamGuard {
        let guard = StreamGuard { handle: self.clone(), stream: StreamId::fresh() };
        guard.start(job, center, None);
        guard
    }

    /// A pipeline that has ended drops the command, which ends any publisher in it.
    pub(crate) fn send(&self, command: Command) {
        self.commands.send(command).ok();
    }
}

impl StreamGuard {
    /// Feeds `sink` from the next block on.
    pub fn attach(&self, sink: Sink) -> SinkGuard {
        let guard = self.guard_of(&sink);
        self.handle.send(Command::Attach { stream: self.stream, sink: sink.into() });
        guard
    }

    pub(crate) fn guard_of(&self, sink: &Sink) -> SinkGuard {
        SinkGuard { handle: self.handle.clone(), stream: self.stream, sink: sink.id }
    }

    /// Puts a chain at `frequency`, with the same rate and shape, in place of this one. The sinks get the old chain up
    /// to the new one's first sample, which is flagged. With `keeps_count`, they get a gap while its receiver moves.
    pub fn replace(&mut self, job: Job, center: Option<Hz>, frequency: Hz, keeps_count: bool) {
        let predecessor = std::mem::replace(self, Self { handle: self.handle.clone(), stream: StreamId::fresh() });
        self.start(job, center, Some(Handover { predecessor, frequency, keeps_count }));
    }

    fn start(&self, job: Job, center: Option<Hz>, handover: Option<Handover>) {
        let addition = Box::new(Addition { job, center, handover, first: 0 });
        self.handle.send(Command::Add { stream: self.stream, addition });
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
