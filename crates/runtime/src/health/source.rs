//! Judges a source and its threads by the last few seconds. It does no I/O: time is an argument.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ozyd_diagnostics::STALLED_AFTER;
use ozyd_dsp::Hz;
use ozyd_ring::Totals;
use ozyd_sources::State;

use super::fault::{Condition, Fault, MEMORY, Part};

/// Input is being lost when there are this many gaps within [`MEMORY`], or they last this long together. A single lost
/// packet is neither.
const GAPS: u64 = 3;
const LOST: Duration = Duration::from_millis(100);
/// Bare samples have no numbers, so a program that drops some only seems slow. Bursts stay above this share of its rate.
const LEAST_PACE: f64 = 0.75;
/// The engine is behind once this much input has been waiting for as long, which no burst explains.
const LATE: Duration = Duration::from_secs(1);

/// A source's figures at one moment.
#[derive(Clone, Copy)]
pub struct Reading {
    pub time: Instant,
    pub state: State,
    pub silence: Duration,
    /// Of the source's thread, the engine's and the dispatch thread.
    pub stalled: [bool; 3],
    /// `None` while a stuck thread has the ring locked.
    pub totals: Option<Totals>,
    pub rate: Hz,
    pub lag: Duration,
    /// The engine is waiting for the dispatch thread.
    pub is_held_up: bool,
}

/// The readings of one source, back to the last that is older than [`MEMORY`].
#[derive(Default)]
pub struct SourceHistory(VecDeque<Reading>);

impl SourceHistory {
    pub fn judge(&mut self, owner: &str, now: Reading) -> Vec<Fault> {
        // Counts at another rate cannot be compared with these.
        self.0.retain(|then| then.rate == now.rate);
        while self.0.get(1).is_some_and(|second| now.time - second.time >= MEMORY) {
            self.0.pop_front();
        }
        self.0.push_back(now);
        let [_, engine, dispatch] = now.stalled;
        let stuck = [(engine, Part::Engine), (dispatch, Part::Dispatch)].into_iter().filter(|&(is_stuck, _)| is_stuck);
        let stuck = stuck.map(|(_, part)| (part, Condition::Stalled, format!("the {part} thread is stuck")));
        let input = self.input(&now).map(|(condition, reason)| (Part::Source, condition, reason));
        let faults = input.into_iter().chain(stuck).chain(self.engine(&now).filter(|_| !engine && !dispatch));
        faults.map(|(part, condition, reason)| Fault::new(owner, part, condition, reason)).collect()
    }

    fn input(&self, now: &Reading) -> Option<(Condition, String)> {
        match now.state {
            State::Finished => return None,
            State::Failed => return Some((Condition::Failed, "it cannot be read any further".into())),
            _ if now.stalled[0] => return Some((Condition::Stalled, "the source's thread is stuck".into())),
            State::Starting | State::Running if now.silence <= STALLED_AFTER => {}
            State::Starting | State::Running | State::Down => {
                return Some((Condition::Down, "no samples are coming".into()));
            }
        }
        let (span, lost) = (now.time - self.0[0].time, self.time_of(now, |totals| totals.lost)?);
        let gaps = self.growth(now, |totals| totals.gaps)?;
        if gaps >= GAPS || lost >= LOST {
            let percent = 100.0 * lost.div_duration_f64(span.max(lost));
            return Some((Condition::Losing, format!("{percent:.1}% of its samples are being lost")));
        }
        let pace = self.time_of(now, |totals| totals.samples)?.div_duration_f64(span);
        let has_run_throughout = span >= MEMORY && self.0.iter().all(|then| then.state == State::Running);
        (has_run_throughout && pace < LEAST_PACE)
            .then(|| (Condition::Losing, format!("only {:.0}% of the samples that are due are coming", 100.0 * pace)))
    }

    fn engine(&self, now: &Reading) -> Option<(Part, Condition, String)> {
        let is_held_up = 2 * self.0.iter().filter(|then| then.is_held_up).count() > self.0.len();
        let (part, who) = if is_held_up { (Part::Dispatch, "demodulation") } else { (Part::Engine, "the engine") };
        let overrun = self.time_of(now, |totals| totals.overrun).filter(|lost| !lost.is_zero());
        if let Some(lost) = overrun {
            let reason = format!("{who} cannot keep up, and has just lost {:.1} s of signal", lost.as_secs_f64());
            return Some((part, Condition::Losing, reason));
        }
        let in_time = self.0.iter().rfind(|then| then.lag < LATE).unwrap_or(&self.0[0]);
        let reason = format!("{who} cannot keep up, and is {:.1} s behind", now.lag.as_secs_f64());
        (now.time - in_time.time > LATE && now.state != State::Finished).then_some((part, Condition::Behind, reason))
    }

    fn growth(&self, now: &Reading, count: fn(Totals) -> u64) -> Option<u64> {
        Some(count(now.totals?).saturating_sub(count(self.0.iter().find_map(|then| then.totals)?)))
    }

    fn time_of(&self, now: &Reading, samples: fn(Totals) -> u64) -> Option<Duration> {
        Some(Duration::from_secs_f64(self.growth(now, samples)? as f64 / now.rate.as_f64()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of 20 at which a source of 48 kS/s has a fault, and the last such fault.
    fn faults(mut change: impl FnMut(u64, &mut Reading, &mut Totals)) -> (Vec<u64>, Option<String>) {
        let (mut history, start, mut last) = (SourceHistory::default(), Instant::now(), None);
        let mut totals = Totals::default();
        let seconds = (0..20).filter(|&second| {
            let mut reading = Reading {
                time: start + Duration::from_secs(second),
                state: State::Running,
                silence: Duration::ZERO,
                stalled: [false; 3],
                totals: None,
                rate: Hz::new(48_000),
                lag: Duration::ZERO,
                is_held_up: false,
            };
            totals.samples += 48_000;
            change(second, &mut reading, &mut totals);
            let found = history.judge("source.hf", Reading { totals: Some(totals), ..reading });
            found.first().inspect(|fault| last = Some(format!("{} {}: {fault}", fault.part, fault.condition))).is_some()
        });
        (seconds.collect(), last)
    }

    #[test]
    fn one_lost_packet_is_no_fault_but_a_steady_loss_is_until_it_has_passed() {
        let losing = |seconds: std::ops::Range<u64>| {
            faults(|second, _, totals| {
                let packets = u64::from(seconds.contains(&second));
                (totals.lost, totals.gaps) = (totals.lost + 238 * packets, totals.gaps + packets);
            })
        };
        assert_eq!(losing(3..4), (vec![], None));
        let (seconds, fault) = losing(3..9);
        assert_eq!(seconds, Vec::from_iter(5..=10));
        assert_eq!(fault.unwrap(), "source losing: source.hf: 0.3% of its samples are being lost");
    }

    #[test]
    fn a_program_that_drops_half_its_samples_is_a_fault() {
        let (seconds, fault) = faults(|_, _, totals| totals.samples -= 24_000);
        assert_eq!(seconds[0], 5);
        assert!(fault.unwrap().ends_with("only 50% of the samples that are due are coming"));
    }

    #[test]
    fn a_lasting_lag_is_blamed_on_the_slower_thread_and_a_burst_on_neither() {
        assert_eq!(faults(|second, now, _| now.lag = Duration::from_secs(2 * (second % 2))), (vec![], None));
        for (is_held_up, who) in
            [(false, "engine behind: source.hf: the engine"), (true, "dispatch behind: source.hf: demodulation")]
        {
            let (seconds, fault) = faults(|second, now, _| {
                (now.lag, now.is_held_up) = (Duration::from_millis(400 * (second % 15)), is_held_up);
            });
            assert_eq!((seconds[0], seconds.contains(&15)), (4, false));
            assert_eq!(fault.unwrap(), format!("{who} cannot keep up, and is 1.6 s behind"));
        }
    }
}
