//! Lines on their way to the one thread that may wait for standard error.

use std::io::Write;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tracing::Level;

use super::Style;

/// The start of a daemon with ten thousand outputs fits.
const MOST_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Backlog {
    state: Mutex<BacklogState>,
    changed: Condvar,
}

#[derive(Default)]
struct BacklogState {
    text: String,
    is_writing: bool,
    /// Lines that found no room, or whose write failed.
    untold: usize,
}

impl Backlog {
    pub fn push(&self, lines: &str) {
        let mut state = self.state.lock();
        if state.text.len() + lines.len() > MOST_BYTES {
            state.untold += lines.lines().count();
        } else {
            state.text += lines;
            self.changed.notify_all();
        }
    }

    /// Writes what there is, having waited up to `patience` for something, and then how many lines are missing.
    pub fn write_to(&self, out: &mut impl Write, style: Style, patience: Duration) {
        let mut state = self.state.lock();
        self.changed.wait_while_for(&mut state, |state| state.text.is_empty(), patience);
        let BacklogState { text, mut untold, .. } =
            std::mem::replace(&mut *state, BacklogState { is_writing: true, ..BacklogState::default() });
        drop(state);

        untold += text.split_inclusive('\n').filter(|line| out.write_all(line.as_bytes()).is_err()).count();
        let notice = || style.line(Level::WARN, &format!("{untold} lines of the log could not be written"));
        let is_told = untold == 0 || out.write_all(notice().as_bytes()).is_ok();

        let mut state = self.state.lock();
        state.untold += if is_told { 0 } else { untold };
        state.is_writing = false;
        self.changed.notify_all();
    }

    pub fn wait_until_written(&self, patience: Duration) {
        let is_busy = |state: &mut BacklogState| state.is_writing || !state.text.is_empty();
        self.changed.wait_while_for(&mut self.state.lock(), is_busy, patience);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_a_full_disk_refused_are_told_of_once_it_has_room() {
        let (backlog, mut written) = (Backlog::default(), Vec::new());
        backlog.push("one\ntwo\n");
        backlog.write_to(&mut &mut [0; 0][..], Style::Journal, Duration::ZERO);
        backlog.push("three\n");
        for _ in 0..2 {
            backlog.write_to(&mut written, Style::Journal, Duration::ZERO);
        }
        assert_eq!(written, b"three\n<4>2 lines of the log could not be written\n");
    }
}
