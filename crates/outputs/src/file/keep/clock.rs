//! The time by which recordings age. The host's clock can step, and a step must not age them.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

static START: LazyLock<(Instant, SystemTime)> = LazyLock::new(|| (Instant::now(), SystemTime::now()));

#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// Time that has really passed, from an arbitrary start.
    pub elapsed: Duration,
    /// The host's clock, less any steps ahead that it has made while ozyd ran.
    pub wall: SystemTime,
}

impl Now {
    pub fn read() -> Self {
        let elapsed = START.0.elapsed();
        Self { elapsed, wall: SystemTime::now().min(START.1 + elapsed) }
    }
}
