//! Day and night at a place. It goes by the sun's height, so a polar day needs no sunrise.

use std::time::Duration;

use jiff::Timestamp;
use strum::Display;

use crate::Position;

/// The sun's centre is this far below the horizon when its refracted edge touches it.
const RISING_DEGREES: f64 = -0.833;
/// Noon on 1 January 2000.
const J2000_MILLISECONDS: i64 = 946_728_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Daylight {
    Day,
    Night,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sun {
    pub position: Position,
    /// Day and night change only on multiples of this, which every slot divides.
    pub step: Duration,
}

impl Sun {
    pub fn daylight(&self, time: Timestamp) -> Daylight {
        let milliseconds = time.as_millisecond() - time.as_millisecond().rem_euclid(self.step.as_millis() as i64);
        let is_up = self.height((milliseconds - J2000_MILLISECONDS) as f64 / 86_400e3) > RISING_DEGREES;
        if is_up { Daylight::Day } else { Daylight::Night }
    }

    /// In degrees, `days` after J2000, by the Astronomical Almanac's formulas of low precision: to 0.01°.
    fn height(&self, days: f64) -> f64 {
        let anomaly = (357.529 + 0.985_600_28 * days).to_radians();
        let ecliptic = 280.459 + 0.985_647_36 * days + 1.915 * anomaly.sin() + 0.020 * (2.0 * anomaly).sin();
        let (ecliptic, tilt) = (ecliptic.to_radians(), (23.439 - 3.6e-7 * days).to_radians());
        let declination = (tilt.sin() * ecliptic.sin()).asin();
        let ascension = (tilt.cos() * ecliptic.sin()).atan2(ecliptic.cos());
        let hour_angle = (280.460_62 + 360.985_647_366 * days + self.position.longitude).to_radians() - ascension;
        let latitude = self.position.latitude.to_radians();
        (latitude.sin() * declination.sin() + latitude.cos() * declination.cos() * hour_angle.cos()).asin().to_degrees()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The minutes of a UTC day at which it changes, and what the day starts with.
    fn changes(latitude: f64, longitude: f64, date: &str) -> (Daylight, Vec<u64>) {
        let sun = Sun { position: Position { latitude, longitude }, step: Duration::from_secs(60) };
        let midnight: Timestamp = format!("{date}T00:00Z").parse().unwrap();
        let at = |minute: u64| sun.daylight(midnight + Duration::from_secs(60 * minute + 59));
        (at(0), (1..1440).filter(|&minute| at(minute) != at(minute - 1)).collect())
    }

    /// The times are PyEphem's, rounded up to the minute.
    #[test]
    fn it_agrees_with_an_ephemeris_and_knows_polar_days() {
        assert_eq!(changes(51.48, 0.0, "2026-06-21"), (Daylight::Night, vec![3 * 60 + 43, 20 * 60 + 21]));
        assert_eq!(changes(-33.87, 151.21, "2026-01-15"), (Daylight::Day, vec![9 * 60 + 9, 19 * 60 + 1]));
        assert_eq!(changes(78.2, 15.6, "2026-06-21"), (Daylight::Day, vec![]));
        assert_eq!(changes(78.2, 15.6, "2026-12-21"), (Daylight::Night, vec![]));
    }
}
