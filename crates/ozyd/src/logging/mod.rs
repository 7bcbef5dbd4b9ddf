//! The log on standard error. The daemon's never blocks and never floods; any other command's waits, and is whole.

mod backlog;
mod message;
mod rate_limit;
mod style;

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use backlog::Backlog;
use indicatif::MultiProgress;
use parking_lot::Mutex;
use rate_limit::{LogStatement, RateLimits};
use style::Style;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::fmt::writer::MakeWriterExt;
use tracing_subscriber::prelude::*;

/// How often sums of lines that were left out are looked for.
const TICK: Duration = Duration::from_secs(1);
/// What a stop can spare for a standard error that is blocked.
const LAST_LINES: Duration = Duration::from_millis(250);

/// Bars that are added here stay below the log's lines.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static STYLE: LazyLock<Style> = LazyLock::new(Style::of_standard_error);
static RATE_LIMITS: OnceLock<Mutex<RateLimits>> = OnceLock::new();
static ONLY_ERRORS: AtomicBool = AtomicBool::new(false);
static BACKLOG: OnceLock<Backlog> = OnceLock::new();

pub fn start(verbose: bool, is_daemon: bool) {
    if is_daemon {
        if !verbose {
            RATE_LIMITS.get_or_init(Mutex::default);
        }
        let backlog = BACKLOG.get_or_init(Backlog::default);
        let write = || {
            loop {
                backlog.write_to(&mut io::stderr(), *STYLE, TICK);
                sum_up(false);
            }
        };
        thread::Builder::new().name("log".into()).spawn(write).expect("a first thread can be started");
    }
    let level = if verbose { Level::DEBUG } else { Level::INFO };
    // The farm says in its own words what matters of its connection.
    let targets = Targets::new().with_default(level).with_target("async_nats", LevelFilter::OFF);
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_ansi(false)
        .event_format(message::MessageField)
        .with_writer(
            LogWriter.with_filter(|line| *line.level() == Level::ERROR || !ONLY_ERRORS.load(Ordering::Relaxed)),
        )
        .finish()
        .with(targets)
        .init();
}

/// From now on. It is for a trial run, whose news would be taken for the real daemon's.
pub fn keep_to_errors() {
    ONLY_ERRORS.store(true, Ordering::Relaxed);
}

/// Why the command has failed.
pub fn fail(error: &anyhow::Error) {
    sum_up(true);
    write(&STYLE.failure(&format!("error: {error:#}")));
}

/// Gives the lines so far, and the sums of those left out, a moment to be written.
pub fn flush() {
    sum_up(true);
    if let Some(backlog) = BACKLOG.get() {
        backlog.wait_until_written(LAST_LINES);
    }
}

/// Those that are due; with `all`, the others too.
fn sum_up(all: bool) {
    let sums = RATE_LIMITS.get().map(|rate_limits| rate_limits.lock().sums(Instant::now(), all));
    sums.into_iter().flatten().for_each(|(level, sum)| write(&STYLE.line(level, &sum)));
}

fn write(lines: &str) {
    match BACKLOG.get() {
        Some(backlog) => backlog.push(lines),
        // There is nowhere to report that standard error is closed.
        None => drop(BARS.suspend(|| io::stderr().write_all(lines.as_bytes()))),
    }
}

struct LogWriter;

/// Takes one event's message, in one write.
struct EventWriter(Level, Option<LogStatement>);

impl MakeWriter<'_> for LogWriter {
    type Writer = EventWriter;

    fn make_writer(&self) -> EventWriter {
        EventWriter(Level::INFO, None)
    }

    fn make_writer_for(&self, metadata: &Metadata<'_>) -> EventWriter {
        EventWriter(*metadata.level(), LogStatement::limited(metadata))
    }
}

impl Write for EventWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (Self(level, statement), message) = (self, String::from_utf8_lossy(bytes));
        let limited = RATE_LIMITS.get().zip(statement.as_ref());
        if limited.is_none_or(|(rate_limits, statement)| rate_limits.lock().admit(statement, &message, Instant::now()))
        {
            write(&STYLE.line(*level, &message));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
