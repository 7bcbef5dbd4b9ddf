//! Finds spots, and sums up the slots.

use std::path::Path;

use jiff::Timestamp;
use rusqlite::types::Value;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params_from_iter};
use serde::Serialize;

use super::schema::{self, SPOT_COLUMNS, StoreError};
use crate::{DigitalMode, HamBand, Spot};

const READ_AT_ONCE: u64 = 1000;
const HOUR_MILLISECONDS: i64 = 3_600_000;
const MOST_HOURS: i64 = 7 * 24;

/// What is `None` lets everything pass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// The earliest start of a slot.
    pub since: Option<Timestamp>,
    pub band: Option<HamBand>,
    pub mode: Option<DigitalMode>,
    /// In capitals.
    pub call: Option<String>,
    pub source: Option<String>,
    /// Only those stored after the spot with this id, and in that order.
    pub after: Option<i64>,
    /// Only the last so many.
    pub limit: Option<u32>,
}

/// Where a listing goes on.
pub struct Cursor {
    filter: Filter,
    /// The least time and id of the next spot.
    next: [i64; 2],
    left: u64,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct BandHour {
    pub time: Timestamp,
    pub source: String,
    pub band: HamBand,
    pub spots: u32,
    /// The mean of its slots' decibels.
    pub noise_dbfs_per_hz: Option<f64>,
    pub slots: u32,
    pub overloaded_slots: u32,
}

pub struct StoreReader(Connection);

impl StoreReader {
    /// `None` if no store has been made there.
    pub fn open(path: &Path) -> Result<Option<Self>, StoreError> {
        if !path.try_exists()? {
            return Ok(None);
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        Ok(schema::has_tables(&connection)?.then_some(Self(connection)))
    }

    pub(crate) fn seek(&self, filter: Filter) -> Result<Cursor, StoreError> {
        let since = filter.since.map_or(i64::MIN, Timestamp::as_millisecond);
        let (next, limit) = ([since, filter.after.unwrap_or(0).saturating_add(1)], filter.limit);
        let mut cursor = Cursor { filter, next, left: limit.map_or(u64::MAX, u64::from) };
        if let Some(limit @ 1..) = limit {
            let (rows, values) = cursor.rows("DESC");
            let sql = format!("SELECT time, id {rows} LIMIT 1 OFFSET {}", limit - 1);
            let first = self.0.query_row(&sql, params_from_iter(values), |row| Ok([row.get(0)?, row.get(1)?]));
            first.optional()?.into_iter().for_each(|first| cursor.move_to(first));
        }
        Ok(cursor)
    }

    /// The next spots, or none at the end.
    pub(crate) fn read(&self, cursor: &mut Cursor) -> Result<Vec<Spot>, StoreError> {
        let ((rows, values), most) = (cursor.rows("ASC"), cursor.left.min(READ_AT_ONCE));
        let mut select = self.0.prepare_cached(&format!("SELECT {SPOT_COLUMNS} {rows} LIMIT {most}"))?;
        let spots: Vec<_> = select.query_map(params_from_iter(values), schema::spot)?.collect::<Result<_, _>>()?;
        spots.last().into_iter().for_each(|last| cursor.move_to([last.time.as_millisecond(), last.id + 1]));
        cursor.left = if (spots.len() as u64) < most { 0 } else { cursor.left - most };
        Ok(spots)
    }

    /// For up to a week from `since`; without that, for the 24 hours that end with the latest slot.
    pub fn hours(&self, filter: &Filter) -> Result<Vec<BandHour>, StoreError> {
        let latest: Option<i64> = self.0.query_row("SELECT max(time) FROM slots", [], |row| row.get(0))?;
        let day = (latest.unwrap_or(0) / HOUR_MILLISECONDS - 23) * HOUR_MILLISECONDS;
        let since = filter.since.map_or(day, Timestamp::as_millisecond);
        let (equal, values) = Filter { call: None, ..filter.clone() }.equalities();
        let mut select = self.0.prepare(&format!(
            "SELECT time - time % {HOUR_MILLISECONDS}, source, band, sum(spots), round(avg(noise_dbfs_per_hz), 1),
             count(*), sum(overloaded) FROM slots WHERE time >= {since} AND time < {}{equal}
             GROUP BY 1, 2, 3 ORDER BY 1, 2, min(dial)",
            since + MOST_HOURS * HOUR_MILLISECONDS
        ))?;
        let hours = select.query_map(params_from_iter(values), |row| {
            Ok(BandHour {
                time: schema::time(row, 0)?,
                source: row.get(1)?,
                band: schema::word(row, 2)?,
                spots: row.get(3)?,
                noise_dbfs_per_hz: row.get(4)?,
                slots: row.get(5)?,
                overloaded_slots: row.get(6)?,
            })
        })?;
        Ok(hours.collect::<Result<_, _>>()?)
    }
}

impl Filter {
    /// Conditions that each start with `AND`, and the values for them.
    fn equalities(&self) -> (String, Vec<Value>) {
        let columns = [
            ("band", self.band.map(|band| band.to_string())),
            ("mode", self.mode.map(|mode| mode.to_string())),
            ("call", self.call.clone()),
            ("source", self.source.clone()),
        ];
        columns
            .into_iter()
            .filter_map(|(column, text)| Some((format!(" AND {column} = ?"), Value::Text(text?))))
            .unzip()
    }
}

impl Cursor {
    /// A query from its `FROM` to its order, for all that is still to come, and its values.
    fn rows(&self, direction: &str) -> (String, Vec<Value>) {
        let (equal, values) = self.filter.equalities();
        let rows = match self.filter.after {
            Some(_) => format!("FROM spots NOT INDEXED WHERE time >= ?1 AND id >= ?2{equal} ORDER BY id {direction}"),
            None => format!(
                "FROM spots WHERE time >= ?1 AND (time > ?1 OR +id >= ?2){equal} ORDER BY time {direction}, id {direction}"
            ),
        };
        (rows, self.next.map(Value::Integer).into_iter().chain(values).collect())
    }

    fn move_to(&mut self, [time, id]: [i64; 2]) {
        self.next = [if self.filter.after.is_some() { self.next[0] } else { time }, id];
    }
}
