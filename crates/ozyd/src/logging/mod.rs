//! The log on standard error. The daemon's never blocks and never floods; any other command's waits, and is whole.

mod backlog;
mod message;
mod ration;
mod style;

use std::io::{self, Write};
use std::sync::{LazyLock, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use backlog::Backlog;
use indicatif::MultiProgress;
use parking_lot::Mutex;
use ration::{Rations, Statement};
use style::Style;
use tracing::{Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

/// How often sums of lines that were left out are looked for.
const TICK: Duration = Duration::from_secs(1);
/// What a stop can spare for a standard error that is blocked.
const LAST_LINES: Duration = Duration::from_millis(250);

/// Bars that are added here stay below the log's lines.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static STYLE: LazyLock<Style> = LazyLock::new(Style::of_standard_error);
static RATIONS: OnceLock<Mutex<Rations>> = OnceLock::new();
static BACKLOG: OnceLock<Backlog> = OnceLock::new();

pub fn start(verbose: bool, is_daemon: bool) {
    if is_daemon {
        if !verbose {
            RATIONS.get_or_init(Mutex::default);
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
    tracing_subscriber::fmt()
        .with_max_level(if verbose { Level::DEBUG } else { Level::INFO })
        .with_ansi(false)
        .event_format(message::Message)
        .with_writer(Log)
        .init();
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
    let sums = RATIONS.get().map(|rations| rations.lock().sums(Instant::now(), all));
    sums.into_iter().flatten().for_each(|(level, sum)| write(&STYLE.line(level, &sum)));
}

fn write(lines: &str) {
    match BACKLOG.get() {
        Some(backlog) => backlog.push(lines),
        // There is nowhere to report that standard error is closed.
        None => drop(BARS.suspend(|| io::stderr().write_all(lines.as_bytes()))),
    }
}

struct Log;

/// Takes one event's message, in one write.
struct Entry(Level, Option<Statement>);

impl MakeWriter<'_> for Log {
    type Writer = Entry;

    fn make_writer(&self) -> Entry {
        Entry(Level::INFO, None)
    }

    fn make_writer_for(&self, metadata: &Metadata<'_>) -> Entry {
        Entry(*metadata.level(), Statement::rationed(metadata))
    }
}

impl Write for Entry {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (Self(level, statement), message) = (self, String::from_utf8_lossy(bytes));
        let rationed = RATIONS.get().zip(statement.as_ref());
        if rationed.is_none_or(|(rations, statement)| rations.lock().admit(statement, &message, Instant::now())) {
            write(&STYLE.line(*level, &message));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
