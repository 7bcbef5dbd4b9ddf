//! Streams that start in the past.
//!
//! A replay is a second engine, on the CPU and at low priority, with a route of its own. It copies the past from the
//! source's ring or its archive into a small ring of its own. Its twin runs in the live engine all the while, unheard.
//! Both cut the same blocks, so once the replay has caught up, the dispatch thread takes its route over between two of
//! them, with the audio stage and the sink as they stand.

mod feed;
mod join;
mod thread;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::Timestamp;
pub(crate) use join::Join;
use join::Shared;
use ozyd_archive::Cursor;
use ozyd_dsp::combine::Program;
use ozyd_dsp::{Geometry, Hz};

use crate::handle::Command;
use crate::{Job, Sink, SinkGuard, StreamGuard};

/// Starts replays of one run of a source.
pub struct Replayer {
    geometry: Geometry,
    programs: Vec<Program>,
}

pub struct Replay {
    /// The same as the live stream's.
    pub job: Job,
    pub cursor: Cursor,
    /// The source's index.
    pub start: u64,
    /// A gap that comes before the start: its time and its length.
    pub lead_in: (Timestamp, Duration),
    /// What came before the start had another run's phase.
    pub breaks_phase: bool,
    /// With this, it never joins the live stream. It ends at this index or with the run, and then calls `on_end`.
    pub until: Option<u64>,
    pub paced: bool,
    /// Whatever its receiver took elsewhere becomes a gap.
    pub center: Hz,
    /// Whether it ends, as with `until`, where the receiver is moved away from that centre.
    pub ends_with_center: bool,
    /// Whether the live stream can be relied on to stay at that centre.
    pub joins: bool,
    /// It runs on the replay's thread, and may block.
    pub on_end: Box<dyn FnOnce() + Send>,
}

/// The source's first sample that a replay has not delivered.
#[derive(Clone, Copy, PartialEq)]
pub struct ReplayEnd {
    pub index: u64,
    pub utc: Timestamp,
    /// The run has no more.
    pub is_last: bool,
}

/// Dropping it stops the replay.
pub struct ReplayGuard(Arc<Shared>);

impl Replayer {
    pub fn new(geometry: Geometry, programs: Vec<Program>) -> Self {
        Self { geometry, programs }
    }

    /// Feeds `sink` from the past, and then from `live`.
    pub fn start(&self, replay: Replay, sink: Sink, live: &StreamGuard) -> io::Result<(SinkGuard, ReplayGuard)> {
        let (id, guard) = (sink.id, live.guard_of(&sink));
        let shared = thread::start(self, replay, sink, live.handle.clone())?;
        live.handle.send(Command::Join(Join::new(live.stream, id, shared.clone()).into()));
        Ok((guard, ReplayGuard(shared)))
    }
}

impl ReplayGuard {
    /// Sets [`Replay::until`]. Returns whether `on_end` is still to come or under way, which it is not once the replay
    /// has joined the live stream.
    pub fn end_at(&self, index: u64) -> bool {
        self.0.offer.lock().as_mut().map(|offer| offer.end_at(index)).is_some() || self.end().is_some()
    }

    /// Once it has delivered everything up to [`Replay::until`].
    pub fn end(&self) -> Option<ReplayEnd> {
        self.0.end.get().copied()
    }
}

impl Drop for ReplayGuard {
    fn drop(&mut self) {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
    }
}
