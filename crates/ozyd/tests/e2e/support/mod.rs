//! Starts the real binary in a folder of its own, and reads what it sends.

mod client;
mod daemon;
mod interruption;
mod lan;
mod ports;
mod signal;
mod usb;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use client::{Client, Received};
pub use daemon::Daemon;
pub use interruption::uninterrupted;
pub use lan::Lan;
pub use ports::free_address;
pub use signal::{cf32, level_dbfs, tone};
use tempfile::TempDir;
pub use usb::MockUsb;

/// Generous, for a loaded machine.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Polls until `found` has something.
#[track_caller]
pub fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(started.elapsed() < DEADLINE, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}{}", text(&output.stdout), text(&output.stderr));
    text(&output.stdout)
}

/// A zombie is not.
pub fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// A temporary folder with `ozyd.toml` in it.
pub struct Folder(TempDir);

impl Folder {
    pub fn new(config: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("ozyd.toml", config);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// What is in a folder, in order, without what is hidden.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
        names.retain(|name| !name.starts_with('.'));
        names.sort();
        names
    }

    /// `ozyd` with arguments that spaces divide.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ozyd"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// Runs `ozyd` to its end, which must have this exit code.
    #[track_caller]
    pub fn ozyd(&self, arguments: &str, code: i32) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{}", text(&output.stderr));
        output
    }

    /// What `ozyd clients` prints.
    pub fn clients(&self, daemon: &Daemon, arguments: &str) -> String {
        let output = self.command(format!("clients --pid {} {arguments}", daemon.id()).trim()).output().unwrap();
        text(&[output.stdout, output.stderr].concat())
    }

    /// `ozyd run ozyd.toml`, once it is ready.
    pub fn run(&self) -> Daemon {
        let daemon = Daemon::spawn(&mut self.command("run ozyd.toml"));
        daemon.wait_for("INFO ready");
        daemon
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
