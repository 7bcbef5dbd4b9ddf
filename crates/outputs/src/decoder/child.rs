//! A decoder's program, in its folder and with its lines passed on.

use std::ffi::OsString;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{fs, io};

use ozyd_children::{NicedChild, keeper};
use tokio::process::ChildStdin;
use tokio::time::{sleep, timeout};

use super::Settings;
use super::lines::Lines;
use crate::Supervisor;

/// Something that has left the group can hold the pipes open for ever.
const LAST_LINES: Duration = Duration::from_secs(5);
const LAST_LINES_IN_A_STOP: Duration = Duration::from_millis(200);

pub struct Child(NicedChild);

impl Child {
    pub async fn spawn(settings: &Settings, arguments: Vec<OsString>, stdin: Stdio) -> io::Result<Self> {
        let (mut command, workdir) = (keeper::program(&settings.command.program), settings.workdir.clone());
        command.args(arguments).current_dir(&workdir).stdin(stdin);
        let make = move || {
            let unmade = |error| io::Error::other(format!("cannot make {}: {error}; set `workdir`", workdir.display()));
            fs::create_dir_all(&workdir).map_err(unmade).map(|()| command)
        };
        NicedChild::spawn(make).await.map(Self)
    }

    pub fn input(&mut self) -> ChildStdin {
        self.0.input()
    }

    /// Passes on what it prints until it exits, or until `limit` gives a reason to kill it.
    pub async fn watch<R>(
        mut self,
        lines: &Lines,
        supervisor: &Supervisor,
        limit: impl Future<Output = R>,
    ) -> Result<io::Result<ExitStatus>, R> {
        let (stdout, stderr) = self.0.output();
        let mut life = pin!(self.0.end(limit));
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
