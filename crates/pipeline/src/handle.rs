//! Adds streams and their sinks to a pipeline, running or not. Each lasts as long as its guard.
//!
//! Every change passes through the engine's thread between two blocks, and reaches the dispatch thread in line
//! with the batches, so the two never disagree about what exists.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use ozyd_audio::Meter;
use ozyd_dsp::Hz;
use ozyd_engine::Backend;
use ozyd_outputs::Publisher;
use ozyd_sources::Radio;

use crate::failover::Failover;
use crate::rewind::Join;
use crate::{Gauges, Job, Sink};

pub(crate) enum Command {
    Add {
        stream: u32,
        addition: Box<Addition>,
    },
    Remove {
        stream: u32,
    },
    Attach {
        stream: u32,
        sink: Sink,
    },
    Detach {
        stream: u32,
        sink: u64,
    },
    Join(Join),
    Play {
        audio: Vec<f32>,
        radio: Arc<Radio>,
    },
    /// The engine takes it out.
    ChangeBackend(Option<Box<dyn Backend>>),
}

pub(crate) struct Addition {
    pub job: Job,
    pub center: Option<Hz>,
    pub succession: Option<Succession>,
    /// From [`Job::start`].
    pub first: u64,
}

impl Addition {
    pub fn new(job: Job, center: Option<Hz>, succession: Option<Succession>) -> Box<Self> {
        Box::new(Self { job, center, succession, first: 0 })
    }
}

/// A chain that runs on until its successor can take over its sinks.
pub(crate) struct Succession {
    pub predecessor: StreamGuard,
    pub frequency: Hz,
    /// With a gap for what neither can deliver, rather than a jump in the index.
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
    pub(crate) stream: u32,
    meter: Option<Arc<Meter>>,
}

/// Dropping it ends the stream for this sink alone.
pub struct SinkGuard {
    handle: Handle,
    stream: u32,
    sink: u64,
}

impl Handle {
    pub(crate) fn new(gauges: Arc<Gauges>, failover: Option<Arc<Failover>>) -> (Self, Receiver<Command>) {
        let (commands, receiver) = crossbeam_channel::unbounded();
        (Self { commands, gauges, failover }, receiver)
    }

    pub fn gauges(&self) -> &Gauges {
        &self.gauges
    }

    /// If the CPU stands in for a GPU that failed, goes back to that once it works. It returns at once.
    pub fn try_gpu_again(&self) {
        self.failover.iter().for_each(|failover| failover.try_gpu_again(self.clone()));
    }

    /// Computes `job` from the next block on. No other stream of this pipeline may have, or have had, this id. With a
    /// `center`, it delivers only what its receiver took while it was tuned there.
    pub fn add(&self, stream: u32, job: Job, center: Option<Hz>) -> StreamGuard {
        let guard = self.guard(stream, &job);
        self.send(Command::Add { stream, addition: Addition::new(job, center, None) });
        guard
    }

    /// Likewise, with a sink that lasts as long as the stream and its successors.
    pub fn add_with(&self, stream: u32, job: Job, center: Option<Hz>, publisher: Publisher) -> StreamGuard {
        let guard = self.add(stream, job, center);
        self.send(Command::Attach { stream, sink: Sink::new(publisher, None) });
        guard
    }

    fn guard(&self, stream: u32, job: &Job) -> StreamGuard {
        let meter = if let Job::Chain { stage, .. } = job { Some(stage.meter().clone()) } else { None };
        StreamGuard { handle: self.clone(), stream, meter }
    }

    /// A pipeline that has ended drops the command, which ends any publisher in it.
    pub(crate) fn send(&self, command: Command) {
        self.commands.send(command).ok();
    }
}

impl StreamGuard {
    /// A chain's level and noise.
    pub fn meter(&self) -> Option<&Arc<Meter>> {
        self.meter.as_ref()
    }

    /// Feeds `publisher` from the next block on.
    pub fn attach(&self, publisher: Publisher) -> SinkGuard {
        self.attach_sink(Sink::new(publisher, None))
    }

    pub fn attach_sink(&self, sink: Sink) -> SinkGuard {
        let guard = self.guard_of(&sink);
        self.handle.send(Command::Attach { stream: self.stream, sink });
        guard
    }

    pub(crate) fn guard_of(&self, sink: &Sink) -> SinkGuard {
        SinkGuard { handle: self.handle.clone(), stream: self.stream, sink: sink.id }
    }

    /// Puts a chain at `frequency`, with the same rate and shape, in place of this one. The sinks get the old chain
    /// up to the new one's first sample, which is flagged. `stream` and `center` are as in [`Handle::add`].
    pub fn replace(&mut self, stream: u32, job: Job, center: Option<Hz>, frequency: Hz) {
        self.pass_on(stream, job, center, frequency, false);
    }

    /// Likewise, for sinks that did not ask for it: while its receiver moves, they get a gap.
    pub fn replace_unasked(&mut self, stream: u32, job: Job, center: Option<Hz>, frequency: Hz) {
        self.pass_on(stream, job, center, frequency, true);
    }

    fn pass_on(&mut self, stream: u32, job: Job, center: Option<Hz>, frequency: Hz, keeps_count: bool) {
        let predecessor = std::mem::replace(self, self.handle.guard(stream, &job));
        let addition = Addition::new(job, center, Some(Succession { predecessor, frequency, keeps_count }));
        self.handle.send(Command::Add { stream, addition });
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
