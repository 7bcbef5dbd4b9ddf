//! A disk that is full, slow or gone.

use std::fs;
use std::process::Command;

use jiff::Timestamp;
use ozyd_protocols::frame::Flags;

use super::{ARCHIVE, Server, filled, recordings};
use crate::support::{Daemon, Folder, eventually, text};

fn config(archive: &str) -> String {
    format!("[source.hf]\ntype = 'demo'\nsample_rate = 48000\nhistory = 0\n{archive}\n[server.http]\nlisten = 0")
}

impl Server {
    fn now(&self) -> Timestamp {
        self.status()["sources"]["hf"]["utc"].as_str().unwrap().parse().unwrap()
    }

    fn archive_count(&self, name: &str) -> u64 {
        let outputs = self.status()["outputs"].as_array().unwrap().clone();
        outputs.iter().find(|output| output["type"] == "archive").unwrap()[name].as_u64().unwrap()
    }

    fn wait_for_fault(&self, reason: &str) {
        eventually(reason, || text(&self.get("/healthz", &[]).1).contains(reason).then_some(()));
    }

    /// Until the ring no longer holds what is live now.
    fn pass_memory(&self) {
        self.wait_until(self.seconds() + 3.0);
    }

    fn is_gap_at(&self, time: Timestamp) -> bool {
        self.frames(&format!("frequency=7100000&start={time}&duration=0.1"))[0].header.flags.contains(Flags::GAP)
    }
}

#[test]
fn a_full_disk_costs_only_that_stretch_and_says_so() {
    let server = Server::run(Folder::new(&config(ARCHIVE)));
    server.wait_until(1.0);
    let before = server.now();
    server.wait_until(2.0);
    server.reload(&config(&ARCHIVE.replace("min_free = 0", "min_free = '900 PB'")));
    server.daemon.wait_for("the archive is paused: cannot write archive/input: the disk has");
    server.wait_for_fault("the disk is full or failing");
    let during = server.now();
    server.pass_memory();
    server.daemon.wait_for("that its disk did not take");
    server.wait_until(server.seconds() + 0.5);
    server.reload(&config(ARCHIVE));
    server.daemon.wait_for("the archive is being written again");
    let after = server.now();
    server.pass_memory();

    assert_eq!([before, during, after].map(|time| server.is_gap_at(time)), [false, true, false]);
    assert_eq!((server.held().len(), server.status()["sources"]["hf"]["lost_samples"].as_u64()), (2, Some(0)));
    let hole = server.held()[1][0].duration_since(server.held()[0][1]).as_secs_f64();
    assert!((server.archive_count("lost_samples") as f64 / 48_000.0 - hole).abs() < 0.001);
}

#[test]
fn a_folder_that_goes_is_made_again_and_one_that_cannot_be_made_stops_nothing() {
    let folder = Folder::new(&config(ARCHIVE));
    folder.write("archive", "a file in the way");
    let server = Server::run(folder);
    server.wait_for_fault("the disk is full or failing");
    assert!(!server.frames("frequency=7100000&duration=0.1").is_empty());
    for name in ["one", "two"] {
        fs::rename(server.folder.path("archive"), server.folder.path(name)).unwrap();
        eventually("a recording", || recordings(&server.folder).pop());
        // A second failure within the first pause would get no line of its own.
        server.daemon.wait_for("the archive is being written again");
    }
    server.daemon.wait_for(".sigmf-data: No such file");
    let time = server.now();
    server.pass_memory();
    assert!(!server.is_gap_at(time));
}

#[test]
fn a_disk_that_hangs_holds_up_only_those_who_ask_for_its_past() {
    let folder = filled("");
    // Opening the lock hangs on this pipe.
    let pipe = folder.path("archive/input/lock");
    fs::remove_file(&pipe).unwrap();
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let server = Server::run(folder);
    server.wait_for_fault("the disk does not answer");
    assert!(!server.frames("frequency=14100000&start=-1s&duration=1.2").is_empty());
    server.reload(&format!("{}\n[chain.new]\nfrequency = 14100000", text(&server.folder.read("ozyd.toml"))));

    let _release = fs::File::open(&pipe).unwrap();
    eventually("the disk to answer", || (server.held().len() > 1 && server.archive_count("bytes") > 0).then_some(()));
    assert!(!server.night(10.0, 0.1).is_empty());
    assert_eq!(server.archive_count("lost_samples"), 0);
}

#[test]
fn a_second_daemon_keeps_out() {
    let server = Server::run(filled(""));
    let refusal = text(&server.folder.ozyd("process fill.toml --force", 1).stderr);
    assert!(refusal.contains("another ozyd is writing this archive"), "{refusal}");
}

#[test]
#[ignore = "needs the right to mount a small file system in a namespace of its own"]
fn on_a_disk_too_small_for_keep_the_newest_stays() {
    let folder = filled("");
    folder.write("fill.toml", text(&folder.read("fill.toml")).replacen("min_free = 0", "min_free = '1 MB'", 1));
    let script = format!(
        "mount -t tmpfs -o size=10M none archive && {} process fill.toml --force && ls archive/input/*/",
        env!("CARGO_BIN_EXE_ozyd")
    );
    let mut small = Command::new("unshare");
    let mut daemon =
        Daemon::spawn(small.args(["--map-root-user", "--mount", "sh", "-c", &script]).current_dir(folder.path("")));
    let (code, log) = (daemon.wait(), daemon.log());
    assert_eq!(code, Some(0));
    assert!(log.contains("too full for `keep`") && log.contains("000100.000Z") && !log.contains("235830.000Z"));
}
