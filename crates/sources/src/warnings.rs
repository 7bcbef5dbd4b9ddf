//! Warnings that a radio can give cause for with every frame.

use std::time::Instant;

use ozyd_diagnostics::Tally;
use tracing::warn;

/// Warns of what a radio's status reports, ever more rarely while it lasts.
#[derive(Default)]
pub struct Warnings {
    keyed: Tally,
    overloaded: Tally,
}

impl Warnings {
    pub fn keyed(&mut self, keyed: bool) {
        if keyed && self.keyed.add(1, Instant::now()).is_some() {
            warn!("the radio's PTT or key input is closed: unplug it, since a radio can transmit by itself");
        }
    }

    pub fn overloaded(&mut self, overloaded: bool) {
        if overloaded && self.overloaded.add(1, Instant::now()).is_some() {
            warn!("the radio reports ADC overload");
        }
    }
}
