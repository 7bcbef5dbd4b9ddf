//! Fills in what a query leaves out, and finds the tunings that bear on it.

use std::cmp::Reverse;
use std::io;

use ozyd_dsp::{Hz, PlanError};

use crate::period::{DAY, HOUR, Lines, MINUTE, Period, SECOND, hull, length, overlap, timestamp};
use crate::row::Record;
use crate::store::{Series, Tuning};
use crate::{Overview, Query};

/// Without an `interval`, the first of these that makes no more than [`USUAL_LINES`] is taken, or else whole days.
const INTERVALS: [i64; 11] = [
    5 * SECOND,
    10 * SECOND,
    20 * SECOND,
    MINUTE,
    2 * MINUTE,
    4 * MINUTE,
    10 * MINUTE,
    20 * MINUTE,
    HOUR,
    6 * HOUR,
    12 * HOUR,
];
const USUAL_LINES: i64 = 900;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] PlanError),
    #[error("{0}")]
    NotRecorded(String),
    #[error("cannot read the overview: {0}")]
    Unreadable(#[from] io::Error),
}

pub struct Selection<'a> {
    overview: &'a Overview,
    /// Those of one receiver stand together. Where two receivers have heard the same, the earlier one counts.
    series: Vec<Series<'a>>,
    pub band: [Hz; 2],
    /// That of the tuning which most likely fills the answer.
    pub bin_hz: f64,
    pub lines: Lines,
    /// From the first signal on any frequency to the last.
    pub extent: Period,
    /// For an error.
    recorded: [Hz; 2],
}

impl<'a> Selection<'a> {
    pub fn new(overview: &'a Overview, query: &Query, most_lines: usize) -> Result<Self, Error> {
        let is_wanted = |tuning: &Tuning| query.receiver.as_ref().is_none_or(|name| *name == tuning.receiver);
        let all = Tuning::all_in(&overview.folder)?.into_iter().filter(is_wanted).map(|it| Series::new(overview, it));
        let mut all = Vec::from_iter(all.filter_map(|series| Some((series.extent()?, series))));
        // A radio's own receivers come before computed ones.
        let number = |name: &str| name.strip_prefix("rx").and_then(|number| number.parse().ok()).unwrap_or(u32::MAX);
        all.sort_by_key(|(extent, Series { tuning, .. })| {
            (number(&tuning.receiver), tuning.receiver.clone(), Reverse(extent.end))
        });
        let extent = all.iter().map(|(extent, _)| extent.clone()).reduce(hull).ok_or_else(|| {
            let of = query.receiver.as_ref().map(|name| format!(" of receiver \"{name:.60}\"")).unwrap_or_default();
            Error::NotRecorded(format!("the overview of source.{} holds nothing{of} yet", overview.source))
        })?;

        let period = period(query, &extent)?;
        let ends = |Series { tuning, .. }: &Series| {
            // A radio leaves a remainder of microhertz that nobody asked for.
            [tuning.first, tuning.first + tuning.width].map(|end| Hz::new(end.as_f64().round() as i64))
        };
        let is_in_band = |series: &Series| {
            query.low.is_none_or(|low| low < ends(series)[1]) && query.high.is_none_or(|high| ends(series)[0] < high)
        };
        let usual = all.iter().find(|(extent, series)| !overlap(extent, &period).is_empty() && is_in_band(series));
        let (_, usual) = usual.unwrap_or(&all[0]);
        let bin_hz = usual.tuning.bin_hz();
        let band @ [low, high] = [query.low.unwrap_or(ends(usual)[0]), query.high.unwrap_or(ends(usual)[1])];
        if low >= high {
            let cause = format!("no frequency lies from {low} up to {high}");
            return Err(PlanError::new("high", cause, "give a `low`, and a `high` above it").into());
        }
        let all = all.into_iter().map(|(_, series)| series).collect::<Vec<_>>();
        let recorded = all.iter().map(ends).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or(band);
        let series = all.into_iter().filter(|series| ends(series)[0] < high && low < ends(series)[1]).collect();
        Ok(Self {
            overview,
            series,
            band,
            bin_hz,
            lines: lines(&period, query.interval, most_lines)?,
            extent,
            recorded,
        })
    }

    pub fn by_receiver(&self) -> impl Iterator<Item = &[Series<'a>]> {
        self.series.chunk_by(|a, b| a.tuning.receiver == b.tuning.receiver)
    }

    pub fn is_dbm(&self) -> bool {
        self.overview.calibration_db.is_some()
    }

    /// What to add to a record's levels.
    pub fn offset_db(&self, record: &Record) -> f32 {
        self.overview.calibration_db.map_or(0.0, |present| record.facts.calibration_db.unwrap_or(present))
    }

    /// Says what there is instead.
    pub fn nothing_in(&self, lines: &Lines) -> Error {
        let ([low, high], [bottom, top], asked) = (self.band, self.recorded, lines.period());
        let [start, end, first, last] = [asked.start, asked.end, self.extent.start, self.extent.end].map(timestamp);
        Error::NotRecorded(format!(
            "the overview of source.{} holds nothing of {low} to {high} from {start:.0} to {end:.0}; \
             what it holds lies within {bottom} to {top}, from {first:.0} to {last:.0}",
            self.overview.source
        ))
    }
}

/// It is the last day that was recorded, unless the query says otherwise.
fn period(query: &Query, extent: &Period) -> Result<Period, PlanError> {
    let end = query.end.or(query.start.zip(query.duration).map(|(start, duration)| start + duration));
    let end = end.unwrap_or(extent.end.max(query.start.map_or(i64::MIN, |start| start + SECOND)));
    let day_before = if extent.start < end { extent.start.max(end - DAY) } else { end - DAY };
    let start = query.start.or(query.duration.map(|duration| end - duration)).unwrap_or(day_before);
    let cause = || format!("no time lies from {:.0} to {:.0}", timestamp(start), timestamp(end));
    if start < end { Ok(start..end) } else { Err(PlanError::new("end", cause(), "give an `end` after the `start`")) }
}

fn lines(period: &Period, interval: Option<i64>, most: usize) -> Result<Lines, PlanError> {
    let least = length(period) / USUAL_LINES;
    let usual = INTERVALS.into_iter().find(|&interval| interval >= least).unwrap_or((least / DAY + 1) * DAY);
    let lines = Lines::over(period, interval.unwrap_or(usual));
    let cause = || format!("that would make {} rows, and the limit is {most}", lines.count);
    let fix = "use a longer `interval` or a shorter period";
    if lines.count <= most { Ok(lines) } else { Err(PlanError::new("interval", cause(), fix)) }
}
