//! What a recording says about how its samples were taken.

use jiff::Timestamp;
use ozyd_formats::sigmf::Capture;
use ozyd_ring::Gain;

use crate::gain_log::GainLog;
use crate::host_clock;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    pub gain: Gain,
    /// `None` unless the time is from this host's clock.
    pub clock_synchronized: Option<bool>,
    /// `None` unless the output needs to know.
    pub on_air: Option<bool>,
}

impl Conditions {
    pub fn of(capture: &Capture) -> Self {
        let &Capture { gain_db, calibration_db, clock_synchronized, on_air, .. } = capture;
        Self { gain: Gain { db: gain_db, calibration_db }, clock_synchronized, on_air }
    }

    /// A capture that states nothing else.
    pub fn capture(self) -> Capture {
        let Self { gain: Gain { db: gain_db, calibration_db }, clock_synchronized, on_air } = self;
        Capture { gain_db, calibration_db, clock_synchronized, on_air, ..Capture::default() }
    }
}

/// Tells whether what a source delivers just now is from a live radio.
pub type OnAir = Box<dyn FnMut() -> bool + Send>;

/// Where one stream's conditions are found.
#[derive(Default)]
pub struct ConditionSources {
    pub gains: GainLog,
    /// See [`super::Policy::has_host_time`].
    pub has_host_time: bool,
    pub on_air: Option<OnAir>,
}

impl ConditionSources {
    /// For frames from about `utc`, which have just come. The gain is left to be looked up by index.
    pub fn now(&mut self, utc: Timestamp) -> Conditions {
        let is_recent = host_clock::is_recent(utc);
        Conditions {
            gain: Gain::default(),
            clock_synchronized: host_clock::was_synchronized_for(utc, self.has_host_time),
            // A step of the host's clock makes a radio's latest samples look old.
            on_air: self.on_air.as_mut().map(|is_on_air| is_on_air() && (self.has_host_time || is_recent)),
        }
    }
}
