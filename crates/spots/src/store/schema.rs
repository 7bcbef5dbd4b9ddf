//! The store's tables, and how it is opened.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::types::{FromSqlError, Type};
use rusqlite::{Connection, Row, TransactionBehavior};

use crate::Spot;

/// In `PRAGMA user_version`, which is 0 in a new file.
const VERSION: i64 = 1;
/// For another process's transaction.
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_LOG_BYTES: i64 = 16 << 20;

/// Times are milliseconds since 1970, and frequencies are hertz.
const TABLES: &str = "
CREATE TABLE spots (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, source TEXT NOT NULL, band TEXT NOT NULL,
    mode TEXT NOT NULL, dial INTEGER NOT NULL, frequency INTEGER NOT NULL, snr INTEGER NOT NULL, dt REAL NOT NULL,
    drift INTEGER NOT NULL, message TEXT NOT NULL, call TEXT, locator TEXT, doubtful INTEGER NOT NULL,
    reportable INTEGER NOT NULL, on_air INTEGER NOT NULL, stored INTEGER NOT NULL
);
CREATE INDEX spots_by_time ON spots (time);
CREATE INDEX spots_by_call ON spots (call, time);
CREATE TABLE slots (
    id INTEGER PRIMARY KEY, time INTEGER NOT NULL, source TEXT NOT NULL, band TEXT NOT NULL, mode TEXT NOT NULL,
    dial INTEGER NOT NULL, noise_dbfs_per_hz REAL, overloaded INTEGER NOT NULL, decoded INTEGER NOT NULL,
    spots INTEGER NOT NULL, stored INTEGER NOT NULL, UNIQUE (time, dial, mode, source)
);
CREATE TABLE outboxes (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, last_sent INTEGER);
CREATE TABLE reports (
    outbox INTEGER NOT NULL, spot INTEGER NOT NULL, expires INTEGER NOT NULL, sent INTEGER NOT NULL,
    PRIMARY KEY (outbox, spot)
) WITHOUT ROWID;
CREATE INDEX unsent_reports ON reports (outbox, spot, expires) WHERE sent = 0;
CREATE INDEX reports_by_expiry ON reports (expires);
CREATE TABLE known_calls (id INTEGER PRIMARY KEY, family TEXT NOT NULL, line TEXT NOT NULL, UNIQUE (family, line));
";

/// What [`spot`] reads.
pub const SPOT_COLUMNS: &str = "id, time, source, band, mode, dial, frequency, snr, dt, drift, message, call, locator, doubtful, reportable, on_air";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Folder(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error("a later ozyd has written it, in version {0} of the schema, and this one knows version {VERSION}")]
    TooNew(i64),
}

/// The writing end. What a call has stored is on the disk when it returns.
pub struct Store(pub(super) Connection);

impl Store {
    /// Makes it, and its folder, if need be.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        has_tables(&connection)?;
        connection.pragma_update(None, "journal_mode", "wal")?;
        connection.pragma_update(None, "synchronous", "full")?;
        connection.pragma_update(None, "journal_size_limit", LONGEST_LOG_BYTES)?;
        // The log's files then stay, without which a user who may not write to the folder could not read.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        let transaction = connection.transaction()?;
        if !has_tables(&transaction)? {
            transaction.execute_batch(TABLES)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        transaction.commit()?;
        Ok(Self(connection))
    }
}

pub fn has_tables(connection: &Connection) -> Result<bool, StoreError> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        version @ (0 | VERSION) => Ok(version == VERSION),
        later => Err(StoreError::TooNew(later)),
    }
}

pub fn spot(row: &Row) -> rusqlite::Result<Spot> {
    Ok(Spot {
        id: row.get(0)?,
        time: time(row, 1)?,
        source: row.get(2)?,
        band: word(row, 3)?,
        mode: word(row, 4)?,
        dial: row.get(5)?,
        frequency: row.get(6)?,
        snr: row.get(7)?,
        dt: row.get(8)?,
        drift: row.get(9)?,
        message: row.get(10)?,
        call: row.get(11)?,
        locator: row.get(12)?,
        is_doubtful: row.get(13)?,
        is_reportable: row.get(14)?,
        is_on_air: row.get(15)?,
    })
}

pub fn time(row: &Row, column: usize) -> rusqlite::Result<Timestamp> {
    let milliseconds = row.get(column)?;
    Timestamp::from_millisecond(milliseconds).or(Err(rusqlite::Error::IntegralValueOutOfRange(column, milliseconds)))
}

/// A band or a mode.
pub fn word<T: FromStr>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let word = row.get_ref(column)?.as_str().and_then(|text| text.parse().or(Err(FromSqlError::InvalidType)));
    word.map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}
