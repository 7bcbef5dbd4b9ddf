//! Any radio that has a SoapySDR driver, which runs in a process of its own.

mod child;
mod intake;
mod listing;
mod messages;
mod process;
mod settings;
mod stamps;
mod tuner;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use child::run_soapy_driver;
use intake::Intake;
pub use listing::{FoundSoapy, list_soapy, missing_drivers, probe_soapy};
pub use messages::DeviceFacts;
use messages::{Event, Order, Task};
use ozyd_diagnostics::RECURRING;
use ozyd_ring::Writer;
pub use process::DRIVER_COMMAND;
use process::{DriverProcess, NAP, Packet};
pub use settings::SoapySettings;
use tracing::{info, warn};
use tuner::{Tuner, Tuning};

use crate::auto_gain::AutoGain;
use crate::live::{self, LiveWriter};
use crate::source::Driver;
use crate::{Error, FrontEnd, Speed, State, Status};

/// Before the first sample, a driver may have firmware to load.
const STARTUP: Duration = Duration::from_secs(30);
/// Added to the pause after a try that gave no samples, since each loads every module.
const BACK_OFF: Duration = Duration::from_millis(1500);
/// From the driver's word that it has tuned to samples that have the new centre.
const SETTLING: Duration = Duration::from_millis(100);

type Ended = live::Ended<String>;

struct Soapy {
    settings: SoapySettings,
    tuner: Arc<Tuner>,
}

impl Driver for Soapy {
    fn run(&self, writer: &mut Writer, _: Speed, status: &Status) -> Result<(), Error> {
        let (mut previous, mut auto_gain, mut pause) = (None, None::<AutoGain>, Duration::ZERO);
        live::supervise(writer, status, |feed| {
            feed.sleep(std::mem::replace(&mut pause, BACK_OFF))?;
            // The last process must be gone before the next opens the radio.
            previous = None;
            let (asked, gain_db) = (self.tuner.wanted(), auto_gain.as_ref().map(AutoGain::gain_db));
            let task = Task::Stream(self.settings.setup(asked.hertz, gain_db.or(self.settings.gain_db)).into());
            let process = previous.insert(DriverProcess::start(&task, true).map_err(Ended::Down)?);
            let mut intake = Intake::new(feed, self.settings.sample_rate.as_f64());
            let link = Link { soapy: self, feed, auto_gain: &mut auto_gain, tuning: asked, is_tuning: true };
            let ended = link.stream(process, &mut intake);
            process.stop();
            intake.flush()?;
            if status.report().state == State::Running {
                pause = Duration::ZERO;
            }
            ended
        })
    }

    fn front_end(&self) -> Option<Arc<dyn FrontEnd>> {
        Some(self.tuner.clone())
    }
}

/// What the daemon keeps track of while one process runs.
struct Link<'a, 'w> {
    soapy: &'a Soapy,
    feed: &'a LiveWriter<'w>,
    auto_gain: &'a mut Option<AutoGain>,
    /// The latest that the radio was given, and whether it has yet to answer.
    tuning: Tuning,
    is_tuning: bool,
}

impl Link<'_, '_> {
    fn stream(mut self, process: &mut DriverProcess, intake: &mut Intake) -> Result<Infallible, Ended> {
        // Naps are counted rather than timed, so that a stall of the whole host is not held against the driver.
        let mut silence = Duration::ZERO;
        loop {
            self.feed.carry_on()?;
            let asked = Instant::now();
            match process.next().map_err(Ended::Down)? {
                Some(Packet::Samples { bytes, nanoseconds }) => {
                    intake.take(bytes, nanoseconds)?;
                    silence = Duration::ZERO;
                }
                Some(Packet::Event(event)) => {
                    if matches!(event, Event::Overflow) {
                        intake.note_overflow()?;
                    }
                    self.hear(event)?;
                    silence += asked.elapsed().min(NAP);
                }
                None => silence += NAP,
            }
            let patience = if intake.has_started() { live::SILENCE } else { STARTUP };
            if silence > patience {
                return Err(Ended::Down(format!(
                    "the SoapySDR driver has sent no samples for {} s",
                    patience.as_secs_f64()
                )));
            }
            self.next_orders(intake.take_peak()).for_each(|order| process.send(&order));
        }
    }

    fn next_orders(&mut self, peak: Option<f32>) -> impl Iterator<Item = Order> {
        let wanted = self.soapy.tuner.wanted();
        let tune = (!self.is_tuning && wanted != self.tuning).then(|| {
            (self.tuning, self.is_tuning) = (wanted, true);
            Order::Tune(wanted.hertz)
        });
        let step = self.auto_gain.as_mut().zip(peak).and_then(|(auto_gain, peak)| {
            auto_gain.note_peak(peak);
            auto_gain.next_step(self.feed.ring())
        });
        tune.into_iter().chain(step.map(Order::SetGain))
    }

    fn hear(&mut self, event: Event) -> Result<(), Ended> {
        let (Soapy { settings, tuner }, ring) = (self.soapy, self.feed.ring());
        match event {
            Event::Opened { facts, center, gain_db } => {
                info!(target: RECURRING, "SoapySDR has opened {}", facts.name.escape_debug());
                (self.tuning, self.is_tuning) = (tuner.opened(ring, self.tuning, center, facts.frequencies), false);
                if let Some(first) = gain_db.filter(|_| settings.auto_gain && self.auto_gain.is_none()) {
                    *self.auto_gain = Some(AutoGain::new(facts.gain_steps_db, first));
                }
                self.mark_gain(ring.totals().samples, gain_db);
            }
            Event::Tuned(outcome) => {
                self.is_tuning = false;
                match outcome {
                    Ok(()) => tuner.settle(ring, self.tuning, self.feed.index_from(Instant::now() + SETTLING)),
                    // A listener's wish must not take the radio down. The window has no centre until the next.
                    Err(reason) if settings.center.is_empty() => warn!("{reason}"),
                    Err(reason) => return Err(Ended::Down(reason)),
                }
            }
            Event::GainSet(gain_db) => self.mark_gain(self.feed.index_from(Instant::now()), Some(gain_db)),
            Event::Warning(warning) => warn!("{warning}"),
            Event::Overflow | Event::Listed(_) | Event::Probed(_) | Event::Failed(_) => {}
        }
        Ok(())
    }

    fn mark_gain(&mut self, index: u64, gain_db: Option<f64>) {
        self.feed.ring().set_gain(index, self.soapy.settings.calibration.at_gain(gain_db));
        self.auto_gain.iter_mut().for_each(|auto_gain| auto_gain.applied(index));
    }
}
