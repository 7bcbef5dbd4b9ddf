//! A read from a socket that has a timeout fails if a signal wakes its thread, as one for another test's child can.

use std::error::Error;
use std::io;

/// Repeats a `read`, from a socket or a WebSocket, for as long as it is interrupted.
pub fn uninterrupted<T, E: Error + 'static>(mut read: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let is_interruption = |error: &(dyn Error + 'static)| {
        let mut causes = std::iter::successors(Some(error), |&error| error.source());
        causes.any(|cause| cause.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::Interrupted))
    };
    loop {
        match read() {
            Err(error) if is_interruption(&error) => {}
            outcome => return outcome,
        }
    }
}
