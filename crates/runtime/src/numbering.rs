//! Keeps a replay's indices rising as it passes from one run of its source to the next.
//!
//! Each start of the daemon counts from zero again, and a chain's phase comes from that count. So a replay computes each
//! run with the run's own indices, and only the indices that it publishes are shifted.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use ozyd_dsp::Hz;
use ozyd_outputs::{Shape, StreamInfo};

use crate::placement::Past;

/// Within this, the clock agrees that two runs share their count, as they do across a reload.
const SAME_COUNT_SECONDS: f64 = 0.1;

/// How one part of a replay begins. Indices count the stream's samples or rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Opening {
    /// To be added to its indices from here on.
    pub shift: i64,
    /// Of the first that it publishes, which is in the lead-in if there is one.
    pub index: u64,
    pub utc: Timestamp,
    pub lead_in: Duration,
}

/// How many of the stream's samples or rows begin before the source's sample `index`.
pub(crate) fn count_before(index: u64, source_rate: Hz, stream: &StreamInfo) -> u64 {
    match stream.shape {
        Shape::Spectrum { .. } => (index as f64 / source_rate.as_f64() * per_second(stream)).ceil() as u64,
        Shape::Iq { .. } | Shape::Audio => source_rate.rescale(index, stream.rate),
    }
}

/// `before` is the count at which the part before ended, and `shift` is that part's.
pub(crate) fn opening(past: &Past, source_rate: Hz, stream: &StreamInfo, before: Option<u64>, shift: i64) -> Opening {
    let (per_second, is_rows) = (per_second(stream), matches!(stream.shape, Shape::Spectrum { .. }));
    let first = count_before(past.start, source_rate, stream);
    let by_clock = (past.lead_in.as_secs_f64() * per_second).round() as i64;
    let (missing, shift) = match before.map(|end| first as i64 - end as i64) {
        None => (by_clock, (by_clock - first as i64).max(0)),
        Some(jump @ 0..) if (jump - by_clock).abs() as f64 <= (SAME_COUNT_SECONDS * per_second).ceil() => (jump, shift),
        // The row that holds the start begins before it.
        Some(jump) => (by_clock, shift + by_clock - jump + i64::from(is_rows)),
    };
    // The first sample lies up to one of the stream's after the source's.
    let rounding = first as f64 / per_second - past.start as f64 / source_rate.as_f64();
    let seconds = missing as f64 / per_second;
    Opening {
        shift,
        index: (first as i64 + shift - missing).max(0) as u64,
        utc: past.utc + SignedDuration::from_secs_f64(rounding - seconds),
        // A quarter of a sample more, so that rounding down gives their number again.
        lead_in: Duration::from_secs_f64(if missing > 0 { seconds + 0.25 / per_second } else { 0.0 }),
    }
}

fn per_second(stream: &StreamInfo) -> f64 {
    match stream.shape {
        Shape::Spectrum { interval, .. } => interval.as_secs_f64().recip(),
        Shape::Iq { .. } | Shape::Audio => stream.rate.as_f64(),
    }
}
