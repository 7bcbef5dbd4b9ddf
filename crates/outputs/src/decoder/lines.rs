//! What a decoder prints, on its way to the log and to a JSON Lines file.

use std::sync::Arc;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tracing::info;

use super::Settings;
use super::log::DecoderLog;
use crate::StreamInfo;
use crate::counts::Counters;
use crate::template::PathTemplate;
use ozyd_diagnostics::{DECODED, PROGRAM_STDERR};

/// A longer line is split.
const LONGEST_LINE_BYTES: u64 = 1 << 16;

pub struct Lines {
    owner: String,
    chain: String,
    program: String,
    log: Option<(PathTemplate, Arc<DecoderLog>)>,
    counters: Counters,
    /// The time and the frequency of what the program is working on.
    subject: Mutex<(Timestamp, Hz)>,
}

#[derive(Serialize)]
struct LogLine<'a> {
    time: String,
    chain: &'a str,
    frequency: f64,
    program: &'a str,
    from: &'a str,
    line: &'a str,
}

impl Lines {
    pub fn new(stream: &StreamInfo, settings: &Settings, counters: Counters) -> Self {
        let owner = counters.lock().owner.clone();
        Self {
            owner,
            chain: stream.name.clone(),
            program: settings.command.name(),
            log: settings.log.clone().map(|path| (path, DecoderLog::new(settings.min_free_bytes, counters.clone()))),
            counters,
            subject: Mutex::new((Timestamp::UNIX_EPOCH, stream.center())),
        }
    }

    pub fn set_subject(&self, utc: Timestamp, frequency: Hz) {
        *self.subject.lock() = (utc, frequency);
    }

    /// That the log lacks so far.
    pub fn unwritten(&self) -> u64 {
        self.log.as_ref().map_or(0, |(_, log)| log.unwritten_lines())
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
            info!(target: PROGRAM_STDERR, "{shown}");
        }
        self.counters.lock().lines += 1;

        let Some((path, log)) = &self.log else { return };
        let entry = LogLine { time, chain, frequency: frequency.as_f64(), program, from, line };
        let json = serde_json::to_string(&entry).expect("the keys are all text") + "\n";
        log.append(path.tuned_to(frequency).at(utc), json).await;
    }
}
