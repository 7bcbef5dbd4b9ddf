//! Warnings that a radio can give cause for with every frame.

use std::time::{Duration, Instant};

use tracing::warn;

/// Lets a recurring warning through once in a while.
#[derive(Default)]
pub struct Throttle(Option<Instant>);

impl Throttle {
    pub fn is_due(&mut self, interval: Duration) -> bool {
        let due = self.0.is_none_or(|last| last.elapsed() >= interval);
        if due {
            self.0 = Some(Instant::now());
        }
        due
    }
}

/// About what a radio's status reports.
#[derive(Default)]
pub struct Warnings {
    keyed: Throttle,
    overloaded: Throttle,
}

impl Warnings {
    pub fn keyed(&mut self, keyed: bool) {
        if keyed && self.keyed.is_due(Duration::from_secs(60)) {
            warn!("the radio's PTT or key input is closed: unplug it, since a radio can transmit by itself");
        }
    }

    pub fn overloaded(&mut self, overloaded: bool) {
        if overloaded && self.overloaded.is_due(Duration::from_secs(60)) {
            warn!("the radio reports ADC overload");
        }
    }
}
