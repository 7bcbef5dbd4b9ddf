//! The JSON Lines file for what a decoder prints. It pauses as a recording does.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use tracing::{error, info};

use crate::counts::Counters;
use crate::disk::{check_space, naming};
use ozyd_diagnostics::{RECURRING, Tally};

/// A decoder may print nothing for days, so a paused log is tried this often without a line.
const RETRY: Duration = Duration::from_secs(2);

pub struct DecoderLog {
    min_free_bytes: u64,
    counters: Counters,
    /// Lines that it lacks: in all, and for the daemon's log.
    unwritten: Mutex<(u64, Tally)>,
}

impl DecoderLog {
    pub fn new(min_free_bytes: u64, counters: Counters) -> Arc<Self> {
        Arc::new(Self { min_free_bytes, counters, unwritten: Mutex::default() })
    }

    pub fn unwritten_lines(&self) -> u64 {
        self.unwritten.lock().0
    }

    pub async fn append(self: &Arc<Self>, path: PathBuf, line: String) {
        let Err(error) = self.write(&path, line).await else { return self.resume() };
        let (mut unwritten, mut counts) = (self.unwritten.lock(), self.counters.lock());
        unwritten.0 += 1;
        if unwritten.1.add(1, Instant::now()).is_some() {
            error!("{}: {error}; the decoder's log is paused, and lacks {} lines", counts.owner, unwritten.0);
        }
        counts.paused = true;
        if !std::mem::replace(&mut counts.log_paused, true) {
            tokio::spawn(Self::retry(Arc::downgrade(self), path));
        }
    }

    async fn retry(log: Weak<Self>, path: PathBuf) {
        loop {
            tokio::time::sleep(RETRY).await;
            let Some(log) = log.upgrade().filter(|log| log.counters.lock().log_paused) else { return };
            if log.write(&path, String::new()).await.is_ok() {
                return log.resume();
            }
        }
    }

    fn resume(&self) {
        let mut counts = self.counters.lock();
        if std::mem::take(&mut counts.log_paused) {
            // A recording that is still in trouble says so again at its next try.
            counts.paused = false;
            info!(target: RECURRING, "{}: the decoder's log is written again", counts.owner);
        }
    }

    async fn write(&self, path: &Path, line: String) -> io::Result<()> {
        // A disk with nothing free takes an empty line, but no other.
        let (path, least) = (path.to_owned(), self.min_free_bytes.max(1));
        let write =
            move || check_space(&path, least).and_then(|()| append(&path, &line).map_err(|it| naming(&path, it)));
        spawn_blocking(write).await?
    }
}

/// Opened for each line, so that it can be rotated, and locked, so that outputs can share it.
fn append(path: &Path, line: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::options().append(true).create(true).open(path)?;
    file.lock()?;
    let length = file.metadata()?.len();
    // Half a line would spoil the next one too.
    file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_paused_log_shows_in_the_counts_and_recovers_without_a_line() {
        let (folder, counters) = (tempfile::tempdir().unwrap(), Counters::default());
        let (blocked, log) = (folder.path().join("blocked"), DecoderLog::new(0, counters.clone()));
        fs::write(&blocked, "").unwrap();
        log.append(blocked.join("log"), "a\n".into()).await;
        assert!(counters.lock().paused && log.unwritten_lines() == 1);
        fs::remove_file(&blocked).unwrap();
        DecoderLog::retry(Arc::downgrade(&log), blocked.join("log")).await;
        assert!(!counters.lock().paused);
    }
}
