//! Logs a program's standard error.

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::thread;

use ozyd_diagnostics::PROGRAM_STDERR;
use parking_lot::Mutex;
use tracing::{Span, info};

const LONGEST_LINE: usize = 500;

/// The latest line of one run, which is often why it ended.
pub type LastLine = Arc<Mutex<Option<String>>>;

/// Follows `stderr` to its end, from a thread of its own. It is logged if the program has a `name`.
pub fn follow_stderr(name: Option<&str>, stderr: impl Read + Send + 'static) -> io::Result<LastLine> {
    let (name, span, last) = (name.map(String::from), Span::current(), LastLine::default());
    let shared = last.clone();
    thread::Builder::new().name("stderr".into()).spawn(move || {
        for line in lines(stderr) {
            name.iter().for_each(|name| span.in_scope(|| info!(target: PROGRAM_STDERR, "{name}: {line}")));
            *shared.lock() = Some(line);
        }
    })?;
    Ok(last)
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
