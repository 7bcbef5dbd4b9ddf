//! A skimmer's folder, with a script in place of the decoders.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};
use serde_json::Value;

use crate::support::{Daemon, Folder, text};

pub const STATION: &str = "[station]\ncallsign = 'N0CALL'\nlocator = 'JO51xl'\n";
/// It covers all of 20 m's dials. A test adds `start_time` or `loop`.
pub const NOISE: &str = "[source.hf]\ntype = 'file'\npath = 'noise.cs8'\nsample_rate = 48000\ncenter = '14.085 MHz'\n";
pub const NOON: &str = "start_time = '2026-01-01T12:00:00Z'\n";
pub const HTTP: &str = "\n[server.http]\nlisten = 0\n";
pub const ONE_CQ: &str = "echo '000000 -10  0.1 1000 ~  CQ K1ABC FN42'";

pub struct Rig {
    pub folder: Folder,
    /// Where decoders are looked for.
    path: String,
}

impl Rig {
    /// With WSJT-X's own.
    pub fn with_real_decoders(config: &str) -> Self {
        let folder = Folder::new(&format!("backend = 'cpu'\n{config}"));
        fs::create_dir(folder.path("tmp")).unwrap();
        Self { folder, path: std::env::var("PATH").unwrap() }
    }

    /// `script` stands in for both decoders. It has the folder in `$here` and the slot in `$wav`, and its runs are listed.
    pub fn new(config: &str, script: &str) -> Self {
        let rig = Self::with_real_decoders(config);
        let start = format!("here={}\nPATH=/usr/bin:/bin\nfor wav; do :; done", rig.folder.path("").display());
        for program in ["jt9", "wsprd"] {
            rig.folder.write(program, format!("#!/bin/sh\n{start}\necho \"$*\" >>$here/runs\n{script}\n"));
            fs::set_permissions(rig.folder.path(program), Permissions::from_mode(0o755)).unwrap();
        }
        Self { path: rig.folder.path("").display().to_string(), ..rig }
    }

    pub fn without_decoders(config: &str) -> Self {
        Self { path: "/nonexistent".into(), ..Self::with_real_decoders(config) }
    }

    /// Each part is even over all its values, so the power is 2/3.
    pub fn with_noise(self, samples: usize) -> Self {
        let mut bytes = vec![0; 2 * samples];
        SmallRng::seed_from_u64(16).fill_bytes(&mut bytes);
        self.folder.write("noise.cs8", bytes);
        self
    }

    pub fn prepare<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.current_dir(self.folder.path("")).env("PATH", &self.path).env("TMPDIR", self.folder.path("tmp"))
    }

    #[track_caller]
    pub fn ozyd(&self, arguments: &str, code: i32) -> Output {
        let output = self.prepare(&mut self.folder.command(arguments)).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{}", text(&output.stderr));
        output
    }

    pub fn spawn(&self, arguments: &str) -> Daemon {
        Daemon::spawn(self.prepare(&mut self.folder.command(arguments)))
    }

    pub fn run(&self) -> Daemon {
        let daemon = self.spawn("run ozyd.toml");
        daemon.wait_for("INFO ready");
        daemon
    }

    pub fn spots(&self, filters: &str) -> Vec<Value> {
        objects(&text(&self.ozyd(&format!("spots ozyd.toml --format json {filters}"), 0).stdout))
    }

    /// The arguments of each run of the script.
    pub fn runs(&self) -> Vec<String> {
        fs::read_to_string(self.folder.path("runs")).unwrap_or_default().lines().map(String::from).collect()
    }
}

pub fn objects(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn column<'a>(spots: &'a [Value], key: &str) -> Vec<&'a str> {
    spots.iter().map(|spot| spot[key].as_str().unwrap_or("-")).collect()
}

pub fn get(daemon: &Daemon, path: &str) -> String {
    let address = daemon.wait_for("server.http: listening on ");
    ureq::get(format!("http://{address}{path}")).call().unwrap().body_mut().read_to_string().unwrap()
}

/// Until health has these words.
#[track_caller]
pub fn wait_for_fault(daemon: &Daemon, words: &str) {
    within(90, words, || get(daemon, "/api/health").contains(words));
}

/// For waits of several slots.
#[track_caller]
pub fn within(seconds: u64, what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < seconds, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(500));
    }
}

pub fn recording(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("OZYD_RECORDINGS").expect("OZYD_RECORDINGS")).join(name)
}
