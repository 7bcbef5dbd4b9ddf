//! How a source is doing, for whoever asks while it runs.

use std::sync::Arc;
use std::time::Duration;

use ozyd_diagnostics::{Heartbeat, STALLED_AFTER};
use parking_lot::Mutex;
use strum::Display;

/// A search for a radio may wait this long for a name server, and be no hang.
const LONGEST_SEARCH: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    /// No sample has come yet.
    #[default]
    Starting,
    Running,
    /// No samples come, and ozyd keeps trying.
    Down,
    /// The file ended, or the ring was closed.
    Finished,
    /// It will not be tried again.
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub state: State,
    /// Why it is down, or has failed.
    pub reason: Option<String>,
    /// How often it has come back.
    pub recoveries: u64,
    /// Of the ring's lost samples, those that this host's socket had no room for.
    pub socket_overflow: u64,
    /// What has answered at a radio's address is not known to be a real radio.
    pub may_be_simulated: bool,
}

/// Clones share one report.
#[derive(Clone, Default)]
pub struct Status(Arc<Shared>);

#[derive(Default)]
struct Shared {
    report: Mutex<Report>,
    thread: Heartbeat,
    samples: Heartbeat,
}

impl Status {
    pub fn report(&self) -> Report {
        self.0.report.lock().clone()
    }

    /// Whether the source's thread is stuck, which it is not while it merely waits for samples.
    pub fn is_stalled(&self) -> bool {
        let silence = self.0.thread.silence();
        match self.0.report.lock().state {
            State::Running => silence > STALLED_AFTER,
            State::Starting | State::Down => silence > LONGEST_SEARCH,
            State::Finished | State::Failed => false,
        }
    }

    /// Since its last samples, whether or not it has given up on them yet.
    pub fn silence(&self) -> Duration {
        self.0.samples.silence()
    }

    /// From the source's own thread only.
    pub(crate) fn beat(&self) {
        self.0.thread.beat();
    }

    pub(crate) fn beat_with_samples(&self) {
        self.beat();
        self.0.samples.beat();
    }

    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Report) -> T) -> T {
        change(&mut self.0.report.lock())
    }

    pub(crate) fn set(&self, state: State, reason: Option<String>) {
        self.update(|report| (report.state, report.reason) = (state, reason));
    }
}
