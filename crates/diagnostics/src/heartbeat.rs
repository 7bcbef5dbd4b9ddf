//! Lets any thread see whether another still gets on.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// A stage that has got nowhere for this long is stalled. An idle one beats at least once a second.
pub const STALLED_AFTER: Duration = Duration::from_secs(3);

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The milliseconds from the epoch to the last beat, plus one; zero at rest, which is how it starts.
#[derive(Debug, Default)]
pub struct Heartbeat(AtomicU64);

impl Heartbeat {
    pub fn beat(&self) {
        self.0.store(EPOCH.elapsed().as_millis() as u64 + 1, Ordering::Relaxed);
    }

    /// No beat is expected until the next.
    pub fn rest(&self) {
        self.0.store(0, Ordering::Relaxed);
    }

    /// Since the last beat; zero at rest.
    pub fn silence(&self) -> Duration {
        let last = self.0.load(Ordering::Relaxed).checked_sub(1).map(Duration::from_millis);
        last.map_or(Duration::ZERO, |last| EPOCH.elapsed().saturating_sub(last))
    }
}
