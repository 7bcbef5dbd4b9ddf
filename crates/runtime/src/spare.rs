//! A front end's spare receivers, each lent to one client at a time.

use std::sync::Arc;

use ozyd_dsp::Hz;
use ozyd_ring::Ring;
use ozyd_sources::{FrontEnd, ReceiverId};
use parking_lot::Mutex;

use crate::Refusal;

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
        *self.center.lock()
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
