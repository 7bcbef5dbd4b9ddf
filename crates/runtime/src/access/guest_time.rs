//! How long the guests at each address have listened. Connecting anew gives no more time. Time is an argument.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ipnet::IpNet;
use ozyd_config::server::GuestLimits;

use crate::Refusal;

#[derive(Default)]
pub(crate) struct GuestTime(HashMap<IpNet, Visit>);

struct Visit {
    used: Duration,
    last_seen: Instant,
}

impl GuestTime {
    /// Charges those that are `present` for the time since the `last` call, each address once.
    pub fn pass(&mut self, present: impl Iterator<Item = IpNet>, limits: &GuestLimits, last: Instant, now: Instant) {
        self.0.retain(|_, visit| limits.time_limit.is_some() && last - visit.last_seen < limits.come_back_after);
        for household in present.filter(|_| limits.time_limit.is_some()) {
            let visit = self.0.entry(household).or_insert(Visit { used: Duration::ZERO, last_seen: now });
            visit.used += now - visit.last_seen.max(last);
            visit.last_seen = now;
        }
    }

    /// `None` is without limit.
    pub fn left(&self, household: IpNet, limits: &GuestLimits, now: Instant) -> Result<Option<Duration>, Refusal> {
        let (Some(limit), Some(visit)) = (limits.time_limit, self.0.get(&household)) else {
            return Ok(limits.time_limit);
        };
        let wait = || Refusal::TimeUp(limits.come_back_after.saturating_sub(now - visit.last_seen));
        limit.checked_sub(visit.used).map(Some).ok_or_else(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_time_present_counts_and_staying_away_renews_it() {
        let (seconds, start, guest) = (Duration::from_secs, Instant::now(), "192.0.2.1/32".parse().unwrap());
        let limits = GuestLimits { time_limit: Some(seconds(10)), come_back_after: seconds(30), ..Default::default() };
        let (mut time, mut now) = (GuestTime::default(), start);
        let mut pass = |count: u64, tabs: usize| {
            for _ in 0..count {
                now += seconds(1);
                time.pass(std::iter::repeat_n(guest, tabs), &limits, now - seconds(1), now);
            }
            time.left(guest, &limits, now)
        };
        assert_eq!(pass(7, 2), Ok(Some(seconds(4))));
        assert_eq!(pass(20, 0), Ok(Some(seconds(4))));
        assert_eq!(pass(5, 1), Err(Refusal::TimeUp(seconds(30))));
        assert_eq!(pass(29, 0), Err(Refusal::TimeUp(seconds(1))));
        assert_eq!(pass(2, 0), Ok(Some(seconds(10))));
    }
}
