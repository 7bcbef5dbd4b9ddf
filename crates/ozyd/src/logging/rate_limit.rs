//! How many lines each statement in the code may log. Those beyond are summed up, ever more rarely while they last.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ozyd_diagnostics::{DECODED, PROGRAM_STDERR, RECURRING, Tally};
use tracing::callsite::Identifier;
use tracing::{Level, Metadata};

/// So many lines at once, and after that one in each interval.
#[derive(Clone, Copy)]
struct LineRate(u32, Duration);

/// For one subject, and for all together.
const FAULTS: [LineRate; 2] = [LineRate(10, Duration::from_secs(300)), LineRate(20, Duration::from_secs(60))];
const PROGRAM_ERRORS: [LineRate; 2] = [LineRate(100, Duration::from_secs(60)), LineRate(1000, Duration::from_secs(1))];
const PROGRAM_OUTPUT: [LineRate; 2] =
    [LineRate(1000, Duration::from_millis(50)), LineRate(5000, Duration::from_millis(5))];

pub struct LogStatement {
    place: Identifier,
    level: Level,
    rates: [LineRate; 2],
}

impl LogStatement {
    /// Warnings of this crate are not limited: they answer something that the user did, such as a reload.
    pub fn limited(metadata: &Metadata) -> Option<Self> {
        let rates = match metadata.target() {
            DECODED => PROGRAM_OUTPUT,
            PROGRAM_STDERR => PROGRAM_ERRORS,
            RECURRING => FAULTS,
            target if *metadata.level() <= Level::WARN && !target.starts_with("ozyd::") => FAULTS,
            _ => return None,
        };
        Some(Self { place: metadata.callsite(), level: *metadata.level(), rates })
    }
}

#[derive(Default)]
pub struct RateLimits {
    statements: HashMap<Identifier, (Level, RateLimit)>,
}

impl RateLimits {
    pub fn admit(&mut self, statement: &LogStatement, message: &str, now: Instant) -> bool {
        let new = || (statement.level, RateLimit::new(statement.rates, now));
        self.statements.entry(statement.place.clone()).or_insert_with(new).1.admit(message, now)
    }

    /// Returns the sums that are due, or with `all` every sum.
    pub fn sums(&mut self, now: Instant, all: bool) -> Vec<(Level, String)> {
        self.statements
            .values_mut()
            .filter_map(|(level, rate_limit)| Some((*level, rate_limit.sum(now, all)?)))
            .collect()
    }
}

/// Each instant here is when the lines so far no longer count against their rate.
struct RateLimit {
    rates: [LineRate; 2],
    /// By a line's first word, which names its source, chain or server: one that floods must not silence the others.
    subjects: HashMap<String, Instant>,
    together: Instant,
    left_out: u64,
    last: (Instant, String),
    tally: Tally,
}

impl RateLimit {
    fn new(rates: [LineRate; 2], now: Instant) -> Self {
        let (subjects, left_out, tally) = Default::default();
        Self { rates, subjects, together: now, left_out, last: (now, String::new()), tally }
    }

    fn admit(&mut self, message: &str, now: Instant) -> bool {
        if self.subjects.len() == self.subjects.capacity() {
            self.subjects.retain(|_, free_at| *free_at > now);
        }
        let free_at = self.subjects.entry(message.split(' ').next().unwrap_or_default().into()).or_insert(now);
        let is_admitted = self.rates[0].count(free_at, now) && self.rates[1].count(&mut self.together, now);
        if !is_admitted {
            (self.left_out, self.last) = (self.left_out + 1, (now, message.into()));
        }
        is_admitted
    }

    fn sum(&mut self, now: Instant, at_once: bool) -> Option<String> {
        let due = self.tally.add(std::mem::take(&mut self.left_out), now);
        let (count, (then, last)) = (due.or_else(|| at_once.then(|| self.tally.rest())?)?, &self.last);
        Some(format!("left out {count} more lines of this kind; the last, {} s ago: {last}", (now - *then).as_secs()))
    }
}

impl LineRate {
    /// A line that is refused is counted too, so a flood gets none through until it pauses.
    fn count(self, free_at: &mut Instant, now: Instant) -> bool {
        let Self(burst, interval) = self;
        *free_at = (now.max(*free_at) + interval).min(now + interval * (burst + 1));
        *free_at <= now + interval * burst
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines that pass, the sums, and the lines that those count, when `subjects` each have a fault every 2 s.
    fn a_day_of_faults(subjects: u64, rate_limit: &mut RateLimit, start: Instant) -> [u64; 3] {
        let (mut lines, mut sums) = (0, Vec::new());
        for step in 0..=43_200 {
            let now = start + Duration::from_secs(2 * step);
            lines += (0..subjects).filter(|n| rate_limit.admit(&format!("chain.{n}: full"), now)).count() as u64;
            sums.extend(rate_limit.sum(now, step == 43_200));
        }
        [lines, sums.len() as u64, sums.iter().map(|sum| sum.split(' ').nth(2).unwrap().parse::<u64>().unwrap()).sum()]
    }

    #[test]
    fn a_lasting_fault_becomes_a_sum_in_ten_minutes_that_misses_no_line() {
        for (subjects, first_lines) in [(1, 10), (30, 20)] {
            let start = Instant::now();
            let [lines, sums, counted] = a_day_of_faults(subjects, &mut RateLimit::new(FAULTS, start), start);
            assert_eq!((lines, lines + counted), (first_lines, 43_201 * subjects));
            assert!((144..=150).contains(&sums), "{sums}");
        }
    }

    #[test]
    fn a_flood_silences_no_other_subject_nor_its_own_once_it_is_over() {
        let start = Instant::now();
        let (mut rate_limit, evening) = (RateLimit::new(FAULTS, start), start + Duration::from_secs(86_400));
        a_day_of_faults(1, &mut rate_limit, start);
        assert!(rate_limit.admit("chain.other: full", evening));
        assert!(rate_limit.admit("chain.0: full", evening + Duration::from_secs(600)));
    }
}
