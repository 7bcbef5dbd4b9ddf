//! Runs a mock radio on USB, and the real binary against it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use super::{Daemon, Folder};

/// The mock ends with its standard input, so it cannot outlive a test.
pub struct MockUsb {
    child: Child,
    output: BufReader<ChildStdout>,
    root: String,
}

impl MockUsb {
    /// `script` is under `tests/e2e`.
    pub fn start(script: &str, arguments: &str) -> Self {
        let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e");
        let mut child = Command::new("umockdev-wrapper")
            .args(["/usr/bin/python3", "-B", &format!("{tests}/{script}")])
            .env("PYTHONPATH", format!("{tests}/support"))
            .args(arguments.split_whitespace())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("umockdev-wrapper");
        let (mut output, mut root) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        assert!(output.read_line(&mut root).unwrap() > 0, "the mock did not start");
        Self { child, output, root: root.trim().to_owned() }
    }

    /// `ozyd run`, seeing no USB but the mock's. Root gives up its right to open any file, as a user has none.
    pub fn run(&self, folder: &Folder) -> Daemon {
        let mut command = Command::new("setpriv");
        if folder.path("").metadata().unwrap().uid() == 0 {
            command.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"]);
        }
        Daemon::spawn(self.ozyd(&mut command).args(["run", "--backend", "cpu"]).arg(folder.path("ozyd.toml")))
    }

    /// `command` is a wrapper such as `env`, and goes on to run `ozyd` with no USB but the mock's.
    pub fn ozyd<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.args(["umockdev-wrapper", env!("CARGO_BIN_EXE_ozyd")]).env("UMOCKDEV_DIR", &self.root)
    }

    pub fn tell(&mut self, command: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{command}").unwrap();
    }

    /// What the radio saw, having checked that it was sent nothing harmful.
    #[track_caller]
    pub fn finish(mut self) -> Value {
        self.child.wait().unwrap();
        let report: Value = serde_json::from_reader(&mut self.output).unwrap();
        assert_eq!(report["faults"], serde_json::json!([]));
        report
    }
}

impl Drop for MockUsb {
    fn drop(&mut self) {
        self.child.wait().ok();
    }
}
