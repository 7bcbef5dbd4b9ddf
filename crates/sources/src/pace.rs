//! Holds a file or the demo to the pace of a radio.

use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_ring::{Closed, Flags, Writer};

use crate::{Speed, Status};

/// The longest that a sleeping source leaves a closed ring unnoticed.
const NAP: Duration = Duration::from_millis(50);

pub struct Pacer {
    /// A moment, and the index that was due then, if it matters.
    origin: Option<(Instant, u64)>,
    status: Status,
}

impl Pacer {
    /// Starts the clock, and puts the next sample at `start_time`, or else now. On a timeline that is under way, the
    /// time since its last sample becomes a gap.
    pub fn start(
        writer: &mut Writer,
        speed: Speed,
        status: &Status,
        start_time: Option<Timestamp>,
    ) -> Result<Self, Closed> {
        let (now, rate) = (Timestamp::now(), writer.ring().rate());
        if writer.index() > 0 {
            let absence = now.duration_since(writer.ring().utc(writer.index(), rate));
            writer.gap((absence.as_secs_f64() * rate.as_f64()).max(1.0) as u64)?;
            writer.flag_next(Flags::PHASE_BREAK | if start_time.is_some() { Flags::TIME_STEP } else { Flags::empty() });
        }
        if start_time.is_some() || writer.index() == 0 {
            writer.set_time(start_time.unwrap_or(now), rate.as_f64());
        }
        Ok(Self {
            origin: (speed == Speed::RealTime).then(|| (Instant::now(), writer.index())),
            status: status.clone(),
        })
    }

    /// Waits until a radio would have delivered the next `samples`.
    pub fn wait(&self, writer: &Writer, samples: u64) -> Result<(), Closed> {
        self.status.beat_with_samples();
        let Some((origin, first)) = self.origin else { return Ok(()) };
        let due =
            origin + Duration::from_secs_f64((writer.index() - first + samples) as f64 / writer.ring().rate().as_f64());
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
