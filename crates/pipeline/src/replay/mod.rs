//! Streams that start in the past.
//!
//! A replay is a second engine over the same ring, on the CPU and at low priority, with a route of its own. Its twin
//! runs in the live engine all the while, unheard. Both cut the same blocks, so once the replay has caught up, the
//! dispatch thread takes its route over between two of them, with the audio stage and the sink as they stand.

mod join;
mod thread;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub(crate) use join::Join;
use join::Shared;
use ozyd_dsp::combine::Program;
use ozyd_dsp::{Geometry, Hz};
use ozyd_ring::Ring;

use crate::handle::Command;
use crate::{Job, Sink, SinkGuard, StreamGuard};

/// Starts replays of one ring.
pub struct Replayer {
    ring: Arc<Ring>,
    geometry: Geometry,
    programs: Vec<Program>,
}

pub struct Replay {
    /// The same as the live stream's.
    pub job: Job,
    /// The source's index.
    pub start: u64,
    /// With this, it never joins the live stream. It ends at this index or with the ring, and then calls `on_end`.
    pub until: Option<u64>,
    pub paced: bool,
    /// For a receiver that can be retuned: whatever it took elsewhere becomes a gap.
    pub center: Option<Hz>,
    /// Whether the live stream can be relied on to stay at that centre.
    pub joins: bool,
    /// It runs on the replay's thread, and may block.
    pub on_end: Box<dyn FnOnce() + Send>,
}

/// Dropping it stops the replay.
pub struct ReplayGuard(Arc<Shared>);

impl Replayer {
    pub fn new(ring: Arc<Ring>, geometry: Geometry, programs: Vec<Program>) -> Self {
        Self { ring, geometry, programs }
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
        self.0.offer.lock().as_mut().map(|offer| offer.until = Some(index)).is_some() || self.has_reached_its_end()
    }

    /// Whether it has delivered everything up to [`Replay::until`].
    pub fn has_reached_its_end(&self) -> bool {
        self.0.has_reached_its_end.load(Ordering::SeqCst)
    }
}

impl Drop for ReplayGuard {
    fn drop(&mut self) {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
    }
}
