//! What is asked of an overview, by the API's keys or by the command line's options of the same names.

use std::time::Duration;

use jiff::Timestamp;
use ozyd_config::keys::{self, Mistake, Table, Value};
use ozyd_dsp::{Hz, PlanError};
use ozyd_protocols::Format;

use crate::period::{DAY, SECOND, slot};

const KEYS: &[&str] = &["source", "receiver", "low", "high", "day", "start", "end", "duration", "interval", "format"];
const LONGEST: Duration = Duration::from_secs(3660 * 86_400);

/// What is left out depends on what has been recorded.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub(crate) receiver: Option<String>,
    pub(crate) low: Option<Hz>,
    pub(crate) high: Option<Hz>,
    pub(crate) start: Option<i64>,
    pub(crate) end: Option<i64>,
    pub(crate) duration: Option<i64>,
    pub(crate) interval: Option<i64>,
}

pub struct WaterfallQuery {
    pub query: Query,
    pub pixels: Option<usize>,
    pub level: Level,
    pub format: WaterfallFormat,
}

pub struct NoiseQuery {
    pub query: Query,
    /// The start of a second period, which is as long as the first.
    pub(crate) compare: Option<i64>,
    pub format: NoiseFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Peak,
    Mean,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaterfallFormat {
    Png,
    Frames(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoiseFormat {
    Csv,
    Json,
}

impl WaterfallQuery {
    /// A time ago counts from `now`.
    pub fn read(pairs: &[(String, String)], now: Timestamp) -> Result<Self, PlanError> {
        let levels = [("peak", Level::Peak), ("mean", Level::Mean)];
        let frames = |format: Format| (format.name(), WaterfallFormat::Frames(format));
        let formats = [("png", WaterfallFormat::Png), frames(Format::U8), frames(Format::F32)];
        let read = |table: &Table| {
            Ok(Self {
                query: Query::read(table, &["pixels", "level"], now)?,
                pixels: table.optional("pixels", Value::whole)?,
                level: table.optional("level", |value| value.choice(&levels))?.unwrap_or(Level::Peak),
                format: table.optional("format", |value| value.choice(&formats))?.unwrap_or(WaterfallFormat::Png),
            })
        };
        keys::read(pairs, read).map_err(Mistake::unlocated)
    }
}

impl NoiseQuery {
    /// A time ago counts from `now`.
    pub fn read(pairs: &[(String, String)], now: Timestamp) -> Result<Self, PlanError> {
        let formats = [("csv", NoiseFormat::Csv), ("json", NoiseFormat::Json)];
        let read = |table: &Table| {
            Ok(Self {
                query: Query::read(table, &["compare"], now)?,
                compare: time(table, "compare", now)?,
                format: table.optional("format", |value| value.choice(&formats))?.unwrap_or(NoiseFormat::Csv),
            })
        };
        keys::read(pairs, read).map_err(Mistake::unlocated)
    }
}

impl Query {
    fn read(table: &Table, own_keys: &[&str], now: Timestamp) -> Result<Self, Mistake> {
        table.allow(&[KEYS, own_keys].concat())?;
        let query = Self {
            receiver: table.optional("receiver", Value::literal)?,
            low: table.optional("low", Value::frequency)?,
            high: table.optional("high", Value::frequency)?,
            start: time(table, "start", now)?,
            end: time(table, "end", now)?,
            duration: table.optional("duration", duration)?,
            interval: table.optional("interval", duration)?,
        };
        let given = [query.start, query.end, query.duration].iter().flatten().count();
        match time(table, "day", now)?.map(|time| slot(time, DAY)) {
            Some(day) if given == 0 => Ok(Self { start: Some(day.start), end: Some(day.end), ..query }),
            None if given < 3 => Ok(query),
            day => {
                let (key, fix) = (
                    if day.is_some() { "day" } else { "duration" },
                    "give `day` alone, or two of `start`, `end` and `duration`",
                );
                Err(table.mistake(key, "the period is given twice", fix))
            }
        }
    }
}

fn time(table: &Table, key: &str, now: Timestamp) -> Result<Option<i64>, Mistake> {
    Ok(table.optional(key, |value| value.moment(now))?.map(Timestamp::as_millisecond))
}

fn duration(value: Value) -> Result<i64, Mistake> {
    let duration = Some(value.duration()?).filter(|duration| (Duration::from_secs(1)..=LONGEST).contains(duration));
    let mistake = || value.mistake(format!("this `{}` is out of range", value.key), "use a second to ten years");
    Ok(duration.ok_or_else(mistake)?.as_secs_f64().round() as i64 * SECOND)
}
