//! Runs `mock_ozy.py`, and the real binary against it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use crate::support::{Daemon, Folder};

/// The mock ends with its standard input, so it cannot outlive a test.
pub struct MockOzy {
    child: Child,
    output: BufReader<ChildStdout>,
    root: String,
}

impl MockOzy {
    pub fn start(arguments: &str) -> Self {
        let mut child = Command::new("umockdev-wrapper")
            .args(["/usr/bin/python3", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/ozy/mock_ozy.py")])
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
        command.args(["umockdev-wrapper", env!("CARGO_BIN_EXE_ozyd"), "run", "--backend", "cpu"]);
        Daemon::spawn(command.arg(folder.path("ozyd.toml")).env("UMOCKDEV_DIR", &self.root))
    }

    pub fn tell(&mut self, command: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{command}").unwrap();
    }

    /// What the radio saw, having checked that no frame could have keyed it.
    #[track_caller]
    pub fn finish(mut self) -> Value {
        self.child.wait().unwrap();
        let report: Value = serde_json::from_reader(&mut self.output).unwrap();
        assert_eq!(report["faults"], serde_json::json!([]));
        report
    }
}
