//! A program that is niced, and that cannot outlive the daemon.

use std::ffi::OsString;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{getpriority_process, setpriority_process};
use tokio::io::AsyncWriteExt;
use tokio::process::{self, ChildStdin, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::Settings;
use super::lines::Lines;
use crate::Supervisor;
use ozyd_children::keeper;
use ozyd_children::orphans::Claim;

const NICENESS: i32 = 10;
/// Something that has left the group can hold the pipes open for ever.
const LAST_LINES: Duration = Duration::from_secs(5);
const LAST_LINES_IN_A_STOP: Duration = Duration::from_millis(200);

pub struct Child {
    program: process::Child,
    keeper: process::Child,
    _claim: Claim,
}

impl Child {
    pub async fn spawn(settings: &Settings, arguments: Vec<OsString>, stdin: Stdio) -> io::Result<Self> {
        let (mut command, workdir) =
            (Command::from(keeper::program(&settings.command.program)), settings.workdir.clone());
        command.args(arguments).current_dir(&workdir).kill_on_drop(true);
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut start = move || {
            let unmade = |error| io::Error::other(format!("cannot make {}: {error}; set `workdir`", workdir.display()));
            fs::create_dir_all(&workdir).map_err(unmade)?;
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

    /// Passes on what it prints until it exits, or until `limit` gives a reason to kill it.
    pub async fn watch<R>(
        mut self,
        lines: &Lines,
        supervisor: &Supervisor,
        limit: impl Future<Output = R>,
    ) -> Result<io::Result<ExitStatus>, R> {
        let (stdout, stderr) = self.program.stdout.take().zip(self.program.stderr.take()).expect("both are pipes");
        let mut life = pin!(async {
            let ending = tokio::select! {
                biased;
                status = self.program.wait() => Ok(status),
                reason = limit => Err(reason),
            };
            self.program.kill().await.ok();
            // Waiting closes its input.
            self.keeper.wait().await.ok();
            ending
        });
        let mut printing = pin!(async {
            tokio::join!(lines.pass_on(stdout, "stdout"), lines.pass_on(stderr, "stderr"));
        });
        tokio::select! {
            () = &mut printing => life.await,
            ending = &mut life => {
                tokio::select! {
                    _ = timeout(LAST_LINES, printing) => {}
                    () = async { supervisor.stopping().await; sleep(LAST_LINES_IN_A_STOP).await } => {}
                }
                ending
            }
        }
    }
}
