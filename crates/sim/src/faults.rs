//! What goes wrong on purpose.

use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// Each is the share of sample packets that it befalls.
    pub loss: f64,
    pub reorder: f64,
    pub duplicate: f64,
    /// In the stream's time: every sample packet is lost, and the radio runs on.
    pub dropouts: Vec<Episode>,
    /// The packets from hosts that never arrive, numbered from 1 as they would have.
    pub missed: Vec<u64>,
    /// From the simulator's start: the radio is off, and forgets its settings.
    pub outages: Vec<Episode>,
}

#[derive(Clone, Copy, Debug)]
pub struct Episode {
    pub start: Duration,
    pub length: Duration,
    /// From one start to the next, if it recurs.
    pub every: Option<Duration>,
}

impl Episode {
    pub fn covers(&self, time: Duration) -> bool {
        let period = self.every.map_or(f64::INFINITY, |every| every.as_secs_f64());
        time.checked_sub(self.start).is_some_and(|since| since.as_secs_f64() % period < self.length.as_secs_f64())
    }
}
