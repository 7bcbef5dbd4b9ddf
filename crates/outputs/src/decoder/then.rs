//! Runs a program on each finished file of one output: in order, and one at a time, since they share a folder.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_dsp::Hz;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tracing::{info, warn};

use super::Settings;
use super::child::Child;
use super::lines::Lines;
use crate::counts::Counters;
use crate::file::{LONGEST_SHORT, UnfinishedSlot};
use crate::pool::PoolUser;
use crate::{StreamInfo, Supervisor};
use ozyd_diagnostics::Tally;

const MOST_WAITING: usize = 8;
/// A live output's long slots are not skipped. Any beyond these wait for the next start.
const MOST_WAITING_LONG: usize = 10_000;
/// A live output's file waits for a slot's length, within these, before a longer run must give up its permit.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(60));

pub struct FinishedFile {
    /// The path is absolute.
    pub path: PathBuf,
    pub utc: Timestamp,
    pub frequency: Hz,
    /// It stays on the disk until the program has run, so that a stop only puts that off.
    pub unfinished: Option<UnfinishedSlot>,
}

/// Tells whether a file was decoded. The queue holds a clone until it is done with the file.
#[derive(Clone, Default)]
pub struct DecodeOutcome(Arc<AtomicBool>);

/// The recorder's end of the queue.
pub struct DecodeQueue {
    sender: mpsc::Sender<(FinishedFile, DecodeOutcome)>,
    live: bool,
    counters: Counters,
    skipped: Tally,
}

pub struct DecodeWorker {
    files: mpsc::Receiver<(FinishedFile, DecodeOutcome)>,
    pool_user: PoolUser,
    stream: StreamInfo,
    settings: Settings,
    supervisor: Supervisor,
    counters: Counters,
    lines: Lines,
    troubles: Tally,
    /// A run that takes longer is late.
    due_after: Duration,
}

enum Killed {
    TimedOut,
    Stopping,
}

pub fn open(
    stream: &StreamInfo,
    settings: &Settings,
    every: Option<Duration>,
    live: bool,
    supervisor: &Supervisor,
    counters: &Counters,
) -> io::Result<(DecodeQueue, DecodeWorker)> {
    settings.command.find()?;
    let (sender, files) =
        mpsc::channel(if live && every > Some(LONGEST_SHORT) { MOST_WAITING_LONG } else { MOST_WAITING });
    let patience = live.then(|| every.unwrap_or_default().clamp(PATIENCE.0, PATIENCE.1));
    let owner = counters.lock().owner.clone();
    counters.lock().program = Some(settings.command.name());
    let worker = DecodeWorker {
        files,
        pool_user: PoolUser { owner, patience, last_timed_out: false },
        stream: stream.clone(),
        settings: settings.clone(),
        supervisor: supervisor.clone(),
        counters: counters.clone(),
        lines: Lines::new(stream, settings, counters.clone()),
        troubles: Tally::default(),
        due_after: every.unwrap_or(settings.timeout / 2).max(PATIENCE.0),
    };
    Ok((DecodeQueue { sender, live, counters: counters.clone(), skipped: Tally::default() }, worker))
}

impl DecodeOutcome {
    /// Whether the file has been decoded, or given up.
    pub fn is_settled(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub fn is_decoded(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

impl DecodeQueue {
    /// If too many wait, a live output skips the file, and any other blocks.
    pub fn submit(&mut self, file: FinishedFile) -> DecodeOutcome {
        let outcome = DecodeOutcome::default();
        let file = (file, outcome.clone());
        self.counters.lock().waiting_files += 1;
        let queued =
            if self.live { self.sender.try_send(file).is_ok() } else { self.sender.blocking_send(file).is_ok() };
        if queued {
            return outcome;
        }
        let mut counts = self.counters.lock();
        (counts.waiting_files, counts.skipped_files) = (counts.waiting_files - 1, counts.skipped_files + 1);
        if let Some(sum) = self.skipped.add(1, Instant::now()) {
            let behind = self.sender.max_capacity();
            warn!("{}: the decoder is {behind} files behind, so {sum} were skipped", counts.owner);
        }
        outcome
    }
}

impl DecodeWorker {
    /// Runs until the recorder has gone and its last file is done.
    pub async fn run(mut self) {
        let supervisor = self.supervisor.clone();
        while let Some((file, outcome)) = self.files.recv().await {
            let permit = tokio::select! {
                biased;
                () = supervisor.stopping() => None,
                permit = supervisor.acquire(&self.pool_user) => Some(permit),
            };
            self.counters.lock().waiting_files -= 1;
            let has_run = match permit {
                Some(_permit) => self.decode(&file, &outcome).await,
                None => false,
            };
            match file.unfinished {
                Some(unfinished) if has_run => drop(spawn_blocking(|| unfinished.forget()).await),
                Some(_) => {
                    let (owner, name) = (&self.pool_user.owner, self.settings.command.name());
                    info!("{owner}: {name} will get {} at the next start", file.path.display());
                }
                None => self.counters.lock().skipped_files += u64::from(!has_run),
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

    /// Returns false if the daemon's stop has cut the run short.
    async fn decode(&mut self, file: &FinishedFile, outcome: &DecodeOutcome) -> bool {
        let Settings { command, timeout, .. } = &self.settings;
        self.counters.lock().runs += 1;
        self.counters.lock().run = Some((Instant::now(), self.due_after));
        self.lines.set_subject(file.utc, file.frequency);
        let limit = async {
            tokio::select! {
                () = tokio::time::sleep(*timeout) => Killed::TimedOut,
                () = self.supervisor.stopping() => Killed::Stopping,
            }
        };
        let unwritten = self.lines.unwritten();
        let arguments = command.filled(&self.stream, file.frequency, &file.path);
        let ending = match Child::spawn(&self.settings, arguments, Stdio::null()).await {
            Ok(child) => child.watch(&self.lines, &self.supervisor, limit).await,
            Err(error) => Ok(Err(error)),
        };

        self.pool_user.last_timed_out = matches!(ending, Err(Killed::TimedOut));
        let is_logged = self.lines.unwritten() == unwritten;
        let mut counts = self.counters.lock();
        counts.run = None;
        let (count, trouble) = match ending {
            Ok(Ok(status)) if status.success() && is_logged => {
                counts.failing = false;
                outcome.0.store(true, Ordering::SeqCst);
                return true;
            }
            Ok(Ok(status)) if status.success() => {
                (&mut counts.failed_runs, "printed what its `log` could not take".into())
            }
            Err(Killed::Stopping) => return false,
            Ok(Ok(status)) => (&mut counts.failed_runs, format!("failed ({status})")),
            Ok(Err(error)) => (&mut counts.failed_runs, format!("did not start ({error})")),
            Err(Killed::TimedOut) => (&mut counts.timed_out_runs, format!("timed out after {timeout:?}")),
        };
        *count += 1;
        counts.failing = true;
        if self.troubles.add(1, Instant::now()).is_some() {
            let (owner, name, path) = (&counts.owner, command.name(), file.path.display());
            let bad = counts.failed_runs + counts.timed_out_runs;
            warn!("{owner}: {name} {trouble} on {path}; {bad} of {} runs have gone wrong", counts.runs);
        }
        true
    }
}
