//! The daemon's end of a driver's process.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use ozyd_children::keeper;
use serde::Serialize;

use super::messages::{Event, PacketHeader, Task};
use crate::command::{ChildProgram, LastLine, follow_stderr};

/// The hidden command with which ozyd becomes a driver's process.
pub const DRIVER_COMMAND: &str = "soapy-driver";
/// The longest that [`DriverProcess::next`] waits.
pub const NAP: Duration = Duration::from_millis(50);
/// Twice the most that it sends at once.
const MOST_BYTES: u32 = 16 << 20;

pub enum Packet<'a> {
    Samples { bytes: &'a [u8], nanoseconds: Option<i64> },
    Event(Event),
}

/// Dropping it waits until the process is gone.
pub struct DriverProcess {
    program: ChildProgram,
    last_line: LastLine,
    /// The header that is being read, or once that is known, its payload.
    header: Option<PacketHeader>,
    buffer: Vec<u8>,
    filled: usize,
}

/// Errors are whole messages for the user.
impl DriverProcess {
    /// Only with `is_logged` does what the driver prints go to the log.
    pub fn start(task: &Task, is_logged: bool) -> Result<Self, String> {
        let unstarted = |cause| format!("cannot start a process for the SoapySDR driver: {cause}");
        // This is the running program even after an upgrade has replaced its file.
        let mut command = keeper::program("/proc/self/exe");
        command.arg0("ozyd").arg(DRIVER_COMMAND).stdin(Stdio::piped());
        let (program, stderr) = ChildProgram::start(&mut command).map_err(unstarted)?;
        let last_line = follow_stderr(is_logged.then_some("SoapySDR"), stderr).map_err(unstarted)?;
        let mut process = Self { program, last_line, header: None, buffer: Vec::new(), filled: 0 };
        process.send(task);
        Ok(process)
    }

    /// If the process has ended, the next read says so.
    pub fn send(&mut self, message: &impl Serialize) {
        _ = self.program.write_line(&serde_json::to_string(message).expect("it has no map with odd keys"));
    }

    /// `None` if the process has written nothing for a [`NAP`].
    pub fn next(&mut self) -> Result<Option<Packet<'_>>, String> {
        loop {
            let length = self.header.map_or(PacketHeader::BYTES, |header| header.length as usize);
            self.buffer.resize(self.buffer.len().max(length), 0);
            while self.filled < length {
                if !self.program.is_readable(NAP).map_err(unreadable)? {
                    return Ok(None);
                }
                match self.program.read(&mut self.buffer[self.filled..length]).map_err(unreadable)? {
                    0 => return Err(self.ending()),
                    count => self.filled += count,
                }
            }
            self.filled = 0;
            let Some(PacketHeader { is_samples, nanoseconds, .. }) = self.header.take() else {
                let header = PacketHeader::decode(*self.buffer.first_chunk().expect("it has been read"));
                self.header = Some(
                    Some(header).filter(|it| it.length <= MOST_BYTES).ok_or("the SoapySDR driver writes nonsense")?,
                );
                continue;
            };
            let bytes = &self.buffer[..length];
            return match is_samples {
                true => Ok(Some(Packet::Samples { bytes, nanoseconds })),
                false => match serde_json::from_slice(bytes).map_err(|cause| unreadable(cause.into()))? {
                    Event::Failed(reason) => Err(reason),
                    event => Ok(Some(Packet::Event(event))),
                },
            };
        }
    }

    /// Tells it to end, without waiting.
    pub fn stop(&mut self) {
        self.program.stop();
    }

    /// Its exit status and its last line come a moment after its output has ended.
    fn ending(&mut self) -> String {
        thread::sleep(2 * NAP);
        let status = self.program.exit_status().map(|status| format!(" ({status})"));
        let said = self.last_line.lock().take().map(|line| format!("; it last said \"{line}\""));
        format!("the SoapySDR driver has crashed{}{}", status.unwrap_or_default(), said.unwrap_or_default())
    }
}

fn unreadable(cause: io::Error) -> String {
    format!("the SoapySDR driver cannot be read: {cause}")
}
