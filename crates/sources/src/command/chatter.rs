//! Logs a program's standard error, but not so much of it that a year of restarts fills the disk.

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::{Span, info};

const LONGEST_LINE: usize = 500;
/// So many lines may come at once, and after that one in each interval.
const BURST_LINES: u32 = 100;
const INTERVAL: Duration = Duration::from_secs(10);

/// One serves all of a program's runs.
pub struct Chatter {
    name: String,
    /// When the lines so far will have been paid for, and how many were left out since the last.
    allowance: Mutex<(Instant, u64)>,
}

/// The latest line of one run, which is often why it ended.
pub type LastLine = Arc<Mutex<Option<String>>>;

impl Chatter {
    pub fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), allowance: Mutex::new((Instant::now(), 0)) })
    }

    /// Follows `stderr` to its end from a thread of its own, so that a slow log never holds up the samples.
    pub fn follow(self: &Arc<Self>, stderr: impl Read + Send + 'static) -> io::Result<LastLine> {
        let (chatter, span, last) = (self.clone(), Span::current(), LastLine::default());
        let shared = last.clone();
        thread::Builder::new().name("stderr".into()).spawn(move || {
            for line in lines(stderr) {
                *shared.lock() = Some(line.clone());
                span.in_scope(|| chatter.log(&line));
            }
        })?;
        Ok(last)
    }

    fn log(&self, line: &str) {
        let ((paid, left_out), now) = (&mut *self.allowance.lock(), Instant::now());
        if *paid > now + INTERVAL * BURST_LINES {
            *left_out += 1;
            return;
        }
        *paid = now.max(*paid) + INTERVAL;
        match std::mem::take(left_out) {
            0 => info!("{}: {line}", self.name),
            count => info!("{}: {line} (after {count} lines that are left out)", self.name),
        }
    }
}

/// Lines with some text in them, which a progress meter's carriage return also ends.
fn lines(input: impl Read) -> impl Iterator<Item = String> {
    let mut bytes = BufReader::new(input).bytes().map_while(Result::ok).peekable();
    let lines = std::iter::from_fn(move || {
        bytes.peek()?;
        let line: Vec<u8> = bytes.by_ref().take_while(|byte| !b"\r\n".contains(byte)).take(LONGEST_LINE).collect();
        Some(String::from_utf8_lossy(&line).replace(char::is_control, " ").trim().to_owned())
    });
    lines.filter(|line| !line.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_become_short_lines_of_plain_text() {
        let input = [&b"Found 1\r\n\n10%\r\x1b[1m20%\xff\n"[..], &[b'O'; 502]].concat();
        assert_eq!(lines(&input[..]).collect::<Vec<_>>(), ["Found 1", "10%", "[1m20%\u{fffd}", &"O".repeat(500), "OO"]);
    }
}
