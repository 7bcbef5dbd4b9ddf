//! A running `ozyd`.

use std::fs;
use std::net::SocketAddr;
use std::process::{Child, Command};

use tempfile::NamedTempFile;

use super::{eventually, free_address};

/// Killed when dropped. A test that fails shows its log.
pub struct Daemon {
    child: Child,
    /// Standard output and standard error together.
    log: NamedTempFile,
}

impl Daemon {
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let [stdout, stderr] = [(); 2].map(|()| log.as_file().try_clone().unwrap());
        Self { child: command.stdout(stdout).stderr(stderr).spawn().unwrap(), log }
    }

    /// `ozyd sim`, with arguments that spaces divide. Its log gives its address after `listens on `.
    pub fn simulator(arguments: &str) -> Self {
        Self::simulator_on(&free_address().to_string(), arguments)
    }

    pub fn simulator_on(address: &str, arguments: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ozyd"));
        Self::spawn(command.args(["sim", "--listen", address]).args(arguments.split_whitespace()))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// What follows `text` on the first line that has it.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        eventually(text, || Some(self.log().split_once(text)?.1.split_once('\n')?.0.to_owned()))
    }

    /// Where the first TCP output of a stream, such as `chain.ft8`, listens.
    #[track_caller]
    pub fn address(&self, stream: &str) -> SocketAddr {
        self.wait_for(&format!("{stream}: tcp on ")).split(',').next().unwrap().parse().unwrap()
    }

    /// The exit code, once it has ended by itself.
    pub fn wait(&mut self) -> Option<i32> {
        eventually("ozyd to end", || self.child.try_wait().unwrap()).code()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Such as `TERM`.
    pub fn signal(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sends a signal, and returns the exit code.
    pub fn stop(&mut self, signal: &str) -> Option<i32> {
        self.signal(signal);
        self.wait()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!("ozyd's log:\n{}", self.log());
        }
    }
}
