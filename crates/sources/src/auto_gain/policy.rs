//! When to lower the gain and when to raise it. It does no I/O, and counts time in slots of signal.

pub const SLOT_SECONDS: f64 = 0.05;
const SECOND: u64 = 20;
/// Overload lasts if it is in so many of so many latest slots: half a second of 0.8, or a quarter of 6.4 s. A crash of
/// static is over sooner.
const LASTING: [(u32, u32); 2] = [(10, 16), (32, 128)];
/// If so many slots straight after a step are overloaded, a step down was too small, and a step up was one too many.
const STILL_OVERLOADED: u64 = 2;
const FIRST_STEP_DOWN_DB: f64 = 3.0;
const FURTHER_STEP_DOWN_DB: f64 = 6.0;
/// The least that counts as a step up of one decibel, among gains that are not evenly spaced.
const STEP_UP_DB: f64 = 0.7;
const BETWEEN_STEPS_UP: u64 = 10 * SECOND;
/// What a step up must leave between the peaks and full scale.
const HEADROOM_DB: f64 = 5.0;
/// How long there must have been room before the gain rises. It grows whenever a rise has ended in overload.
const FIRST_HOLD: u64 = 30 * SECOND;
const LONGEST_HOLD: u64 = 7200 * SECOND;
const HOLD_GROWTH: u64 = 5;
/// Overload that comes this long after the last is no fault of the rises between them.
const FORGOTTEN_AFTER: u64 = 3 * LONGEST_HOLD;

pub struct Policy {
    /// Ascending, and never empty.
    gains: Vec<f64>,
    position: usize,
    /// One bit for each slot since the last step, the latest lowest. A loud one leaves no room for a step up.
    overloaded: u128,
    loud: u128,
    /// All in slots.
    now: u64,
    hold: u64,
    no_rise_before: u64,
    lowered_at: Option<u64>,
    /// When the gain last rose and by how much, unless it has fallen since.
    rise: Option<(u64, f64)>,
}

impl Policy {
    pub fn new(gains: Vec<f64>, first: f64) -> Self {
        let distance = |position: &usize| (gains[*position] - first).abs();
        let position = (0..gains.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there is a gain");
        let (hold, no_rise_before) = (FIRST_HOLD, FIRST_HOLD);
        Self { gains, position, overloaded: 0, loud: 0, now: 0, hold, no_rise_before, lowered_at: None, rise: None }
    }

    pub fn gain_db(&self) -> f64 {
        self.gains[self.position]
    }

    /// Takes one slot, with its largest sample if that is known. Gives the new gain, if there is to be one.
    pub fn observe(&mut self, is_overloaded: bool, peak: Option<f32>) -> Option<f64> {
        let higher = self.gains.iter().position(|&gain| gain >= self.gain_db() + STEP_UP_DB);
        let rise_db = higher.map_or(0.0, |higher| self.gains[higher] - self.gain_db());
        let is_loud = peak.is_some_and(|peak| 20.0 * f64::from(peak).log10() + rise_db > -HEADROOM_DB);
        self.now += 1;
        self.overloaded = self.overloaded << 1 | u128::from(is_overloaded);
        self.loud = self.loud << 1 | u128::from(is_overloaded || is_loud);

        let is_overloaded_since =
            |at| self.now == at + STILL_OVERLOADED && u64::from(self.overloaded.count_ones()) == STILL_OVERLOADED;
        if self.lowered_at.is_some_and(is_overloaded_since) {
            return self.lower(FURTHER_STEP_DOWN_DB);
        } else if let Some((_, by_db)) = self.rise.filter(|&(at, _)| peak.is_none() && is_overloaded_since(at)) {
            return self.lower(by_db);
        } else if lasts(self.overloaded) {
            return self.lower(FIRST_STEP_DOWN_DB);
        } else if lasts(self.loud) {
            self.no_rise_before = self.now + self.hold;
        }
        let higher = higher.filter(|_| self.now >= self.no_rise_before && self.loud & 1 == 0)?;
        (self.no_rise_before, self.rise) = (self.now + BETWEEN_STEPS_UP, Some((self.now, rise_db)));
        self.step_to(higher)
    }

    fn lower(&mut self, by_db: f64) -> Option<f64> {
        if self.rise.take().is_some() {
            let is_forgotten = self.lowered_at.is_some_and(|at| self.now > at + FORGOTTEN_AFTER);
            self.hold = if is_forgotten { FIRST_HOLD } else { LONGEST_HOLD.min(HOLD_GROWTH * self.hold) };
        }
        (self.no_rise_before, self.lowered_at) = (self.now + self.hold, Some(self.now));
        let enough = self.gain_db() - by_db + (1.0 - STEP_UP_DB);
        self.step_to(self.gains.iter().rposition(|&gain| gain <= enough).unwrap_or(0))
    }

    fn step_to(&mut self, position: usize) -> Option<f64> {
        (self.overloaded, self.loud) = (0, 0);
        (std::mem::replace(&mut self.position, position) != position).then(|| self.gain_db())
    }
}

fn lasts(slots: u128) -> bool {
    LASTING.iter().any(|&(least, latest)| (slots << (u128::BITS - latest)).count_ones() >= least)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: f64 = 3600.0;

    /// The time and the gain of each step. `signal` gives the peak at a time, in dBFS at a gain of 0 dB.
    fn steps(seconds: f64, sees_peaks: bool, signal: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
        let mut policy = Policy::new((-20..=30).map(f64::from).collect(), 30.0);
        let step = |slot| {
            let time = slot as f64 * SLOT_SECONDS;
            let dbfs = signal(time) + policy.gain_db();
            let peak = sees_peaks.then(|| 10f32.powf(dbfs.min(0.0) as f32 / 20.0));
            policy.observe(dbfs >= 0.0, peak).map(|gain| (time + SLOT_SECONDS, gain))
        };
        (0..(seconds / SLOT_SECONDS) as u64).filter_map(step).collect()
    }

    #[test]
    fn lasting_overload_is_gone_within_a_second_and_a_steady_signal_moves_nothing_again() {
        for excess_db in [0.5, 5.0, 12.0, 24.0] {
            let steps = steps(24.0 * HOUR, true, |_| excess_db - 30.0);
            let (down, up) = steps.split_at(steps.partition_point(|&(time, _)| time <= 1.0));
            let room = 30.0 - excess_db - steps.last().unwrap().1;
            assert!(down.last().unwrap().1 < 30.0 - excess_db && room < 7.0, "{steps:?}");
            assert!(up.len() <= 1 && up.iter().all(|&(time, _)| time < 60.0), "{steps:?}");
        }
    }

    #[test]
    fn crashes_of_static_move_nothing_but_overload_on_every_syllable_does() {
        for sees_peaks in [true, false] {
            assert_eq!(steps(HOUR, sees_peaks, |time| if time % 7.0 < 0.4 { 0.0 } else { -50.0 }), []);
            let speech = steps(10.0, sees_peaks, |time| if time % 0.5 < 0.15 { -29.0 } else { -50.0 });
            assert!(matches!(speech[..], [(..7.0, 27.0)]), "{speech:?}");
        }
    }

    #[test]
    fn the_gain_creeps_all_the_way_back_once_the_signal_has_gone_whatever_static_there_is() {
        let steps = steps(HOUR, true, |time| if time < 100.0 || time % 7.0 < 0.2 { -20.0 } else { -60.0 });
        let rises: Vec<_> = steps.windows(2).filter(|pair| pair[1].0 > 100.0).collect();
        assert!(rises[0][1].0 >= 130.0 && steps.last().unwrap().1 == 30.0, "{steps:?}");
        assert!(rises.iter().all(|pair| pair[1].1 - pair[0].1 == 1.0 && pair[1].0 - pair[0].0 > 9.9), "{steps:?}");
    }

    #[test]
    fn a_neighbour_who_transmits_every_ten_minutes_is_soon_left_room_for() {
        let steps = steps(24.0 * HOUR, true, |time| if time % 600.0 < 110.0 { -20.0 } else { -60.0 });
        assert!(steps.last().unwrap().0 < HOUR, "{steps:?}");
    }

    #[test]
    fn with_only_a_flag_to_go_by_more_gain_is_tried_ever_more_rarely() {
        let steps = steps(24.0 * HOUR, false, |_| -20.5);
        let tries: Vec<_> = steps.windows(2).filter(|pair| pair[1].1 < pair[0].1 && pair[1].0 > 1.0).collect();
        let pauses: Vec<_> = tries.windows(2).map(|pair| pair[1][1].0 - pair[0][1].0).collect();
        assert!(pauses[0] >= 120.0 && pauses[3..].iter().all(|&pause| pause >= 2.0 * HOUR), "{pauses:?}");
        assert!(tries.iter().all(|pair| pair[1].0 - pair[0].0 < 0.11 && pair[1].1 == 20.0), "{tries:?}");
    }
}
