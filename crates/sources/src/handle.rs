//! A running source, seen from outside and from its own thread.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use ozyd_ring::{Ring, Writer};
use parking_lot::Mutex;
use strum::Display;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    /// No sample has come yet.
    Starting,
    Running,
    /// The file ended, or the ring was closed.
    Finished,
    /// [`Handle::stop`] says why.
    Failed,
}

/// A source's thread. However it ends, the ring's stream ends with it.
pub struct Handle {
    ring: Arc<Ring>,
    failed: Arc<Mutex<Option<Error>>>,
    thread: JoinHandle<()>,
}

impl Handle {
    pub(crate) fn spawn(
        name: &str,
        mut writer: Writer,
        run: impl FnOnce(&mut Writer) -> Result<(), Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let (ring, failed) = (writer.ring().clone(), Arc::new(Mutex::new(None)));
        let (span, outcome) = (tracing::info_span!("source", name), failed.clone());
        let thread = thread::Builder::new().name("source".into()).spawn(move || {
            let run = std::panic::AssertUnwindSafe(|| span.in_scope(|| run(&mut writer)));
            // The failure is in place before the writer drops, so whoever sees the stream end can tell why.
            *outcome.lock() = std::panic::catch_unwind(run).unwrap_or(Err(Error::Panicked)).err();
        });
        Ok(Self { ring, failed, thread: thread.map_err(Error::Thread)? })
    }

    pub fn state(&self) -> State {
        let ended = self.thread.is_finished();
        match (self.failed.lock().is_some(), ended, self.ring.totals().samples) {
            (true, ..) => State::Failed,
            (_, true, _) => State::Finished,
            (.., 0) => State::Starting,
            _ => State::Running,
        }
    }

    /// Samples so far, gaps included. Out of [`crate::Source::length`], this is a file's progress.
    pub fn position(&self) -> u64 {
        self.ring.totals().samples
    }

    /// Closes the ring and waits for the source, which takes under a second. Gives the failure, if there was one.
    pub fn stop(self) -> Result<(), Error> {
        self.ring.close();
        self.thread.join().map_err(|_| Error::Panicked)?;
        self.failed.lock().take().map_or(Ok(()), Err)
    }
}
