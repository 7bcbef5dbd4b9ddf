//! The keys `ppm` and `calibration_db`, which mean the same on every kind of radio.

use ozyd_dsp::Hz;
use ozyd_ring::Gain;

use crate::SettingError;

/// Beyond this the clock's steering could not follow a wrong value.
const MOST_PPM: f64 = 300.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Calibration {
    /// How fast the radio's clock runs.
    pub ppm: f64,
    /// The dBm that read 0 dBFS at a gain of 0 dB.
    pub calibration_db: Option<f64>,
}

impl Calibration {
    pub(crate) fn check(self) -> Result<(), SettingError> {
        if !(-MOST_PPM..=MOST_PPM).contains(&self.ppm) {
            let problem = format!("a clock cannot be {} ppm off", self.ppm);
            return Err(SettingError::new("ppm", problem, format!("stay within ±{MOST_PPM}")));
        }
        Ok(())
    }

    /// What a frequency by the radio's clock really is.
    pub(crate) fn corrected(self, nominal: Hz) -> Hz {
        nominal + Hz::from_f64(nominal.as_f64() * self.ppm * 1e-6)
    }

    /// The whole hertz to ask the radio for, to come nearest to `frequency`.
    pub(crate) fn nominal(self, frequency: Hz) -> f64 {
        (frequency.as_f64() / (1.0 + self.ppm * 1e-6)).round()
    }

    pub(crate) fn at_gain(self, db: Option<f64>) -> Gain {
        Gain { db, calibration_db: self.calibration_db }
    }

    /// For [`crate::Input::values`]. Leave the gain out if it is not yet known, or will change.
    pub(crate) fn values(self, gain_db: Option<f64>) -> impl Iterator<Item = (&'static str, String)> {
        let when = if gain_db.is_some() { "" } else { " at a gain of 0 dB" };
        let level = |dbm: f64| ("calibration", format!("0 dBFS is {} dBm{when}", (dbm * 100.0).round() / 100.0));
        std::iter::once(("ppm", self.ppm.to_string())).chain(self.at_gain(gain_db).dbm_offset().map(level))
    }
}
