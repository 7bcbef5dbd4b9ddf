//! What a decoder prints, on its way to the log and to a JSON Lines file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tracing::{error, info};

use super::Settings;
use crate::counts::Counters;
use crate::file::PathTemplate;
use crate::{CHATTER, DECODED, Stream, Tally};

/// A longer line is split.
const LONGEST_LINE_BYTES: u64 = 1 << 16;

pub struct Lines {
    owner: String,
    chain: String,
    program: String,
    log: Option<PathTemplate>,
    counters: Counters,
    /// The time and the frequency of what the program is working on.
    subject: Mutex<(Timestamp, Hz)>,
    unwritten: Mutex<Tally>,
}

#[derive(Serialize)]
struct Entry<'a> {
    time: String,
    chain: &'a str,
    frequency: f64,
    program: &'a str,
    from: &'a str,
    line: &'a str,
}

impl Lines {
    pub fn new(stream: &Stream, settings: &Settings, counters: Counters) -> Self {
        let owner = counters.lock().owner.clone();
        Self {
            owner,
            chain: stream.name.clone(),
            program: settings.command.name(),
            log: settings.log.clone(),
            counters,
            subject: Mutex::new((Timestamp::UNIX_EPOCH, stream.center())),
            unwritten: Mutex::default(),
        }
    }

    pub fn set_subject(&self, utc: Timestamp, frequency: Hz) {
        *self.subject.lock() = (utc, frequency);
    }

    /// Until the pipe closes.
    pub async fn pass_on(&self, pipe: impl AsyncRead + Unpin, from: &str) {
        let (mut pipe, mut bytes) = (BufReader::new(pipe), Vec::new());
        while let Ok(1..) = (&mut pipe).take(LONGEST_LINE_BYTES).read_until(b'\n', &mut bytes).await {
            let line = String::from_utf8_lossy(&bytes);
            if !line.trim_end().is_empty() {
                self.report(line.trim_end(), from).await;
            }
            bytes.clear();
        }
    }

    async fn report(&self, line: &str, from: &str) {
        let (Self { owner, chain, program, .. }, (utc, frequency)) = (self, *self.subject.lock());
        let time = format!("{utc:.3}");
        // The text came off the air, and must not steer a terminal.
        let shown = format!("{owner} {frequency} {time} {program}: {}", line.replace(char::is_control, " "));
        if from == "stdout" {
            info!(target: DECODED, "{shown}");
        } else {
            info!(target: CHATTER, "{shown}");
        }
        self.counters.lock().lines += 1;

        let Some(path) = self.log.as_ref().map(|log| log.tuned_to(frequency).at(utc)) else { return };
        let entry = Entry { time, chain, frequency: frequency.as_f64(), program, from, line };
        let (json, file) = (serde_json::to_string(&entry).expect("the keys are all text") + "\n", path.clone());
        let appended = tokio::task::spawn_blocking(move || append(&file, &json)).await;
        if let Err(error) = appended.unwrap_or_else(|error| Err(error.into()))
            && let Some(sum) = self.unwritten.lock().add(1, Instant::now())
        {
            error!("{owner}: cannot write {}: {error}; it lacks {sum} lines", path.display());
        }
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
