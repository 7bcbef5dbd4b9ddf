//! How many threads a live engine works on. A block that is spread over cores passes between their caches, which can
//! cost several times what one core would need. So the engine keeps to as few as leave it time to spare.

use std::time::{Duration, Instant};

/// The load that it aims at when it gives threads up, and the one at which it takes all the cores again.
const AIM: f64 = 0.4;
const TOO_BUSY: f64 = 0.6;
const TOO_LATE: Duration = Duration::from_millis(60);
/// Less work than this is hardly spread anyway.
const LEAST_LOAD: f64 = 0.04;
/// The load is a mean, which takes this long to follow a change.
const SETTLING: Duration = Duration::from_millis(1500);

pub(crate) struct EngineThreads {
    pub count: usize,
    cores: usize,
    changed_at: Instant,
}

impl EngineThreads {
    pub fn all(cores: usize) -> Self {
        Self { count: cores, cores, changed_at: Instant::now() }
    }

    /// Returns whether the count has changed. `load` is the share of the time that the engine is busy.
    pub fn adapt(&mut self, load: f64, delay: Duration, now: Instant) -> bool {
        let wanted = if load > TOO_BUSY || delay > TOO_LATE {
            self.changed_at = now;
            self.cores
        } else if load > LEAST_LOAD && now - self.changed_at > SETTLING {
            // Fewer threads take at most proportionally longer.
            self.count.min((self.count as f64 * load / AIM).ceil() as usize)
        } else {
            self.count
        };
        let has_changed = std::mem::replace(&mut self.count, wanted) != wanted;
        self.changed_at = if has_changed { now } else { self.changed_at };
        has_changed
    }
}

#[test]
fn it_settles_on_few_threads_and_takes_all_at_once_when_it_is_late() {
    for (one_core, settled) in [(0.26, 1), (0.7, 5), (3.0, 16)] {
        let (mut threads, start) = (EngineThreads::all(16), Instant::now());
        for second in 0..60 {
            let load = one_core / (threads.count as f64).sqrt();
            let has_changed = threads.adapt(load, Duration::ZERO, start + Duration::from_secs(second));
            assert!(!has_changed || second < 20);
        }
        assert!(threads.count <= settled, "{one_core}: {}", threads.count);
        threads.adapt(0.1, 2 * TOO_LATE, start + Duration::from_secs(60));
        assert_eq!(threads.count, 16);
    }
}
