//! A shell that ends a program, and whatever that started, however the daemon ends.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

const SCRIPT: &str = "trap '' HUP INT TERM; read -r program; read -r nothing; \
                      for signal; do kill -s $signal -- $program ${program:+-$program} 0; sleep 0.4; done";

/// With these, a program that knows systemd would speak for the daemon.
const SYSTEMD_VARIABLES: [&str; 3] = ["NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"];

/// How any child of the daemon starts.
pub fn program(path: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(path);
    SYSTEMD_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    command
}

/// Start the program in the keeper's process group, then write its process id to the keeper as one line, in case it
/// leaves the group, as `timeout` does. The keeper never sees the program's arguments.
///
/// Once its input closes, which the kernel sees to even after SIGKILL, it sends each of `signals`, 0.4 s apart. The
/// last must be `KILL`.
pub fn command(signals: &[&str]) -> Command {
    let mut keeper = program("/bin/sh");
    keeper.args(["-c", SCRIPT, "keeper"]).args(signals).env("PATH", "/usr/bin:/bin").process_group(0);
    keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    keeper
}
