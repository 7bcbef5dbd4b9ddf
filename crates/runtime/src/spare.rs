//! A front end's spare receivers, each lent to one client at a time.
//!
//! A *window* is a source's only receiver, where that is a spare one. The first client to listen to it holds it and may
//! move it. Others may listen to it too, for as long as it stays where it is.

use std::sync::Arc;

use ozyd_dsp::Hz;
use ozyd_ring::Ring;
use ozyd_sources::{FrontEnd, ReceiverId};
use parking_lot::Mutex;

use crate::placement::Placement;
use crate::{Refusal, Source, Station};

pub(crate) struct Spares {
    pub all: Vec<ReceiverId>,
    front_end: Arc<dyn FrontEnd>,
    ring: Arc<Ring>,
    free: Mutex<Vec<ReceiverId>>,
}

/// Dropping it frees the receiver.
pub(crate) struct Lease {
    pub spares: Arc<Spares>,
    pub receiver: ReceiverId,
    /// `None` until it is first tuned.
    center: Mutex<Option<Hz>>,
}

impl Spares {
    pub fn new(front_end: &Arc<dyn FrontEnd>, ring: &Arc<Ring>) -> Arc<Self> {
        let all = front_end.spares();
        let free = Mutex::new(all.iter().rev().copied().collect());
        Arc::new(Self { all, front_end: front_end.clone(), ring: ring.clone(), free })
    }

    pub fn free(&self) -> usize {
        self.free.lock().len()
    }

    pub fn lend(self: &Arc<Self>) -> Option<Arc<Lease>> {
        let receiver = self.free.lock().pop()?;
        Some(Arc::new(Lease { spares: self.clone(), receiver, center: Mutex::new(None) }))
    }
}

impl Lease {
    pub fn center(&self) -> Option<Hz> {
        self.spares.front_end.window().or(*self.center.lock())
    }

    pub fn is_window(&self) -> bool {
        self.spares.front_end.window().is_some()
    }

    /// The centre to ask for, for a `band` that may lie up to `reach` from it. A window's radio mixes to zero in
    /// analogue, which leaves a spike at its centre, so the band goes beside that if there is room.
    pub fn center_for(&self, [low, high]: [Hz; 2], reach: Hz) -> Hz {
        let (middle, half) = ((low + high) / 2, (high - low) / 2);
        let ([lowest, highest], offset) = (self.spares.front_end.range(), (half + reach / 4).min(reach / 2));
        let beside = [middle - offset, middle + offset].into_iter().find(|it| (lowest..=highest).contains(it));
        beside.filter(|_| self.is_window() && half < offset && (lowest..=highest).contains(&middle)).unwrap_or(middle)
    }

    /// Returns the exact centre. If the radio cannot go there, the receiver stays where it is.
    pub fn tune(&self, center: Hz) -> Result<Hz, Refusal> {
        let tuned = self.spares.front_end.tune_spare(&self.spares.ring, self.receiver, center);
        let center = tuned.map_err(|error| Refusal::Uncovered(format!("{}: {}", error.problem, error.fix)))?;
        Ok(*self.center.lock().insert(center))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.spares.front_end.release_spare(&self.spares.ring, self.receiver);
        self.spares.free.lock().push(self.receiver);
    }
}

impl Source {
    /// The lease on its window, if it has one and that is among those `held` or free.
    pub(crate) fn hold_window(&self, held: &[Arc<Lease>]) -> Option<Arc<Lease>> {
        let spares = self.spares.as_ref().filter(|_| self.window().is_some())?;
        held.iter().find(|lease| Arc::ptr_eq(&lease.spares, spares)).cloned().or_else(|| spares.lend())
    }
}

impl Station {
    /// Closes the live streams, whoever's they are, that a window has just been moved away from.
    pub(crate) fn close_streams_beside_windows(&self) {
        for (source, center) in self.sources().iter().filter_map(|source| Some((source, source.window()?))) {
            let is_left = |on: Placement| on.center != center && on.past.is_none_or(|past| past.until.is_none());
            let streams = self.opened_on(source).into_iter().filter(|stream| stream.placement().is_some_and(is_left));
            streams.for_each(|stream| stream.abort(Refusal::Moved));
        }
    }
}
