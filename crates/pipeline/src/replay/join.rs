//! How a replay joins the live stream: it offers its route, and the dispatch thread takes that without ever waiting.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use ozyd_engine::StreamId;
use parking_lot::Mutex;

use super::ReplayEnd;
use crate::route::{Route, SinkId};

/// What a replay's thread, its guard and the dispatch thread share.
pub(crate) struct Shared {
    /// Empty once the dispatch thread has taken it, or the replay is over.
    pub offer: Mutex<Option<Offer>>,
    pub is_cancelled: AtomicBool,
    pub end: OnceLock<ReplayEnd>,
}

pub(crate) struct Offer {
    pub route: Route,
    /// While it may be taken: the index of the sample or row that it needs next.
    pub next: Option<u64>,
    /// See [`super::Replay::until`].
    pub until: Option<u64>,
}

impl Offer {
    /// An earlier end stands.
    pub fn end_at(&mut self, index: u64) {
        self.until = Some(self.until.map_or(index, |until| until.min(index)));
    }
}

/// The dispatch thread's end.
pub(crate) struct Join {
    pub stream: StreamId,
    pub sink: SinkId,
    shared: Arc<Shared>,
    /// From a replay that was ahead, until the live stream is level with it.
    pub taken: Option<Offer>,
}

impl Join {
    pub fn new(stream: StreamId, sink: SinkId, shared: Arc<Shared>) -> Self {
        Self { stream, sink, shared, taken: None }
    }

    /// The replay's route, if the live stream's sample or row `index` is the one that it needs.
    pub fn take_at(&mut self, index: u64) -> Option<Route> {
        if self.taken.is_none() {
            self.taken =
                self.shared.offer.try_lock()?.take_if(|offer| offer.until.is_none() && offer.next >= Some(index));
        }
        self.taken.take_if(|offer| offer.next <= Some(index)).map(|offer| offer.route)
    }
}
