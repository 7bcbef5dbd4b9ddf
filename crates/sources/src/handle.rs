//! A running source, seen from outside and from its own thread.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use ozyd_ring::{Ring, Writer};

use crate::{Error, State, Status};

/// A source's thread. However it ends, the ring's stream ends with it.
pub struct SourceThread {
    ring: Arc<Ring>,
    status: Status,
    thread: JoinHandle<Result<(), Error>>,
}

impl SourceThread {
    pub(crate) fn spawn(
        name: &str,
        mut writer: Writer,
        run: impl FnOnce(&mut Writer, &Status) -> Result<(), Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let (ring, status) = (writer.ring().clone(), Status::default());
        let (span, shared) = (tracing::info_span!("source", message = %format_args!("source.{name}")), status.clone());
        let thread = thread::Builder::new().name("source".into()).spawn(move || {
            shared.beat();
            let run = std::panic::AssertUnwindSafe(|| span.in_scope(|| run(&mut writer, &shared)));
            let outcome = std::panic::catch_unwind(run).unwrap_or(Err(Error::Panicked));
            // The state is in place before the writer drops, so whoever sees the stream end can tell why.
            match &outcome {
                Ok(()) => shared.set(State::Finished, None),
                Err(error) => shared.set(State::Failed, Some(error.to_string())),
            }
            outcome
        });
        Ok(Self { ring, status, thread: thread.map_err(Error::Thread)? })
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    pub fn state(&self) -> State {
        self.status.report().state
    }

    /// Closes the ring and waits for the source, which takes under a second. Gives the failure, if there was one.
    pub fn stop(self) -> Result<(), Error> {
        self.ring.close();
        self.thread.join().map_err(|_| Error::Panicked)?
    }
}
