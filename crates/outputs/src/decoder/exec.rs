//! Pipes a chain's bare samples into a program, and starts it again when it ends, hangs or falls behind.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::child::Child;
use super::lines::Lines;
use crate::consumer::Consumer;
use crate::counts::Counters;
use crate::{Framing, Output, Publisher, StreamInfo, Subscription, Supervisor, WhenFull};
use ozyd_diagnostics::Tally;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags, Frame, MAX_PAYLOAD_BYTES};

/// How far the program may fall behind, beyond what its pipe holds.
const BACKLOG: Duration = Duration::from_secs(10);
/// What it gets to finish in when the daemon stops.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// A program that has gone wrong is trusted again once it has been reading for this long.
const STEADY: Duration = Duration::from_secs(5);
/// The pause before another start doubles between these while runs are short.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub decoder: super::Settings,
    pub format: Format,
}

struct Exec {
    stream: StreamInfo,
    settings: super::Settings,
    supervisor: Supervisor,
    counters: Counters,
    lines: Lines,
}

/// The frames that the program has yet to get.
struct PendingInput {
    subscription: Subscription,
    frames: Vec<u8>,
    taken_bytes: usize,
    next_index: u64,
}

/// Why the program's input was closed.
#[derive(PartialEq)]
enum CloseReason {
    StreamEnded,
    /// Bare samples cannot say what is missing, so the stream starts afresh.
    FellBehind,
    ByProgram,
    Unread,
}

/// The program starts with the first sample. With [`WhenFull::Wait`] it runs once, and its failure ends the task.
pub fn open(
    stream: &StreamInfo,
    settings: &Settings,
    when_full: WhenFull,
    supervisor: &Supervisor,
) -> io::Result<Output> {
    settings.decoder.command.find()?;
    let publisher = Publisher::new(stream, settings.format, Framing::Raw, MAX_PAYLOAD_BYTES);
    let subscription = publisher.subscribers().subscribe(BACKLOG, when_full).read_by(Consumer::Exec);
    let input = PendingInput { subscription, frames: Vec::new(), taken_bytes: 0, next_index: 0 };
    let counters = supervisor.register(&stream.to_string(), Consumer::Exec);
    counters.lock().program = Some(settings.decoder.command.name());
    let exec = Exec {
        stream: stream.clone(),
        settings: settings.decoder.clone(),
        supervisor: supervisor.clone(),
        lines: Lines::new(stream, &settings.decoder, counters.clone()),
        counters,
    };
    Ok(Output { publisher, task: Box::pin(exec.run(input, when_full.is_live())) })
}

impl Exec {
    async fn run(self, mut input: PendingInput, live: bool) -> io::Result<()> {
        let (mut pause, mut troubles) = (PAUSES.0, Tally::default());
        while input.peek().await.is_some() {
            let (started, name) = (Instant::now(), format!("{}: {}", self.stream, self.settings.command.name()));
            let trouble = match self.run_once(&mut input).await {
                Ok(CloseReason::StreamEnded) => {
                    // Whatever a stop did not leave it the time to read is counted.
                    input.discard(&self.counters).await;
                    break;
                }
                Ok(CloseReason::FellBehind) => format!("{name} fell more than {BACKLOG:?} behind"),
                Ok(_) => format!("{name} ended before its input did"),
                Err(trouble) if live => format!("{name} {trouble}"),
                Err(trouble) => return Err(io::Error::other(format!("{name} {trouble}"))),
            };
            if !live {
                warn!("{trouble}");
                break;
            }
            self.counters.lock().failing = true;
            pause = if started.elapsed() > PAUSES.1 { PAUSES.0 } else { pause };
            if troubles.add(1, Instant::now()).is_some() {
                let counts = self.counters.lock();
                let (runs, lost) = (counts.runs, counts.lost_samples);
                warn!("{trouble}; starting it again in {pause:?}, after {runs} runs and {lost} skipped samples");
            }
            timeout(pause, input.discard(&self.counters)).await.ok();
            pause = (pause * 2).min(PAUSES.1);
        }
        Ok(())
    }

    /// An error says what went wrong, in words that follow the program's name.
    async fn run_once(&self, input: &mut PendingInput) -> Result<CloseReason, String> {
        let patience = self.settings.timeout;
        let failed = |trouble: String| {
            self.counters.lock().failed_runs += 1;
            trouble
        };
        self.counters.lock().runs += 1;
        let frequency = input.peek().await.map_or(self.stream.frequency, |frame| frame.header.frequency);
        let arguments = self.settings.command.filled(&self.stream, frequency, Path::new(""));
        let spawned = Child::spawn(&self.settings, arguments, Stdio::piped()).await;
        let mut child = spawned.map_err(|error| failed(format!("did not start ({error})")))?;

        let (stdin, mut closed) = (child.input(), CloseReason::ByProgram);
        let work = async {
            closed = self.feed(stdin, input).await;
            if closed != CloseReason::Unread {
                sleep(patience).await;
            }
        };
        let limit = async {
            tokio::select! {
                () = work => Err(()),
                () = async { self.supervisor.stopping().await; sleep(LAST_WORDS).await } => Ok(CloseReason::StreamEnded),
            }
        };
        let ending = child.watch(&self.lines, &self.supervisor, limit).await;
        self.counters.lock().writing_since = None;
        match ending {
            Ok(Ok(status)) if status.success() => Ok(closed),
            Ok(Ok(status)) => Err(failed(format!("failed ({status})"))),
            Ok(Err(error)) => Err(failed(format!("was lost ({error})"))),
            Err(ending) => ending.map_err(|()| {
                self.counters.lock().timed_out_runs += 1;
                format!("timed out: it neither read nor ended for {patience:?}")
            }),
        }
    }

    async fn feed(&self, mut stdin: ChildStdin, input: &mut PendingInput) -> CloseReason {
        let (mut is_first, started) = (true, Instant::now());
        while let Some(frame) = input.peek().await {
            if frame.header.flags.contains(Flags::MISSED) && !is_first {
                return CloseReason::FellBehind;
            } else if !is_outage(&frame) {
                self.lines.set_subject(frame.header.utc, frame.header.frequency);
            }
            self.counters.lock().writing_since = Some(Instant::now());
            let written = timeout(self.settings.timeout, stdin.write_all(frame.payload)).await;
            self.counters.lock().writing_since = None;
            match written {
                Ok(Ok(())) => {
                    let mut counts = self.counters.lock();
                    counts.bytes += frame.payload.len() as u64;
                    counts.failing &= started.elapsed() < STEADY;
                }
                Ok(Err(_)) => return CloseReason::ByProgram,
                Err(_) => return CloseReason::Unread,
            }
            input.advance(&self.counters, true);
            is_first = false;
        }
        CloseReason::StreamEnded
    }
}

/// The silence of an outage has no place on the timeline.
fn is_outage(frame: &Frame) -> bool {
    frame.header.utc == Timestamp::UNIX_EPOCH && frame.header.flags.contains(Flags::GAP)
}

impl PendingInput {
    async fn peek(&mut self) -> Option<Frame<'_>> {
        if self.taken_bytes == self.frames.len() {
            self.taken_bytes = 0;
            self.subscription.next(&mut self.frames).await;
        }
        frame::split(&self.frames[self.taken_bytes..]).next().map(|(frame, _)| frame)
    }

    /// Moves past the frame that `peek` gave, and counts what the program did not get up to its end.
    fn advance(&mut self, counters: &Counters, delivered: bool) {
        let (frame, bytes) = frame::split(&self.frames[self.taken_bytes..]).next().expect("`peek` found it");
        self.taken_bytes += bytes.len();
        if !is_outage(&frame) {
            let (header, samples) = (frame.header, frame.samples() as u64);
            let missed = if header.flags.contains(Flags::MISSED) { header.index - self.next_index } else { 0 };
            counters.lock().lost_samples += missed + if delivered { 0 } else { samples };
            self.next_index = header.index + samples;
        }
    }

    /// Until the stream ends.
    async fn discard(&mut self, counters: &Counters) {
        while self.peek().await.is_some() {
            self.advance(counters, false);
        }
    }
}
