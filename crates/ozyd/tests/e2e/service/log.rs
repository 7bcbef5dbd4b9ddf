//! The log under lasting faults, under the journal, and with nobody reading it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command, Stdio};

use super::{DEMO, output_of, scripted};
use crate::support::{Folder, eventually, text};

/// The lines with `part` in them that are there, and those that sums stand for.
fn shown_and_left_out(log: &str, part: &str) -> [usize; 2] {
    let sum = |line: &str| line.split_once(" left out ")?.1.split(' ').next()?.parse::<usize>().ok();
    let lines = log.lines().filter(|line| line.contains(part));
    [lines.clone().filter(|line| sum(line).is_none()).count(), lines.filter_map(sum).sum()]
}

fn with_decoder(script: &str) -> String {
    format!("[chain.a]\nfrequency = '7.1 MHz'\noutput = {{ type = 'exec', command = ['sh', '-c', '{script}'] }}\n")
}

#[test]
fn hundreds_of_chains_on_one_full_disk_make_a_few_lines() {
    let frequencies: Vec<_> = (0..300).map(|n| 7_090_000 + 10 * n).collect();
    let output = "output = { type = 'file', path = '{frequency}.wav', min_free = '900 PB' }";
    let folder = Folder::new(&format!("{DEMO}[chain.a]\nfrequency = {frequencies:?}\nsample_rate = 1000\n{output}"));
    let mut daemon = folder.run();
    eventually("every chain", || (shown_and_left_out(&daemon.log(), "is paused")[1] >= 280).then_some(()));
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_eq!(shown_and_left_out(&daemon.log(), "were not recorded"), [20, 280]);
    assert!(daemon.log().lines().count() < 60);
}

#[test]
fn programs_that_chatter_are_summed_up() {
    let feeder = scripted("yes hiss | head -n 5000 >&2; while :; do head -c 2400 /dev/zero; sleep 0.1; done");
    let decoder = with_decoder("yes buzz | head -n 5000 >&2; echo decoded; cat > /dev/null") + "sample_rate = 4000";
    let folder = Folder::new(&(feeder + &decoder));
    let mut daemon = folder.run();
    daemon.wait_for("sh: decoded");
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_eq!(["sh: hiss", "sh: buzz"].map(|part| shown_and_left_out(&daemon.log(), part)), [[100, 4900]; 2]);
}

#[test]
fn the_journal_gets_priorities_in_place_of_times() {
    let log_of = |config: &str, inode_error: u64| {
        let folder = Folder::new(config);
        let journal = File::create(folder.path("journal")).unwrap();
        let stream = journal.metadata().map(|it| format!("{}:{}", it.dev(), it.ino() + inode_error)).unwrap();
        folder.write("a.cs8", [0; 2401]);
        folder.command("run ozyd.toml").env("JOURNAL_STREAM", stream).stderr(journal).status().unwrap();
        text(&folder.read("journal"))
    };
    let source = "[source.hf]\ntype = 'file'\npath = 'a.cs8'\nsample_rate = 48000\ncenter = '7.1 MHz'\n";
    let config = format!(
        "{source}[chain.a]\nfrequency = '7.1 MHz'\noutput = {{ type = 'file', path = 'a.wav', min_free = '900 PB' }}"
    );
    let log = log_of(&config, 0);
    assert!(["<6>ready\n", "<4>chain.a: in all", "<3>chain.a: "].iter().all(|line| log.contains(line)), "{log}");
    assert!(log_of(&config, 1).contains("Z  INFO ready\n"));
    let refusal = log_of("[source.hf]\ntype = 'none'", 0);
    assert!(refusal.starts_with("<3>error: ") && refusal.lines().all(|line| line.starts_with("<3>")), "{refusal}");
}

/// A daemon whose standard error is a pipe that nobody reads, once it has recorded on for a second.
struct Unread(Child, #[expect(dead_code, reason = "kept for the daemon")] Folder);

impl Unread {
    fn start() -> Self {
        // Clipping makes the dispatch thread log.
        let loud = "[chain.b]\nfrequency = '7.1 MHz'\ngain = 100\noutput = { type = 'file', path = 'b.cs16' }\n";
        let folder =
            Folder::new(&format!("{DEMO}{loud}{}", with_decoder("seq 100000; touch ../../done; cat > /dev/null")));
        let child = folder.command("run --verbose ozyd.toml").stderr(Stdio::piped()).spawn().unwrap();
        let (done, recording, unread) = (folder.path("done"), folder.path("b.cs16"), Self(child, folder));
        eventually("the decoder's lines", || done.exists().then_some(()));
        let bytes = || fs::metadata(&recording).map_or(0, |file| file.len());
        let before = bytes();
        eventually("the recording to go on", || (bytes() > before + 2 * 48_000).then_some(()));
        unread
    }

    fn terminate(&self) {
        output_of(Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]));
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

#[test]
fn a_blocked_log_holds_up_no_sample_and_tells_what_it_lacks() {
    let mut daemon = Unread::start();
    let (mut decoded, log) = (0, BufReader::new(daemon.0.stderr.take().unwrap()));
    let mut lines = log.lines().map(Result::unwrap).inspect(|line| decoded += usize::from(line.contains(" sh: ")));
    let notice = lines.find(|line| line.ends_with("lines of the log could not be written")).unwrap();
    let missing: usize = notice.split_whitespace().nth(2).unwrap().parse().unwrap();
    assert!((100_000..100_100).contains(&(decoded + missing)), "{decoded} + {missing}");
}

#[test]
fn a_blocked_log_does_not_hold_up_a_stop() {
    let mut daemon = Unread::start();
    daemon.terminate();
    assert!(eventually("ozyd to end", || daemon.0.try_wait().unwrap()).success());
}
