//! What a line starts with: for the journal its priority, and elsewhere its time and level.

use std::io::{self, IsTerminal};

use jiff::Timestamp;
use tracing::Level;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Journal,
    Terminal,
    Plain,
}

impl Style {
    pub fn of_standard_error() -> Self {
        // The variable is also inherited by programs whose standard error goes elsewhere.
        let is_journal = |stream: String| {
            rustix::fs::fstat(io::stderr()).is_ok_and(|stat| stream == format!("{}:{}", stat.st_dev, stat.st_ino))
        };
        if std::env::var("JOURNAL_STREAM").is_ok_and(is_journal) {
            Self::Journal
        } else if io::stderr().is_terminal() {
            Self::Terminal
        } else {
            Self::Plain
        }
    }

    pub fn line(self, level: Level, message: &str) -> String {
        // Syslog's priority, and an ANSI colour.
        let (priority, colour) = match level {
            Level::ERROR => (3, 31),
            Level::WARN => (4, 33),
            Level::INFO => (6, 32),
            _ => (7, 34),
        };
        let (message, now) = (message.trim_end(), Timestamp::now());
        match self {
            Self::Journal => message.lines().map(|line| format!("<{priority}>{line}\n")).collect(),
            Self::Terminal => format!("\x1b[2m{now:.6}\x1b[0m \x1b[{colour}m{level:>5}\x1b[0m {message}\n"),
            Self::Plain => format!("{now:.6} {level:>5} {message}\n"),
        }
    }

    /// A command's last words stand alone, with no time.
    pub fn failure(self, message: &str) -> String {
        if self == Self::Journal { self.line(Level::ERROR, message) } else { format!("{message}\n") }
    }
}
