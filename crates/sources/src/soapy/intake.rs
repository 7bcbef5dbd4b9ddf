//! From a driver's reads to the ring, with a gap wherever samples are missing.

use std::time::{Duration, Instant};

use ozyd_ring::Closed;

use super::stamps::Stamps;
use crate::live::{LiveWriter, LossMarker, RailCounter};

/// After an overflow, reads are held this long. Old ones may still be queued, and only a fresh one shows what is missing.
const SETTLING: Duration = Duration::from_millis(250);
/// How far beyond the host's clock a time stamp may jump.
const CLOCK_DOUBT: Duration = Duration::from_millis(500);
const CAUSE: &str = "the radio's driver has overflowed";

pub struct Intake<'a, 'w> {
    feed: &'a LiveWriter<'w>,
    stamps: Stamps,
    has_started: bool,
    has_overflowed: bool,
    unmeasured: Option<UnmeasuredLoss>,
    rails: RailCounter,
    losses: LossMarker,
    peak: Option<f32>,
}

/// One whose length the host's clock must give.
struct UnmeasuredLoss {
    since: Instant,
    /// What has come after it.
    held: Vec<u8>,
    /// The least by which the clock has been ahead of those samples.
    samples: u64,
}

impl<'a, 'w> Intake<'a, 'w> {
    /// The driver's stamps go by `nominal_rate`.
    pub fn new(feed: &'a LiveWriter<'w>, nominal_rate: f64) -> Self {
        let (stamps, (rails, losses)) = (Stamps::new(nominal_rate), Default::default());
        Self { feed, stamps, has_started: false, has_overflowed: false, unmeasured: None, rails, losses, peak: None }
    }

    pub fn has_started(&self) -> bool {
        self.has_started
    }

    /// The largest sample since the last call.
    pub fn take_peak(&mut self) -> Option<f32> {
        self.peak.take()
    }

    pub fn note_overflow(&mut self) -> Result<(), Closed> {
        // Before the first sample there is nothing to lose.
        self.has_overflowed = self.has_started;
        self.flush()
    }

    pub fn take(&mut self, bytes: &[u8], nanoseconds: Option<i64>) -> Result<(), Closed> {
        let (now, samples) = (Instant::now(), self.samples_in(bytes));
        let stamped = self.stamps.missing_before(nanoseconds, samples).filter(|_| self.unmeasured.is_none());
        let is_possible = |&missing: &u64| missing > 0 && missing <= self.behind_by(now + CLOCK_DOUBT, samples);
        let exact = stamped.filter(is_possible);
        if std::mem::take(&mut self.has_overflowed) && exact.is_none() {
            self.stamps.distrust();
            self.unmeasured = Some(UnmeasuredLoss { since: now, held: Vec::new(), samples: u64::MAX });
        }
        let Some(mut loss) = self.unmeasured.take() else {
            self.has_started = true;
            return self.write(exact.unwrap_or_default(), true, bytes);
        };
        loss.held.extend_from_slice(bytes);
        loss.samples = loss.samples.min(self.behind_by(now, self.samples_in(&loss.held)));
        let is_settled = now - loss.since >= SETTLING;
        self.unmeasured = Some(loss);
        if is_settled { self.flush() } else { Ok(()) }
    }

    /// Writes what is held. Something was lost before it, however little the clock shows.
    pub fn flush(&mut self) -> Result<(), Closed> {
        self.unmeasured.take().map_or(Ok(()), |loss| self.write(loss.samples.max(1), false, &loss.held))
    }

    fn samples_in(&self, bytes: &[u8]) -> u64 {
        (bytes.len() / self.feed.ring().layout().frame_bytes) as u64
    }

    /// How far the clock is ahead at `time`, once `samples` more are in the ring.
    fn behind_by(&self, time: Instant, samples: u64) -> u64 {
        self.feed.index_from(time).saturating_sub(self.feed.ring().totals().samples + samples)
    }

    fn write(&mut self, lost: u64, is_exact: bool, bytes: &[u8]) -> Result<(), Closed> {
        self.feed.deliver(self.samples_in(bytes), |writer| {
            if lost > 0 {
                self.losses.lose(writer, lost, is_exact, CAUSE)?;
            }
            self.peak = Some(self.rails.push(writer, bytes)?.max(self.peak.unwrap_or_default()));
            Ok(())
        })
    }
}
