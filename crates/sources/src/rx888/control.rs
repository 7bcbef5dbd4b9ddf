//! The thread that talks to a streaming RX888: it steps the gain, and watches the firmware's counters.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use tracing::{debug, warn};

use super::device::{Counters, UsbDevice};
use super::hardware::Amplifier;
use super::{Rx888Error, Rx888Settings};
use crate::auto_gain::AutoGain;
use crate::live::LiveWriter;
use crate::usb::RadioError;

const TICK: Duration = Duration::from_millis(25);
const TICKS_A_POLL: u32 = 8;
/// A counter of capture errors that moves in most of these first polls does so on a healthy stream, and says nothing.
const TRIAL_POLLS: u32 = 5;

/// What the two threads tell each other.
#[derive(Default)]
pub struct Shared {
    /// The bits of a float that is never negative, which sort as it does.
    peak: AtomicU32,
    has_counted_loss: AtomicBool,
}

impl Shared {
    pub fn note_peak(&self, peak: f32) {
        self.peak.fetch_max(peak.to_bits(), Ordering::Relaxed);
    }

    /// Whether the firmware has counted a loss since the last call.
    pub fn take_counted_loss(&self) -> bool {
        self.has_counted_loss.swap(false, Ordering::Relaxed)
    }
}

pub struct Control<'a> {
    pub device: &'a UsbDevice,
    pub settings: &'a Rx888Settings,
    pub auto_gain: Option<&'a mut AutoGain>,
    pub shared: &'a Shared,
}

impl Control<'_> {
    /// Runs until the sender of `stop` is dropped, or the radio fails.
    pub fn run(mut self, feed: &LiveWriter, stop: &Receiver<()>) -> Result<(), Rx888Error> {
        let (mut watch, mut ticks) = (self.device.counters().map(CounterWatch::new), 0u32);
        while stop.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            self.steer_gain(feed)?;
            ticks = ticks.wrapping_add(1);
            let Some(watch) = watch.as_mut().filter(|_| ticks.is_multiple_of(TICKS_A_POLL)) else { continue };
            let Some(counters) = self.device.counters() else { continue };
            if !counters.is_locked {
                // The ADC may then repeat its last sample, which would pass for a quiet band.
                return Err(Rx888Error::Unlocked);
            }
            self.shared.has_counted_loss.fetch_or(watch.shows_loss(counters), Ordering::Relaxed);
        }
        Ok(())
    }

    fn steer_gain(&mut self, feed: &LiveWriter) -> Result<(), Rx888Error> {
        let (Some(auto_gain), ring) = (&mut self.auto_gain, feed.ring()) else { return Ok(()) };
        auto_gain.note_peak(f32::from_bits(self.shared.peak.swap(0, Ordering::Relaxed)));
        if let Some(amplifier) = auto_gain.next_step(ring).map(Amplifier::nearest) {
            let asked = Instant::now();
            self.device.set_amplifier(amplifier).map_err(Rx888Error::while_("setting the gain"))?;
            let index = feed.index_from(asked + asked.elapsed() / 2);
            ring.set_gain(index, self.settings.gain(amplifier));
            auto_gain.applied(index);
        }
        Ok(())
    }
}

struct CounterWatch {
    last: Counters,
    polls: u32,
    /// The polls of the trial in which there were new capture errors.
    restless: u32,
}

impl CounterWatch {
    fn new(last: Counters) -> Self {
        debug!("the RX888's firmware counts its losses");
        Self { last, polls: 0, restless: 0 }
    }

    fn shows_loss(&mut self, counters: Counters) -> bool {
        let last = std::mem::replace(&mut self.last, counters);
        let (has_errors, is_trial) = (counters.capture_errors != last.capture_errors, self.polls < TRIAL_POLLS);
        self.polls = self.polls.saturating_add(1);
        self.restless += u32::from(is_trial && has_errors);
        let is_trusted = 2 * self.restless < TRIAL_POLLS;
        if self.polls == TRIAL_POLLS && !is_trusted {
            warn!("the RX888's firmware counts capture errors all the time, so only the clock can tell of overruns");
        }
        counters.stream_faults != last.stream_faults || has_errors && is_trusted && !is_trial
    }
}
