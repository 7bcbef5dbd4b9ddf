//! A program that is niced, and that cannot outlive the daemon. Dropping it kills it.

use std::process::{self, ExitStatus};
use std::{io, thread};

use rustix::process::{getpriority_process, setpriority_process};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::keeper;
use crate::orphans::Claim;

const NICENESS: i32 = 10;

pub struct NicedChild {
    program: Child,
    keeper: Child,
    _claim: Claim,
}

impl NicedChild {
    /// `make` starts from [`keeper::program`]. It runs on a thread of its own, so it may wait for a disk.
    pub async fn spawn(make: impl FnOnce() -> io::Result<process::Command> + Send + 'static) -> io::Result<Self> {
        let start = move || {
            let mut command = Command::from(make()?);
            command.kill_on_drop(true).stdout(process::Stdio::piped()).stderr(process::Stdio::piped());
            let claim = Claim::ahead();
            let keeper = Command::from(keeper::command(&["KILL"])).spawn()?;
            let group = keeper.id().expect("nothing has waited for it");
            setpriority_process(None, getpriority_process(None)?.max(0) + NICENESS)?;
            let program = command.process_group(group as i32).spawn()?;
            claim.name(program.id().into_iter().chain([group]).collect());
            Ok(Self { program, keeper, _claim: claim })
        };
        // Niceness belongs to a thread, is inherited from it and cannot be taken back, so each start has its own.
        let ((report, started), runtime) = (oneshot::channel(), Handle::current());
        thread::Builder::new().name("decoder".into()).spawn(move || {
            let _entered = runtime.enter();
            report.send(start()).ok();
        })?;
        let started: io::Result<Self> = started.await.map_err(io::Error::other)?;
        let mut child = started?;
        let line = format!("{}\n", child.program.id().expect("nothing has waited for it"));
        child.keeper.stdin.as_mut().expect("it is a pipe").write_all(line.as_bytes()).await?;
        Ok(child)
    }

    pub fn input(&mut self) -> ChildStdin {
        self.program.stdin.take().expect("it was started with a pipe")
    }

    pub fn output(&mut self) -> (ChildStdout, ChildStderr) {
        self.program.stdout.take().zip(self.program.stderr.take()).expect("both are pipes")
    }

    /// Until it exits, or until `limit` gives a reason to kill it. Whatever it has started ends with it.
    pub async fn end<R>(mut self, limit: impl Future<Output = R>) -> Result<io::Result<ExitStatus>, R> {
        let ending = tokio::select! {
            biased;
            status = self.program.wait() => Ok(status),
            reason = limit => Err(reason),
        };
        self.program.kill().await.ok();
        // Waiting closes its input.
        self.keeper.wait().await.ok();
        ending
    }
}
