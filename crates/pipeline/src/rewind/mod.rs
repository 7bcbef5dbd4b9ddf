//! Streams that start in the past.
//!
//! A replay is a second engine over the same ring, on the CPU and at low priority, with a route of its own. Its twin
//! runs in the live engine all the while, unheard. Both cut the same blocks, so once the replay has caught up, the
//! dispatch thread takes its route over between two of them, with the audio stage and the sink as they stand.

mod baton;
mod replay;

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use baton::Join;
use jiff::Timestamp;
use ozyd_config::{Source, Start};
use ozyd_dsp::combine::Program;
use ozyd_dsp::{Geometry, Hz};
use ozyd_ring::Ring;

use crate::handle::Command;
use crate::{Job, Sink, SinkGuard, StreamGuard};

/// A start may miss the history by this much at either end: a client's knowledge of it is always a little old.
const GRACE: Duration = Duration::from_secs(1);

/// What a source remembers.
pub struct History {
    ring: Arc<Ring>,
    geometry: Geometry,
    programs: Vec<Program>,
    length: Duration,
}

/// What to replay.
pub struct Past {
    /// The same as the live stream's.
    pub job: Job,
    /// The source's index.
    pub start: u64,
    pub paced: bool,
    /// For a receiver that can be retuned: whatever it took elsewhere becomes a gap.
    pub center: Option<Hz>,
    /// Whether the live stream can be relied on to stay at that centre.
    pub joins: bool,
}

impl History {
    pub fn new(source: &Source, ring: Arc<Ring>) -> Self {
        Self { ring, geometry: *source.geometry(), programs: source.programs(), length: source.history }
    }

    /// The times of the oldest sample that a client may ask for, and of the next to come.
    pub fn times(&self) -> [Timestamp; 2] {
        let held = self.within(self.length);
        [held.start, held.end].map(|index| self.ring.utc(index, self.ring.rate()))
    }

    /// `None` if it is not held.
    pub fn index_of(&self, start: Start) -> Option<u64> {
        let held = self.within(self.length + GRACE);
        let ago = |time| held.end.checked_sub(self.samples(time));
        match start {
            Start::At(time) => self.ring.index_at(time, held.start..held.end + self.samples(GRACE)),
            Start::Ago(time) => ago(time).filter(|&index| time <= self.length && index >= held.start),
            Start::UpTo(time) => Some(self.within(time.min(self.length)).start),
        }
    }

    /// Feeds `sink` from the past, and then from `live`. The replay lasts as long as the sink has readers.
    pub fn replay(&self, past: Past, sink: Sink, live: &StreamGuard) -> io::Result<SinkGuard> {
        let (id, guard) = (sink.id, live.guard_of(&sink));
        let baton = replay::start(self, past, sink, live.handle.clone())?;
        live.handle.send(Command::Join(Join::new(live.stream, id, baton)));
        Ok(guard)
    }

    fn within(&self, time: Duration) -> Range<u64> {
        let newest = self.ring.totals().samples;
        newest.saturating_sub(self.samples(time)).max(self.ring.origin()).min(newest)..newest
    }

    fn samples(&self, time: Duration) -> u64 {
        samples_in(time, &self.geometry)
    }
}

pub(crate) fn samples_in(time: Duration, geometry: &Geometry) -> u64 {
    (time.as_secs_f64() * geometry.rate.as_f64()).round() as u64
}
