//! A running program, which cannot outlive the daemon.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, Command, ExitStatus, Stdio};
use std::time::Duration;

use ozyd_children::keeper;
use ozyd_children::orphans::Claim;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pipe::fcntl_setpipe_size;

/// The most that Linux grants by default: 4 ms at 260 MB/s.
pub const PIPE_BYTES: usize = 1 << 20;

/// Dropping it waits until the program is gone, which takes 0.4 s from [`ChildProgram::stop`].
pub struct ChildProgram {
    child: Child,
    keeper: Child,
    _claim: Claim,
}

impl ChildProgram {
    /// With its standard error. `command` says what its standard input is.
    pub fn start(command: &mut Command) -> io::Result<(Self, ChildStderr)> {
        let claim = Claim::ahead();
        // TERM comes first, so that the program can let go of its hardware.
        let mut keeper = keeper::command(&["TERM", "KILL"]).spawn()?;
        command.process_group(keeper.id() as i32).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().inspect_err(|_| drop(keeper.wait()))?;
        let stderr = child.stderr.take().expect("it is a pipe");
        claim.name(vec![child.id(), keeper.id()]);
        let mut program = Self { child, keeper, _claim: claim };
        writeln!(program.keeper.stdin.as_mut().expect("it is a pipe"), "{}", program.child.id())?;
        if let Err(cause) = fcntl_setpipe_size(program.child.stdout.as_ref().expect("it is a pipe"), PIPE_BYTES) {
            tracing::debug!("the pipe keeps its small size: {cause}");
        }
        Ok((program, stderr))
    }

    /// Whether a read would return at once, having waited up to `patience` for that.
    pub fn is_readable(&self, patience: Duration) -> io::Result<bool> {
        let Some(output) = &self.child.stdout else { return Ok(true) };
        let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
        match poll(&mut [PollFd::new(output, PollFlags::IN)], Some(&patience)) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            ready => Ok(ready? > 0),
        }
    }

    /// From its standard output.
    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.child.stdout.as_mut().map_or(Ok(0), |output| output.read(buffer))
    }

    /// To its standard input, if that is a pipe.
    pub fn write_line(&mut self, line: &str) -> io::Result<()> {
        self.child.stdin.as_mut().map_or(Ok(()), |input| writeln!(input, "{line}"))
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Tells it to end, without waiting.
    pub fn stop(&mut self) {
        (self.keeper.stdin, self.child.stdin, self.child.stdout) = (None, None, None);
    }
}

impl Drop for ChildProgram {
    fn drop(&mut self) {
        self.stop();
        self.keeper.wait().ok();
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
