//! Crashes, and disks that are full or do not answer.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{metadata, tone_from};
use crate::support::{Daemon, Folder, eventually, text};

fn wait_for_bytes(folder: &Folder, name: &str, bytes: u64) {
    eventually(name, || fs::metadata(folder.path(name)).ok().filter(|file| file.len() >= bytes));
}

/// How many samples hound finds, all of which must be there.
fn wav_samples(path: PathBuf) -> usize {
    hound::WavReader::open(path).unwrap().into_samples::<f32>().map(Result::unwrap).count() / 2
}

#[test]
fn after_sigkill_the_files_open_and_keep_still_knows_them() {
    let wav = "{ type = 'file', path = 'wav/%H%M.wav', every = '1 min', keep = '1 h' }";
    let folder = tone_from("12:00:00", 60.0, &format!("output = [{wav}, {{ type = 'file', path = 'a.sigmf' }}]"));
    let mut daemon = folder.run();
    wait_for_bytes(&folder, "a.sigmf-data", 8 * 24_000);
    daemon.stop("KILL");

    let recorded = folder.read("a.sigmf-data").len() / 8;
    assert!(wav_samples(folder.path("wav/1200.wav")).abs_diff(recorded) < 12_000);
    assert_eq!(metadata(&folder, "a").captures[0].frequency, Some(7_074_000.0));
    folder.write("again.toml", "[source.a]\ntype = 'file'\npath = 'wav/1200.wav'");
    let plan = text(&folder.ozyd("check again.toml", 0).stdout);
    assert!(plan.contains("2026-01-01T12:00:00Z") && plan.contains("center 7.074 MHz"), "{plan}");

    let shorter = text(&folder.read("ozyd.toml"))
        .replace("%M.wav', every = '1 min', keep = '1 h'", "%M%S.wav', every = 1, keep = '1 s'");
    folder.write("ozyd.toml", shorter);
    let _daemon = folder.run();
    eventually("the crashed file to go", || (!folder.path("wav/1200.wav").exists()).then_some(()));
}

#[test]
fn below_min_free_run_pauses_that_output_and_process_fails() {
    let outputs = "{ type = 'file', path = 'a.wav', min_free = '900 PB' }, { type = 'file', path = 'b.wav' }";
    let folder = tone_from("12:00:00", 1.0, &format!("output = [{outputs}]"));
    let log = text(&folder.ozyd("run ozyd.toml", 0).stderr);
    assert!(log.contains("less than `min_free` (900.0 PB); recording is paused"), "{log}");
    assert!(log.contains("12000 samples (1.0 s) were not recorded"), "{log}");
    assert_eq!((folder.path("a.wav").exists(), wav_samples(folder.path("b.wav"))), (false, 12_000));
    assert!(text(&folder.ozyd("process ozyd.toml --force", 1).stderr).contains("`min_free`"));
}

#[test]
fn a_stalled_disk_is_reported_while_it_lasts_and_holds_up_nothing_else() {
    let stalled = "{ type = 'file', path = '%H.cf32', every = '1 h', keep = '1 d' }";
    let folder = tone_from("12:00:00", 120.0, &format!("output = [{stalled}, {{ type = 'file', path = 'b.cf32' }}]"));
    // The output's first read of its list of files hangs on this pipe.
    let pipe = folder.path(".ozyd/%H.cf32.files");
    fs::create_dir(folder.path(".ozyd")).unwrap();
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut daemon = folder.run();
    daemon.wait_for("chain.a: the disk has not answered");
    wait_for_bytes(&folder, "b.cf32", 8 * 48_000);

    let release = fs::File::create(&pipe).unwrap();
    fs::remove_file(&pipe).unwrap();
    drop(release);
    daemon.wait_for("the disk answered after");
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert!(folder.read("12.cf32") == folder.read("b.cf32"));
}

#[test]
fn a_limit_on_file_size_ends_a_file_and_not_the_daemon() {
    let folder = tone_from("12:00:00", 60.0, "output = { type = 'file', path = 'a.wav' }");
    let mut limited = Command::new("sh");
    limited.args(["-c", "ulimit -f 600 && exec \"$0\" run ozyd.toml", env!("CARGO_BIN_EXE_ozyd")]);
    let mut daemon = Daemon::spawn(limited.current_dir(folder.path("")));
    daemon.wait_for("writing 2_a.wav");
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert!(daemon.log().contains("File too large") && wav_samples(folder.path("a.wav")) > 0);
}

struct SmallDisk(PathBuf);

impl Drop for SmallDisk {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(&self.0).status().ok();
    }
}

impl SmallDisk {
    /// Two mebibytes at `disk`.
    fn mount(folder: &Folder) -> Self {
        let disk = Self(folder.path("disk"));
        fs::create_dir(&disk.0).unwrap();
        let mounted = Command::new("mount").args(["-t", "tmpfs", "-o", "size=2m", "none"]).arg(&disk.0).status();
        assert!(mounted.unwrap().success());
        disk
    }
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_keep_that_is_larger_than_the_disk_keeps_the_newest_and_never_pauses() {
    let output = "{ type = 'file', path = 'disk/%S%3f.wav', every = 0.5, keep = '1 TB', min_free = '1.6 MB' }";
    let folder = tone_from("12:00:00", 8.0, &format!("output = {output}"));
    let _disk = SmallDisk::mount(&folder);
    let log = text(&folder.ozyd("run ozyd.toml", 0).stderr);
    assert!(log.contains("no room for all that `keep` allows") && !log.contains("paused"), "{log}");
    let names = folder.names("disk");
    // Ten files are all that `min_free` leaves room for.
    assert!((4..=10).contains(&names.len()) && names.last().unwrap() == "07500.wav", "{names:?}");
}

#[test]
fn a_file_that_is_removed_while_it_is_written_is_begun_again() {
    let folder = tone_from("12:00:00", 60.0, "output = { type = 'file', path = 'a.wav' }");
    let daemon = folder.run();
    daemon.wait_for("chain.a: writing");
    fs::remove_file(folder.path("a.wav")).unwrap();
    daemon.wait_for("it has been removed");
    wait_for_bytes(&folder, "a.wav", 1000);
}

#[test]
fn the_longest_names_that_check_allows_are_recorded() {
    let (wav, sigmf) = ("w".repeat(245), "s".repeat(238));
    let folder = tone_from(
        "12:00:00",
        2.0,
        &format!(
            "output = [{{ type = 'file', path = 'out/{wav}%S.wav', every = 1, keep = '1 h', then = ['true'] }}, \
         {{ type = 'file', path = 'out/{sigmf}%S.sigmf' }}]"
        ),
    );
    folder.ozyd("process ozyd.toml", 0);
    assert_eq!(folder.names("out").len(), 4);
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_leaves_whole_files_and_is_recovered_from() {
    let outputs = "{ type = 'file', path = 'disk/a.wav', min_free = 0 }, { type = 'file', path = 'b.wav' }";
    let folder = tone_from("12:00:00", 120.0, &format!("output = [{outputs}]"));
    let _disk = SmallDisk::mount(&folder);
    folder.write("disk/ballast", vec![0; (2 << 20) - 100_000]);

    let mut daemon = folder.run();
    daemon.wait_for("No space left on device");
    fs::remove_file(folder.path("disk/ballast")).unwrap();
    daemon.wait_for("recording again");
    assert_eq!(daemon.stop("TERM"), Some(0));

    let lost: usize = daemon.wait_for("chain.a: in all, ").split(' ').next().unwrap().parse().unwrap();
    assert_eq!(folder.names("disk"), ["2_a.wav", "a.wav"]);
    let kept = wav_samples(folder.path("disk/a.wav")) + wav_samples(folder.path("disk/2_a.wav"));
    assert_eq!(kept + lost, wav_samples(folder.path("b.wav")));
    folder.write("again.toml", "[source.a]\ntype = 'file'\npath = 'disk/a.wav'");
    assert!(text(&folder.ozyd("check again.toml", 0).stdout).contains("center 7.074 MHz"));
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_long_slot_goes_on_in_the_same_file_once_the_disk_has_room_again() {
    let slots = "{ type = 'file', path = 'disk/%H.sigmf-data', every = '1 h', min_free = 0 }";
    let folder = tone_from("12:00:00", 120.0, &format!("output = [{slots}, {{ type = 'file', path = 'all.cf32' }}]"));
    let _disk = SmallDisk::mount(&folder);
    folder.write("disk/ballast", vec![0; (2 << 20) - 200_000]);
    let mut daemon = folder.run();
    daemon.wait_for("No space left on device");
    fs::remove_file(folder.path("disk/ballast")).unwrap();
    daemon.wait_for("recording again");
    assert_eq!(daemon.stop("TERM"), Some(0));

    let lost: u64 = daemon.wait_for("chain.a: in all, ").split(' ').next().unwrap().parse().unwrap();
    let [gap] = &metadata(&folder, "disk/12").annotations[..] else { panic!("not one gap") };
    let mut expected = folder.read("all.cf32");
    expected[8 * gap.sample_start as usize..][..8 * lost as usize].fill(0);
    assert!(gap.sample_count == Some(lost) && folder.read("disk/12.sigmf-data") == expected);
}
