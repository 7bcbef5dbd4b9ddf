//! Whether something such as NTP keeps the host's clock right.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;

/// The kernel's estimate of its error grows to this, in microseconds, once nothing corrects the clock.
const UNSYNCHRONIZED_ERROR: libc::c_long = 16_000_000;
/// Thousands of recordings ask, so an answer serves for this long.
const FRESH: Duration = Duration::from_secs(1);
/// Samples with a time further from the host's did not get it from the host's clock, and are not live.
const LIVE_WITHIN: Duration = Duration::from_secs(60);

pub fn is_recent(utc: Timestamp) -> bool {
    Timestamp::now().duration_since(utc).unsigned_abs() < LIVE_WITHIN
}

/// For samples from about `utc`, which have just come. `None` unless they got their time from this clock.
pub fn was_synchronized_for(utc: Timestamp, has_host_time: bool) -> Option<bool> {
    (has_host_time && is_recent(utc)).then(is_synchronized).flatten()
}

/// As `timedatectl` judges it. `None` where a sandbox forbids the question.
pub fn is_synchronized() -> Option<bool> {
    static LATEST: Mutex<Option<(Instant, Option<bool>)>> = Mutex::new(None);
    let mut latest = LATEST.lock();
    latest.take_if(|(asked, _)| asked.elapsed() > FRESH);
    latest.get_or_insert_with(|| (Instant::now(), ask_the_kernel())).1
}

#[allow(unsafe_code)]
fn ask_the_kernel() -> Option<bool> {
    // SAFETY: `timex` is all integers, so zeros are valid, and with no `modes` the call only fills it in.
    let (state, clock) = unsafe {
        let mut clock: libc::timex = std::mem::zeroed();
        (libc::adjtimex(&mut clock), clock)
    };
    (state >= 0).then_some(clock.maxerror < UNSYNCHRONIZED_ERROR)
}
