//! Limits every wait for the card, so that one that hangs becomes an error.
//!
//! The driver's own waits have no limit. Streams and events are therefore polled, and any other call that can wait
//! for the card is made through [`on_thread`].

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use ozyd_engine::EngineError;
use parking_lot::Mutex;

use crate::Result;

/// A card that takes longer will never answer.
const HUNG_AFTER: Duration = Duration::from_secs(10);
/// The longest sleep between two calls of [`Timeout::check`].
pub const CHECK_EVERY: Duration = Duration::from_millis(100);
/// A block is usually done sooner than a thread could sleep and wake.
const SPIN: Duration = Duration::from_micros(400);
const NAP: Duration = Duration::from_micros(50);

static SUSPENDED_UNTIL: Mutex<Option<Instant>> = Mutex::new(None);

/// No wait counts against the card before `until`, because the driver is busy with work that is known to be slow.
pub fn suspend(until: Option<Instant>) {
    *SUSPENDED_UNTIL.lock() = until;
}

pub struct Timeout {
    left: Duration,
    checked: Instant,
}

impl Timeout {
    pub fn start() -> Self {
        Self { left: HUNG_AFTER, checked: Instant::now() }
    }

    /// Fails once the time is up.
    pub fn check(&mut self) -> Result<()> {
        self.check_at(Instant::now())
    }

    fn check_at(&mut self, now: Instant) -> Result<()> {
        // A longer pause means that the host was stopped, which is no fault of the card.
        let waited = (now - std::mem::replace(&mut self.checked, now)).min(2 * CHECK_EVERY);
        if SUSPENDED_UNTIL.lock().is_none_or(|until| until < now) {
            let hung = || EngineError(format!("the GPU has not answered for {HUNG_AFTER:?}"));
            self.left = self.left.checked_sub(waited).ok_or_else(hung)?;
        }
        Ok(())
    }
}

/// Asks until the answer is yes.
pub fn poll(mut is_done: impl FnMut() -> Result<bool>) -> Result<()> {
    let (start, mut timeout) = (Instant::now(), Timeout::start());
    while !is_done()? {
        if start.elapsed() > SPIN {
            timeout.check()?;
            thread::sleep(NAP);
        }
    }
    Ok(())
}

/// Runs `work` on a thread of its own. If the time runs out, that thread is left to finish and to drop the result.
pub fn on_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    // The channel has no buffer, so a result that comes too late is never dropped on this side.
    let (answer, answered) = mpsc::sync_channel(0);
    let thread = spawn(move || drop(answer.send(work())))?;
    let mut timeout = Timeout::start();
    loop {
        match answered.recv_timeout(CHECK_EVERY) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => timeout.check()?,
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(thread.join().expect_err("it answers unless it panics"))
            }
        }
    }
}

/// Runs `work` on a thread of its own, and does not wait for it.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<thread::JoinHandle<()>> {
    let spawned = thread::Builder::new().name("gpu".into()).spawn(work);
    spawned.map_err(|error| EngineError(format!("cannot start a thread for the GPU: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_seconds_of_waiting_count_but_not_a_stopped_host_or_slow_work() {
        let checks_passed = |every: Duration, suspended: Duration| {
            let mut timeout = Timeout::start();
            let start = timeout.checked;
            suspend(Some(start + suspended));
            (1..).take_while(|&count| timeout.check_at(start + count * every).is_ok()).count()
        };
        assert_eq!(checks_passed(Duration::from_millis(1), Duration::ZERO), 10_000);
        assert_eq!(checks_passed(Duration::from_secs(3600), Duration::ZERO), 50);
        assert_eq!(checks_passed(Duration::from_millis(100), Duration::from_secs(60)), 700);
    }
}
