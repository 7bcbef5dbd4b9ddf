//! How a source is doing, for whoever asks while it runs.

use std::sync::Arc;

use parking_lot::Mutex;
use strum::Display;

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
}

/// Clones share one report.
#[derive(Clone, Default)]
pub struct Status(Arc<Mutex<Report>>);

impl Status {
    pub fn report(&self) -> Report {
        self.0.lock().clone()
    }

    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Report) -> T) -> T {
        change(&mut self.0.lock())
    }

    pub(crate) fn set(&self, state: State, reason: Option<String>) {
        self.update(|report| (report.state, report.reason) = (state, reason));
    }
}
