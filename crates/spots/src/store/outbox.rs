//! The spots that wait for a collector, and those that it has had. Only here does a spot become a report.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::schema::{self, SPOT_COLUMNS, Store, StoreError};
use crate::{Callsign, Spot};

/// What one collector gets.
#[derive(Clone, Debug, PartialEq)]
pub struct Outbox {
    /// Tells it from all others, through restarts.
    pub name: String,
    /// Whose reports they are.
    pub station: Callsign,
    /// It gets only what a live radio heard.
    pub is_public: bool,
    pub selection: Selection,
    /// A call is reported again, on the same band and in the same mode, only from a slot that is this far away.
    pub repeat_after: Option<Duration>,
    /// A report that has not been sent by then is given up.
    pub expires_after: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Everything,
    /// Reportable spots that have a locator or are a CQ.
    Located,
    /// Reportable spots of WSPR and FST4W.
    Beacons,
}

#[derive(Debug, Default)]
pub struct Waiting {
    /// The first of them, in the order of storing.
    pub spots: Vec<Spot>,
    pub count: u32,
    pub last_sent: Option<Timestamp>,
}

impl Outbox {
    fn takes(&self, spot: &Spot) -> bool {
        let is_selected = match self.selection {
            Selection::Everything => true,
            Selection::Located => {
                spot.is_reportable_by(&self.station) && (spot.locator.is_some() || !spot.mode.is_beacon())
            }
            Selection::Beacons => spot.is_reportable_by(&self.station) && spot.mode.is_beacon(),
        };
        is_selected && (!self.is_public || spot.is_on_air && !self.station.is_placeholder())
    }

    /// Has a stored spot wait, unless this collector does not get it or has had it.
    pub(super) fn offer(&self, connection: &Connection, spot: &Spot, now: Timestamp) -> rusqlite::Result<()> {
        if !self.takes(spot) {
            return Ok(());
        }
        connection.prepare_cached("INSERT OR IGNORE INTO outboxes (name) VALUES (?)")?.execute([&self.name])?;
        let (outbox, _) = self.row(connection)?;
        if let Some(apart) = self.repeat_after.map(|time| time.as_millis() as i64) {
            let mut earlier = connection.prepare_cached(
                "SELECT 1 FROM spots CROSS JOIN reports ON outbox = ? AND spot = id
                 WHERE call = ? AND time > ? AND time < ? AND band = ? AND mode = ?",
            )?;
            let (time, band, mode): (_, &str, &str) = (spot.time.as_millisecond(), spot.band.into(), spot.mode.into());
            if earlier.exists(params![outbox, spot.call, time - apart, time + apart, band, mode])? {
                return Ok(());
            }
        }
        let expires = now.as_millisecond() + self.expires_after.as_millis() as i64;
        let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO reports VALUES (?, ?, ?, 0)")?;
        insert.execute(params![outbox, spot.id, expires]).map(drop)
    }

    /// Its id, and when it last sent.
    fn row(&self, connection: &Connection) -> rusqlite::Result<(i64, Option<Timestamp>)> {
        let mut select = connection.prepare_cached("SELECT id, last_sent FROM outboxes WHERE name = ?")?;
        select.query_row([&self.name], |row| Ok((row.get(0)?, schema::time(row, 1).ok())))
    }
}

impl Store {
    pub fn waiting(&self, outbox: &Outbox, most: u32, now: Timestamp) -> Result<Waiting, StoreError> {
        let Some((id, last_sent)) = outbox.row(&self.0).optional()? else { return Ok(Waiting::default()) };
        let (unsent, now) = ("outbox = ? AND sent = 0 AND expires >= ?", now.as_millisecond());
        let reports = "reports INDEXED BY unsent_reports";
        let mut count = self.0.prepare_cached(&format!("SELECT count(*) FROM {reports} WHERE {unsent}"))?;
        let mut first = self.0.prepare_cached(&format!(
            "SELECT {SPOT_COLUMNS} FROM {reports} CROSS JOIN spots ON id = spot WHERE {unsent} ORDER BY spot LIMIT ?"
        ))?;
        Ok(Waiting {
            spots: first.query_map(params![id, now, most], schema::spot)?.collect::<Result<_, _>>()?,
            count: count.query_row([id, now], |row| row.get(0))?,
            last_sent,
        })
    }

    /// `spots` are ids.
    pub fn mark_sent(&mut self, outbox: &Outbox, spots: &[i64], now: Timestamp) -> Result<(), StoreError> {
        let transaction = self.0.transaction()?;
        let (id, _) = outbox.row(&transaction)?;
        for &spot in spots {
            transaction
                .prepare_cached("UPDATE reports SET sent = 1 WHERE outbox = ? AND spot = ?")?
                .execute([id, spot])?;
        }
        transaction.execute("UPDATE outboxes SET last_sent = ? WHERE id = ?", [now.as_millisecond(), id])?;
        Ok(transaction.commit()?)
    }
}
