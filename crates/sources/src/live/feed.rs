//! A live source's end of the ring.

use std::collections::HashSet;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_diagnostics::RECURRING;
use ozyd_ring::{Closed, Flags, Ring, Writer};
use parking_lot::Mutex;
use tracing::{info, warn};

use super::SILENCE;
use super::clock::{Clock, HostTime};
use crate::{State, Status};

/// The pace at which a gap grows, and at which a sleeper looks at the ring.
const TICK: Duration = Duration::from_millis(20);
/// A gap stays this far behind the clock, which leaves room for the first read of a source that returns.
const GAP_LAG: Duration = Duration::from_millis(200);
/// A reason that changes with every attempt must not fill the log.
const MOST_REASONS: usize = 8;

pub struct LiveWriter<'w> {
    ring: Arc<Ring>,
    status: Status,
    started: Instant,
    /// The source's own. Its helpers call here too, and would hide its stall.
    thread: ThreadId,
    line: Mutex<WriterState<'w>>,
}

struct WriterState<'w> {
    writer: &'w mut Writer,
    /// The timeline begins with the first sample, so waiting for that loses nothing.
    clock: Option<Clock>,
    up: bool,
    /// Those logged since the last sample.
    reasons: HashSet<String>,
}

impl<'w> LiveWriter<'w> {
    pub fn new(writer: &'w mut Writer, status: Status) -> Self {
        let (ring, index) = (writer.ring().clone(), writer.index());
        let line = Mutex::new(WriterState { writer, clock: None, up: false, reasons: HashSet::new() });
        let feed = Self { ring, status, started: Instant::now(), thread: thread::current().id(), line };
        // On a timeline that is under way, the wait for the first sample is an absence like any other.
        let rate = feed.ring.rate();
        feed.line.lock().clock =
            (index > 0).then(|| Clock::resuming(index, feed.ring.utc(index, rate), rate.as_f64(), feed.now()));
        feed
    }

    pub fn ring(&self) -> &Arc<Ring> {
        &self.ring
    }

    /// Lets `write` append about `samples`, the last of which has only just arrived. The source is up from then on.
    pub fn deliver(&self, samples: u64, write: impl FnOnce(&mut Writer) -> Result<(), Closed>) -> Result<(), Closed> {
        self.status.beat_with_samples();
        let (mut line, now) = (self.line.lock(), self.now());
        if !line.up {
            self.come_up(&mut line, samples, now)?;
        }
        let WriterState { writer, clock: Some(clock), .. } = &mut *line else {
            unreachable!("coming up starts the clock")
        };
        write(writer)?;
        if let Some(estimate) = clock.observe(writer.index(), now) {
            writer.set_time(estimate.utc, estimate.samples_per_second);
            if let Some(seconds) = estimate.step {
                writer.flag_next(Flags::TIME_STEP);
                warn!("UTC is set anew by {seconds:+.3} s, to agree with the host's clock");
            }
        }
        Ok(())
    }

    /// As [`Self::deliver`], for a source whose samples bring their own index and UTC.
    pub fn relay(&self, write: impl FnOnce(&mut Writer) -> Result<(), Closed>) -> Result<(), Closed> {
        self.status.beat_with_samples();
        let (mut line, now) = (self.line.lock(), self.now());
        write(line.writer)?;
        let clock = Clock::reaching(line.writer.index(), self.ring.rate().as_f64(), now);
        let is_back = line.clock.replace(clock).is_some();
        if !line.up {
            self.status.update(|report| report.recoveries += u64::from(is_back));
            self.announce(&mut line);
        }
        Ok(())
    }

    /// The index of the sample that the source takes at `time`, once there has been a first one.
    pub fn index_at(&self, time: Instant) -> Option<u64> {
        Some(self.line.lock().clock.as_ref()?.index_at(time - self.started))
    }

    /// The first index that a change made at `time` can bear on: what the ring holds already came before it.
    pub fn index_from(&self, time: Instant) -> u64 {
        self.index_at(time).unwrap_or_default().max(self.ring.totals().samples)
    }

    pub fn carry_on(&self) -> Result<(), Closed> {
        if thread::current().id() == self.thread {
            self.status.beat();
        }
        if self.line.lock().writer.is_closed() { Err(Closed) } else { Ok(()) }
    }

    /// Ends early if the ring is closed.
    pub fn sleep(&self, duration: Duration) -> Result<(), Closed> {
        let end = Instant::now() + duration;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            thread::sleep(left.min(TICK));
            self.carry_on()?;
        }
        Ok(())
    }

    /// For what can block for long and cannot be interrupted, such as looking a name up. If the ring is closed
    /// meanwhile, `work` is left to end by itself.
    pub fn wait_for<T, E>(&self, work: impl FnOnce() -> Result<T, E> + Send + 'static) -> Result<Result<T, E>, Closed>
    where
        T: Send + 'static,
        E: From<std::io::Error> + Send + 'static,
    {
        let (report, done) = crossbeam_channel::bounded(1);
        if let Err(error) = thread::Builder::new().name("wait".into()).spawn(move || report.send(work()).ok()) {
            return Ok(Err(error.into()));
        }
        loop {
            match done.recv_timeout(TICK) {
                Ok(outcome) => return Ok(outcome),
                Err(_) => self.carry_on()?,
            }
        }
    }

    pub(super) fn go_down(&self, reason: String) {
        let mut line = self.line.lock();
        line.up = false;
        if line.reasons.len() < MOST_REASONS && line.reasons.insert(reason.clone()) {
            warn!("down: {reason}");
        }
        self.status.set(State::Down, Some(reason));
    }

    /// Runs until the ring is closed.
    pub(super) fn fill_absences(&self) -> Result<(), Closed> {
        loop {
            thread::sleep(if self.line.lock().up { 5 * TICK } else { TICK });
            self.carry_on()?;
            let WriterState { writer, clock, up: false, .. } = &mut *self.line.lock() else { continue };
            if let Some(clock) = clock {
                let due = clock.index_at(self.started.elapsed().saturating_sub(GAP_LAG));
                writer.gap(due.saturating_sub(writer.index()))?;
            }
            if self.started.elapsed() > SILENCE && self.status.report().state == State::Starting {
                self.status.set(State::Down, Some("no sample has come yet".into()));
            }
        }
    }

    fn come_up(&self, line: &mut WriterState, samples: u64, now: HostTime) -> Result<(), Closed> {
        if let Some(clock) = &line.clock {
            let due = clock.index_at(now.monotonic).saturating_sub(samples);
            line.writer.gap(due.saturating_sub(line.writer.index()))?;
            line.writer.flag_next(Flags::PHASE_BREAK);
            self.status.update(|report| report.recoveries += 1);
        } else {
            let rate = self.ring.rate().as_f64();
            let start = now.utc - Duration::from_secs_f64(samples as f64 / rate);
            line.writer.set_time(start, rate);
            line.clock = Some(Clock::new(start, rate, now));
        }
        self.announce(line);
        Ok(())
    }

    fn announce(&self, line: &mut WriterState) {
        if !line.reasons.is_empty() {
            info!(target: RECURRING, "up: samples are coming");
        }
        line.up = true;
        line.reasons.clear();
        self.status.set(State::Running, None);
    }

    fn now(&self) -> HostTime {
        loop {
            // A thread that is held up between the two clocks would see a step that is none.
            let (monotonic, utc) = (self.started.elapsed(), Timestamp::now());
            if self.started.elapsed() - monotonic < Duration::from_millis(1) {
                return HostTime { monotonic, utc };
            }
        }
    }
}
