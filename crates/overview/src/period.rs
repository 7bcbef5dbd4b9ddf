//! Times, which are milliseconds since 1970 throughout this crate, and stretches of them.

use std::ops::Range;

use jiff::Timestamp;

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub type Period = Range<i64>;

/// The multiple of `step` at or before `time`, up to the next.
pub fn slot(time: i64, step: i64) -> Period {
    let start = time - time.rem_euclid(step);
    start..start + step
}

/// It is empty if they do not meet.
pub fn overlap(a: &Period, b: &Period) -> Period {
    a.start.max(b.start)..a.end.min(b.end)
}

pub fn hull(a: Period, b: Period) -> Period {
    a.start.min(b.start)..a.end.max(b.end)
}

pub fn length(period: &Period) -> i64 {
    (period.end - period.start).max(0)
}

pub fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_millisecond(time).unwrap_or(if time < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

/// The equal steps into which an answer is cut.
#[derive(Clone, Copy, Debug)]
pub struct Lines {
    pub start: i64,
    pub interval: i64,
    pub count: usize,
}

impl Lines {
    /// They lie on multiples of `interval`, and hold all of `period`.
    pub fn over(period: &Period, interval: i64) -> Self {
        let (start, end) = (slot(period.start, interval).start, slot(period.end - 1, interval).end);
        Self { start, interval, count: ((end - start) / interval) as usize }
    }

    pub fn period(&self) -> Period {
        self.start..self.line(self.count).start
    }

    pub fn line(&self, number: usize) -> Period {
        let start = self.start + number as i64 * self.interval;
        start..start + self.interval
    }

    /// The lines that `period` touches, each with the milliseconds that it has of it.
    pub fn touched_by(self, period: Period) -> impl Iterator<Item = (usize, f32)> {
        let number = |time: i64| ((time - self.start) / self.interval) as usize;
        (number(period.start)..=number(period.end - 1))
            .map(move |line| (line, length(&overlap(&self.line(line), &period)) as f32))
    }
}
