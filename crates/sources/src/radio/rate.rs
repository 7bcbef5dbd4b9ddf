//! Checks that a radio runs at the rate that it was asked for, which its frames do not state.
//!
//! At the right rate, samples are as late in one window as in the last. At a wrong one, lateness climbs or falls.

use std::time::{Duration, Instant};

use ozyd_dsp::Hz;

const WINDOW: Duration = Duration::from_millis(150);
/// After a longer wait than this, a window has seen too little to be compared.
const STALL: Duration = Duration::from_millis(90);
/// Rates differ by factors of two, which move lateness by at least half a second a second.
const TOLERANCE: f64 = 0.2;
/// So many windows in a row must disagree that no hiccup explains it.
const EVIDENCE: u32 = 10;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "the radio delivers about {delivered}, not the {asked} asked for: use a sample_rate and a number of receivers \
     that it has"
)]
pub struct WrongRate {
    asked: Hz,
    delivered: Hz,
}

#[derive(Clone, Copy)]
struct RateWindow {
    opened: Instant,
    /// Seconds, from an origin that does not matter.
    least_late: f64,
}

pub struct RateCheck {
    rate: Hz,
    origin: Instant,
    latest: Instant,
    current: Option<RateWindow>,
    previous: Option<RateWindow>,
    /// Where the disagreement began, and how many windows it has lasted.
    suspected: Option<(RateWindow, u32)>,
    confirmed: bool,
}

impl RateCheck {
    pub fn new(rate: Hz) -> Self {
        let origin = Instant::now();
        Self { rate, origin, latest: origin, current: None, previous: None, suspected: None, confirmed: false }
    }

    /// The radio has sent `samples` by `now`. Until this gives true, they are not to be trusted.
    pub fn judge(&mut self, now: Instant, samples: f64) -> Result<bool, WrongRate> {
        if now - std::mem::replace(&mut self.latest, now) > STALL {
            (self.current, self.previous) = (None, None);
        }
        let late = (now - self.origin).as_secs_f64() - samples / self.rate.as_f64();
        let fresh = RateWindow { opened: now, least_late: late };
        let current = self.current.get_or_insert(fresh);
        if now - current.opened < WINDOW {
            current.least_late = current.least_late.min(late);
            return Ok(self.confirmed);
        }
        let closed = std::mem::replace(current, fresh);
        let Some(previous) = self.previous.replace(closed) else { return Ok(self.confirmed) };
        let drift =
            |since: RateWindow| (closed.least_late - since.least_late) / (closed.opened - since.opened).as_secs_f64();
        if drift(previous).abs() < TOLERANCE {
            (self.confirmed, self.suspected) = (true, None);
        } else {
            let (since, windows) = self.suspected.get_or_insert((previous, 0));
            *windows += 1;
            if *windows >= EVIDENCE && drift(*since).abs() >= TOLERANCE {
                let octaves = (1.0 - drift(*since)).max(1e-3).log2().round();
                return Err(WrongRate {
                    asked: self.rate,
                    delivered: Hz::from_f64(self.rate.as_f64() * octaves.exp2()),
                });
            }
        }
        Ok(self.confirmed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When the rate was confirmed, in seconds, or the error. The host stalls for 0.4 s of every second.
    fn verdict(delivered: f64) -> Result<Option<f64>, WrongRate> {
        let (mut check, mut confirmed) = (RateCheck::new(Hz::new(384_000)), None);
        for time in (0..10_000).map(|n| f64::from(n) / 1000.0) {
            let now = check.origin + Duration::from_secs_f64(if time % 1.0 > 0.6 { time.ceil() } else { time });
            let trusted = check.judge(now, time * delivered)?;
            assert!(!trusted || (delivered - 384e3).abs() < 1e3, "trusted at {time} s");
            confirmed = confirmed.or(trusted.then_some(time));
        }
        Ok(confirmed)
    }

    #[test]
    fn the_right_rate_is_soon_trusted_and_a_wrong_one_never() {
        assert!(verdict(384_100.0).unwrap().unwrap() < 0.35);
        for delivered in [48_000, 192_000, 768_000] {
            assert_eq!(
                verdict(delivered as f64),
                Err(WrongRate { asked: Hz::new(384_000), delivered: Hz::new(delivered) })
            );
        }
    }
}
