//! Runs a program on each finished file of one output: in order, and one at a time, since they share a folder.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use ozyd_dsp::Hz;
use tokio::sync::mpsc;
use tracing::{info, warn};

use super::Settings;
use super::child::Child;
use super::lines::Lines;
use crate::counts::Counters;
use crate::{Stream, Supervisor, Tally};

const MOST_WAITING: usize = 8;

pub struct Job {
    /// Absolute. `keep` spares the file for as long as this reference lives.
    pub path: Arc<Path>,
    pub utc: Timestamp,
    pub frequency: Hz,
}

/// The recorder's end of the queue.
pub struct Jobs {
    sender: mpsc::Sender<Job>,
    live: bool,
    counters: Counters,
    skipped: Tally,
}

pub struct Worker {
    jobs: mpsc::Receiver<Job>,
    stream: Stream,
    settings: Settings,
    supervisor: Supervisor,
    counters: Counters,
    lines: Lines,
    troubles: Tally,
}

enum Killed {
    TimedOut,
    Stopping,
}

pub fn open(
    stream: &Stream,
    settings: &Settings,
    live: bool,
    supervisor: &Supervisor,
    counters: &Counters,
) -> io::Result<(Jobs, Worker)> {
    settings.command.find()?;
    let (sender, jobs) = mpsc::channel(MOST_WAITING);
    let worker = Worker {
        jobs,
        stream: stream.clone(),
        settings: settings.clone(),
        supervisor: supervisor.clone(),
        counters: counters.clone(),
        lines: Lines::new(stream, settings, counters.clone()),
        troubles: Tally::default(),
    };
    Ok((Jobs { sender, live, counters: counters.clone(), skipped: Tally::default() }, worker))
}

impl Jobs {
    /// If too many wait, a live output skips the file, and any other blocks.
    pub fn submit(&mut self, job: Job) {
        self.counters.lock().waiting_files += 1;
        let queued = if self.live { self.sender.try_send(job).is_ok() } else { self.sender.blocking_send(job).is_ok() };
        if queued {
            return;
        }
        let mut counts = self.counters.lock();
        (counts.waiting_files, counts.skipped_files) = (counts.waiting_files - 1, counts.skipped_files + 1);
        if let Some(sum) = self.skipped.add(1, Instant::now()) {
            warn!("{}: the decoder is {MOST_WAITING} files behind, so {sum} were skipped", counts.owner);
        }
    }
}

impl Worker {
    /// Until the recorder has gone and its last file is done.
    pub async fn run(mut self) {
        let supervisor = self.supervisor.clone();
        while let Some(job) = self.jobs.recv().await {
            let turn = tokio::select! {
                biased;
                () = supervisor.stopping() => None,
                turn = supervisor.turn() => Some(turn),
            };
            self.counters.lock().waiting_files -= 1;
            match turn {
                Some(_turn) => self.decode(&job).await,
                None => self.counters.lock().skipped_files += 1,
            }
        }
        let counts = self.counters.lock();
        info!(
            runs = counts.runs,
            failed = counts.failed_runs,
            timed_out = counts.timed_out_runs,
            skipped = counts.skipped_files,
            partial = counts.partial_slots,
            "{}: {} is done",
            counts.owner,
            self.settings.command.name()
        );
    }

    async fn decode(&mut self, job: &Job) {
        let Settings { command, timeout, .. } = &self.settings;
        self.counters.lock().runs += 1;
        self.lines.set_subject(job.utc, job.frequency);
        let limit = async {
            tokio::select! {
                () = tokio::time::sleep(*timeout) => Killed::TimedOut,
                () = self.supervisor.stopping() => Killed::Stopping,
            }
        };
        let arguments = command.filled(&self.stream, job.frequency, &job.path);
        let ending = match Child::spawn(&self.settings, arguments, Stdio::null()).await {
            Ok(child) => child.watch(&self.lines, &self.supervisor, limit).await,
            Err(error) => Ok(Err(error)),
        };

        let mut counts = self.counters.lock();
        let (count, trouble) = match ending {
            Ok(Ok(status)) if status.success() => return counts.failing = false,
            Err(Killed::Stopping) => return counts.skipped_files += 1,
            Ok(Ok(status)) => (&mut counts.failed_runs, format!("failed ({status})")),
            Ok(Err(error)) => (&mut counts.failed_runs, format!("did not start ({error})")),
            Err(Killed::TimedOut) => (&mut counts.timed_out_runs, format!("timed out after {timeout:?}")),
        };
        *count += 1;
        counts.failing = true;
        if self.troubles.add(1, Instant::now()).is_some() {
            let (owner, name, path) = (&counts.owner, command.name(), job.path.display());
            let bad = counts.failed_runs + counts.timed_out_runs;
            warn!("{owner}: {name} {trouble} on {path}; {bad} of {} runs have gone wrong", counts.runs);
        }
    }
}
