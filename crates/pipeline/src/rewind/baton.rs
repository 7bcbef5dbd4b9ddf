//! Passes a route from a replay to the dispatch thread, which never waits for it.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Route;

/// Empty once the dispatch thread has taken it.
pub(crate) type Baton = Arc<Mutex<Option<Leg>>>;

pub(crate) struct Leg {
    pub route: Route,
    /// While it may be taken: the index of the sample or row that it needs next.
    pub next: Option<u64>,
}

/// The dispatch thread's end.
pub(crate) struct Join {
    pub stream: u32,
    pub sink: u64,
    baton: Baton,
    /// From a replay that was ahead, until the live stream is level with it.
    pub taken: Option<Leg>,
}

impl Join {
    pub fn new(stream: u32, sink: u64, baton: Baton) -> Self {
        Self { stream, sink, baton, taken: None }
    }

    /// The replay's route, if the live stream's sample or row `index` is the one that it needs.
    pub fn take_at(&mut self, index: u64) -> Option<Route> {
        if self.taken.is_none() {
            self.taken = self.baton.try_lock()?.take_if(|leg| leg.next >= Some(index));
        }
        self.taken.take_if(|leg| leg.next <= Some(index)).map(|leg| leg.route)
    }
}
