//! Adds slots with their spots, and removes old ones.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::outbox::Outbox;
use super::schema::{Store, StoreError};
use crate::{Decode, DigitalMode, SlotInfo, Spot};

/// Rows that one transaction removes from a table, so that it holds nobody up.
const REMOVED_AT_ONCE: u32 = 2000;

pub struct SlotRecord {
    pub slot: SlotInfo,
    /// `None` if it was skipped, or its decoder failed.
    pub decodes: Option<Vec<Decode>>,
    /// What the decoder has added to its list of calls.
    pub learned_calls: Vec<String>,
    pub outboxes: Vec<Arc<Outbox>>,
}

pub struct Added {
    /// Each message once.
    pub spots: Vec<Spot>,
    /// How many of them the store did not have.
    pub new: u32,
}

impl Store {
    /// Stores all of them with their reports, or nothing. A message that its slot already has is not stored again.
    pub fn add(&mut self, records: &[SlotRecord], now: Timestamp) -> Result<Vec<Added>, StoreError> {
        let transaction = self.0.transaction()?;
        let added = records.iter().map(|record| add(&transaction, record, now)).collect::<Result<_, _>>()?;
        transaction.commit()?;
        Ok(added)
    }

    /// The lines of the list of calls that the decoder of `mode` keeps, the oldest first.
    pub fn known_calls(&self, mode: DigitalMode) -> Result<Vec<String>, StoreError> {
        let mut select = self.0.prepare_cached("SELECT line FROM known_calls WHERE family = ? ORDER BY id")?;
        Ok(select.query_map([mode.family()], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Removes some of what was stored more than `keep` ago, but no spot that waits to be sent. True if there was any.
    pub fn remove_old(&mut self, keep: Duration, now: Timestamp) -> Result<bool, StoreError> {
        let (transaction, now) = (self.0.transaction()?, now.as_millisecond());
        let oldest = params![now.saturating_sub(keep.as_millis() as i64), REMOVED_AT_ONCE];
        let reports = "DELETE FROM reports WHERE (outbox, spot) IN
            (SELECT outbox, spot FROM reports WHERE expires < ? LIMIT ?)";
        let spots = "DELETE FROM spots WHERE stored < ? AND id IN (SELECT id FROM spots ORDER BY id LIMIT ?)
            AND id NOT IN (SELECT spot FROM reports WHERE sent = 0)";
        let slots = "DELETE FROM slots WHERE stored < ? AND id IN (SELECT id FROM slots ORDER BY id LIMIT ?)";
        let removed = transaction.execute(reports, params![now, REMOVED_AT_ONCE])?
            + transaction.execute(spots, oldest)?
            + transaction.execute(slots, oldest)?;
        transaction.commit()?;
        Ok(removed > 0)
    }
}

fn add(connection: &Connection, record: &SlotRecord, now: Timestamp) -> rusqlite::Result<Added> {
    let SlotInfo { source, dial, noise_dbfs_per_hz: noise, is_overloaded, .. } = &record.slot;
    let (time, band, mode): (_, &str, &str) =
        (record.slot.time.as_millisecond(), record.slot.band.into(), record.slot.mode.into());
    let mut earlier = connection
        .prepare_cached("SELECT message, id FROM spots WHERE time = ? AND dial = ? AND mode = ? AND source = ?")?;
    let earlier = earlier.query_map(params![time, dial, mode, source], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let earlier: HashMap<String, i64> = earlier.collect::<Result<_, _>>()?;

    let mut added = Added { spots: Vec::new(), new: 0 };
    for decode in record.decodes.iter().flatten() {
        if added.spots.iter().any(|spot| spot.message == decode.message) {
            continue;
        }
        let mut spot = Spot::new(&record.slot, decode);
        spot.id = match earlier.get(&spot.message) {
            Some(&id) => id,
            None => insert(connection, &spot, now).inspect(|_| added.new += 1)?,
        };
        record.outboxes.iter().try_for_each(|outbox| outbox.offer(connection, &spot, now))?;
        added.spots.push(spot);
    }

    let mut slot = connection.prepare_cached(
        "INSERT INTO slots (time, source, band, mode, dial, noise_dbfs_per_hz, overloaded, decoded, spots, stored)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET spots = spots + excluded.spots, decoded = max(decoded, excluded.decoded)",
    )?;
    let (is_decoded, now) = (record.decodes.is_some(), now.as_millisecond());
    slot.execute(params![time, source, band, mode, dial, noise, is_overloaded, is_decoded, added.new, now])?;
    learn(connection, record.slot.mode, &record.learned_calls)?;
    Ok(added)
}

fn insert(connection: &Connection, spot: &Spot, now: Timestamp) -> rusqlite::Result<i64> {
    let (band, mode): (&str, &str) = (spot.band.into(), spot.mode.into());
    let mut insert = connection.prepare_cached(
        "INSERT INTO spots (time, source, band, mode, dial, frequency, snr, dt, drift, message, call, locator, doubtful,
         reportable, on_air, stored) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    insert.insert(params![
        spot.time.as_millisecond(),
        spot.source,
        band,
        mode,
        spot.dial,
        spot.frequency,
        spot.snr,
        spot.dt,
        spot.drift,
        spot.message,
        spot.call,
        spot.locator,
        spot.is_doubtful,
        spot.is_reportable,
        spot.is_on_air,
        now.as_millisecond(),
    ])
}

fn learn(connection: &Connection, mode: DigitalMode, lines: &[String]) -> rusqlite::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    // Two calls can share WSPR's hash, which starts the line. It then stands for the one that was heard last.
    let same_hash = "DELETE FROM known_calls WHERE family = ? AND CAST(line AS INTEGER) = CAST(? AS INTEGER)";
    for line in lines.iter().filter(|_| mode == DigitalMode::Wspr) {
        connection.prepare_cached(same_hash)?.execute([mode.family(), line])?;
    }
    let mut insert = connection.prepare_cached("INSERT OR REPLACE INTO known_calls (family, line) VALUES (?, ?)")?;
    lines.iter().try_for_each(|line| insert.execute([mode.family(), line]).map(drop))?;
    // jt9 reads no more than 100.
    let most = if mode == DigitalMode::Wspr { 10_000 } else { 100 };
    let forget = "DELETE FROM known_calls WHERE id IN
        (SELECT id FROM known_calls WHERE family = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
    connection.execute(forget, params![mode.family(), most]).map(drop)
}
