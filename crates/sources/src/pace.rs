//! Holds a file or the demo to the pace of a radio.

use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_ring::{Closed, Writer};

use crate::{Speed, Status};

/// The longest that a sleeping source leaves a closed ring unnoticed.
const NAP: Duration = Duration::from_millis(50);

pub struct Pacer {
    /// When index 0 was, if it matters.
    origin: Option<Instant>,
    status: Status,
}

impl Pacer {
    /// Starts the clock, and puts index 0 at `start_time`, or else now.
    pub fn start(writer: &mut Writer, speed: Speed, status: &Status, start_time: Option<Timestamp>) -> Self {
        writer.set_time(start_time.unwrap_or_else(Timestamp::now), writer.ring().rate().as_f64());
        Self { origin: (speed == Speed::RealTime).then(Instant::now), status: status.clone() }
    }

    /// Waits until a radio would have delivered the next `samples`.
    pub fn wait(&self, writer: &Writer, samples: u64) -> Result<(), Closed> {
        self.status.beat_with_samples();
        let Some(origin) = self.origin else { return Ok(()) };
        let due = origin + Duration::from_secs_f64((writer.index() + samples) as f64 / writer.ring().rate().as_f64());
        while let Some(left) = due.checked_duration_since(Instant::now()) {
            if writer.is_closed() {
                return Err(Closed);
            }
            thread::sleep(left.min(NAP));
            self.status.beat_with_samples();
        }
        Ok(())
    }
}
