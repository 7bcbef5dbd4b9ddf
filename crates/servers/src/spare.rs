//! A radio's spare receivers, each lent to one client at a time.

use std::ops::Range;
use std::sync::Arc;

use ozyd_dsp::Hz;
use ozyd_ring::Ring;
use ozyd_sources::Radio;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::Refusal;

pub(crate) struct Spares {
    radio: Arc<Radio>,
    ring: Arc<Ring>,
    free: Mutex<Vec<usize>>,
}

/// Dropping it frees the receiver.
pub(crate) struct Lease {
    pub spares: Arc<Spares>,
    pub receiver: usize,
    /// `None` until it is first tuned.
    pub center: watch::Sender<Option<Hz>>,
}

impl Spares {
    pub fn new(radio: &Arc<Radio>, ring: &Arc<Ring>) -> Arc<Self> {
        Arc::new(Self { radio: radio.clone(), ring: ring.clone(), free: Mutex::new(radio.spares().rev().collect()) })
    }

    pub fn all(&self) -> Range<usize> {
        self.radio.spares()
    }

    pub fn free(&self) -> usize {
        self.free.lock().len()
    }

    pub fn lend(self: &Arc<Self>) -> Option<Arc<Lease>> {
        let receiver = self.free.lock().pop()?;
        Some(Arc::new(Lease { spares: self.clone(), receiver, center: watch::Sender::new(None) }))
    }
}

impl Lease {
    /// Returns the exact centre. If the radio cannot go there, the receiver stays where it is.
    pub fn tune(&self, center: Hz) -> Result<Hz, Refusal> {
        let Spares { radio, ring, .. } = &*self.spares;
        let tuned = radio.retune(ring, self.receiver, center);
        let center = tuned.map_err(|error| Refusal::Uncovered(format!("{}: {}", error.problem, error.fix)))?;
        self.center.send_replace(Some(center));
        Ok(center)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.spares.radio.release(&self.spares.ring, self.receiver);
        self.spares.free.lock().push(self.receiver);
    }
}
