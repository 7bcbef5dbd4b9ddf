//! Which recording holds which moment. It stays on the disk, so memory does not grow with the archive.
//!
//! All of it can be worked out again from the recordings, so it is never synced, and a damaged one is thrown away.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, params};

use crate::{Run, VERSION};

pub const FILE_NAME: &str = "index.sqlite";
const LOCK_NAME: &str = "lock";
/// Longer than any recording, which bounds the search for one that began before a time.
const LONGEST: SignedDuration = SignedDuration::from_mins(2);
/// Recordings this close together are one stretch.
const NEGLIGIBLE: SignedDuration = SignedDuration::from_millis(500);
/// The oldest stretches are merged to keep to this.
const MOST_STRETCHES: usize = 200;

/// Times are microseconds since 1970.
const TABLES: &str = "
    CREATE TABLE recordings (
        name TEXT PRIMARY KEY,
        sequence INTEGER NOT NULL,
        run INTEGER NOT NULL,
        end_index INTEGER NOT NULL,
        start_time INTEGER NOT NULL,
        end_time INTEGER NOT NULL,
        bytes INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX by_sequence ON recordings (sequence);
    CREATE INDEX by_run ON recordings (run, end_index);
    CREATE INDEX by_time ON recordings (start_time, end_time, bytes);";

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Of its samples' file, from the archive's folder.
    pub name: String,
    pub sequence: i64,
    pub run: Run,
    pub end_index: u64,
    /// Of its first sample, and of the one after its last.
    pub times: [Timestamp; 2],
    pub bytes: u64,
}

/// What all the recordings come to.
#[derive(Default)]
pub struct Summary {
    pub bytes: u64,
    pub signal: SignedDuration,
    /// Ascending.
    pub stretches: Vec<[Timestamp; 2]>,
}

pub struct Index {
    connection: Connection,
    /// It keeps a second ozyd out.
    _lock: File,
}

pub type Result<T> = rusqlite::Result<T>;

/// Whether the index is of no more use.
pub fn is_damage(error: &rusqlite::Error) -> bool {
    let code = error.sqlite_error_code();
    code.is_none_or(|code| matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown))
}

impl Index {
    /// With no `folder` or no index in it, it makes them.
    pub fn open(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let lock = File::create(folder.join(LOCK_NAME))?;
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(io::Error::other("another ozyd is writing this archive"));
        }
        let path = folder.join(FILE_NAME);
        let opened = connect(&path).or_else(|error| {
            if is_damage(&error) && fs::remove_file(&path).is_ok() { connect(&path) } else { Err(error) }
        });
        match opened.map_err(io::Error::other)? {
            (connection, ..=VERSION) => Ok(Self { connection, _lock: lock }),
            (_, later) => Err(io::Error::other(format!("its index has version {later}, which is a later ozyd's"))),
        }
    }

    /// In the place of any entry with its name.
    pub fn put(&self, Entry { name, sequence, run, end_index, times, bytes }: &Entry) -> Result<()> {
        let [start, end] = times.map(Timestamp::as_microsecond);
        let values = params![name, sequence, run.0, *end_index as i64, start, end, *bytes as i64];
        self.connection
            .prepare_cached("REPLACE INTO recordings VALUES (?, ?, ?, ?, ?, ?, ?)")?
            .execute(values)
            .map(drop)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.connection.execute("DELETE FROM recordings WHERE name = ?", [name]).map(drop)
    }

    pub fn named(&self, name: &str) -> Result<Option<Entry>> {
        self.first("name = ?", [name])
    }

    pub fn next_by_name(&self, name: &str) -> Result<Option<Entry>> {
        self.first("name > ? ORDER BY name", [name])
    }

    /// The one that was written first, and the one that was written last.
    pub fn oldest(&self) -> Result<Option<Entry>> {
        self.first("TRUE ORDER BY sequence", [])
    }

    pub fn newest(&self) -> Result<Option<Entry>> {
        self.first("TRUE ORDER BY sequence DESC", [])
    }

    /// The one that holds `time`, or else the next.
    pub fn reaching_past(&self, time: Timestamp) -> Result<Option<Entry>> {
        let time = time.as_microsecond();
        let condition = "start_time > ? AND end_time > ? AND bytes > 0 ORDER BY start_time";
        self.first(condition, [time - LONGEST.as_micros() as i64, time])
    }

    /// The one that holds the run's sample `index`, or else the run's next.
    pub fn in_run(&self, run: Run, index: u64) -> Result<Option<Entry>> {
        self.first("run = ? AND end_index > ? ORDER BY end_index", [run.0, index as i64])
    }

    pub fn summary(&self) -> Result<Summary> {
        let query = "SELECT start_time, end_time, bytes FROM recordings WHERE bytes > 0 ORDER BY start_time";
        let (mut statement, mut summary) = (self.connection.prepare_cached(query)?, Summary::default());
        for row in statement.query_map([], |row| Ok(([time(row, 0)?, time(row, 1)?], row.get::<_, i64>(2)?)))? {
            let (times, bytes) = row?;
            summary.bytes = summary.bytes.saturating_add_signed(bytes);
            summary.signal += times[1].duration_since(times[0]);
            add_stretch(&mut summary.stretches, times);
        }
        Ok(summary)
    }

    fn first(&self, condition: &str, values: impl Params) -> Result<Option<Entry>> {
        let mut statement =
            self.connection.prepare_cached(&format!("SELECT * FROM recordings WHERE {condition} LIMIT 1"))?;
        let entry = statement.query_row(values, |row| {
            let (end_index, bytes) = (row.get::<_, i64>(3)? as u64, row.get::<_, i64>(6)? as u64);
            let times = [time(row, 4)?, time(row, 5)?];
            Ok(Entry { name: row.get(0)?, sequence: row.get(1)?, run: Run(row.get(2)?), end_index, times, bytes })
        });
        entry.optional()
    }
}

/// Merges `added` into ascending `stretches`.
pub fn add_stretch(stretches: &mut Vec<[Timestamp; 2]>, added: [Timestamp; 2]) {
    let first = stretches.partition_point(|[_, end]| added[0].duration_since(*end) > NEGLIGIBLE);
    let last = stretches.partition_point(|[start, _]| start.duration_since(added[1]) <= NEGLIGIBLE).max(first);
    let merged = stretches.drain(first..last).fold(added, |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    stretches.insert(first, merged);
    if stretches.len() > MOST_STRETCHES {
        stretches[0][1] = stretches.remove(1)[1];
    }
}

/// With the version that it has.
fn connect(path: &Path) -> Result<(Connection, u32)> {
    let connection = Connection::open(path)?;
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE")?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version == 0 {
        connection.execute_batch(&format!("BEGIN; {TABLES} PRAGMA user_version = {VERSION}; COMMIT"))?;
    }
    Ok((connection, version))
}

fn time(row: &Row, column: usize) -> Result<Timestamp> {
    let microseconds = row.get(column)?;
    Timestamp::from_microsecond(microseconds).or(Err(rusqlite::Error::IntegralValueOutOfRange(column, microseconds)))
}
