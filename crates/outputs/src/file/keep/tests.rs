//! Tests `keep` under a clock and on a disk that the test describes.

use tempfile::TempDir;

use super::earlier::DOUBT;
use super::*;
use crate::file::{Contents, PathTemplate};
use crate::{Shape, StreamInfo};
use ozyd_protocols::Format;

const DAY: Duration = Duration::from_secs(86_400);
const WEEK: Keep = Keep { age: Some(Duration::from_secs(7 * 86_400)), bytes: None };
const MEGABYTE: u64 = 1_000_000;

struct Rig(TempDir);

impl Rig {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn load(&self, live: bool, now: Now) -> KeptFiles {
        let path = PathTemplate::new(self.0.path(), "%S", &StreamInfo::example(Shape::Audio)).unwrap();
        let settings = Settings {
            min_free_bytes: 100 * MEGABYTE,
            ..Settings::example(self.0.path(), path, Contents::Samples(Format::F32))
        };
        KeptFiles::load(&settings, WEEK, live, &Supervisor::new(1), Counters::default(), now).unwrap()
    }

    fn write(&self, name: &str, bytes: u64) -> fs::File {
        let file = fs::File::create(self.0.path().join(name)).unwrap();
        file.set_len(bytes).unwrap();
        file
    }

    /// The files of a live output that has recorded ten files of a megabyte.
    fn recorded(&self, now: Now) -> KeptFiles {
        let mut kept_files = self.load(true, now);
        for name in "0123456789".split_terminator("").skip(1) {
            self.write(name, MEGABYTE);
            let files = [self.0.path().join(name)];
            kept_files.opened(&files).unwrap();
            kept_files.finished(&files, Timestamp::now(), None, now).unwrap();
        }
        kept_files
    }

    fn left(&self) -> String {
        "0123456789".chars().filter(|name| self.0.path().join(name.to_string()).exists()).collect()
    }
}

/// After `passed` has really passed, with a clock that says that `shown` has.
fn after(start: Now, passed: Duration, shown: Duration) -> Now {
    Now { elapsed: start.elapsed + passed, wall: start.wall + shown }
}

fn prune(kept_files: &mut KeptFiles, now: Now) {
    kept_files.prune(now.wall.try_into().unwrap(), 0, now);
}

#[test]
fn files_age_by_the_time_that_passes_and_not_by_the_clock() {
    let (rig, start) = (Rig::new(), Now::read());
    let mut kept_files = rig.recorded(start);
    prune(&mut kept_files, after(start, 6 * DAY, 14 * DAY));
    assert_eq!(rig.left(), "0123456789");
    prune(&mut kept_files, after(start, 7 * DAY, Duration::ZERO));
    assert_eq!(rig.left(), "");
}

#[test]
fn a_clock_that_is_ahead_at_a_start_has_time_to_be_set_right() {
    for (shown, left) in [(DOUBT, "0123456789"), (8 * DAY, "")] {
        let (rig, start) = (Rig::new(), Now::read());
        drop(rig.recorded(start));
        let mut kept_files = rig.load(true, after(start, Duration::ZERO, 8 * DAY));
        prune(&mut kept_files, after(start, DOUBT / 2, 8 * DAY));
        assert_eq!(rig.left(), "0123456789");
        prune(&mut kept_files, after(start, DOUBT, shown));
        assert_eq!(rig.left(), left);
    }
}

#[test]
fn a_list_is_taken_over_only_by_the_same_command_and_once_its_output_has_ended() {
    let (rig, start) = (Rig::new(), Now::read());
    let (first, late) = (rig.recorded(start), after(start, 8 * DAY, 8 * DAY));
    let mut second = rig.load(true, start);
    prune(&mut second, late);
    drop(first);
    prune(&mut rig.load(false, start), late);
    assert_eq!(rig.left(), "0123456789");
    prune(&mut second, late);
    prune(&mut second, after(late, DOUBT, DOUBT));
    assert_eq!(rig.left(), "");
}

#[test]
fn the_oldest_make_way_on_a_full_disk_but_never_in_vain_and_never_all() {
    let (rig, start) = (Rig::new(), Now::read());
    let mut kept_files = rig.recorded(start);
    let mut left_after = |free_megabytes, seconds| {
        let passed = Duration::from_secs(seconds);
        kept_files.make_way(free_megabytes * MEGABYTE, 1000, Timestamp::now(), after(start, passed, passed));
        rig.left()
    };
    assert_eq!(left_after(101, 0), "0123456789");
    assert_eq!(left_after(90, 0), "0123456789");
    assert_eq!(left_after(99, 0), "23456789");
    // The disk has yet to show the room.
    assert_eq!(left_after(99, 1), "23456789");
    assert_eq!([20, 40, 60].map(|seconds| left_after(99, seconds)), ["456789", "56789", "56789"]);
}

#[test]
fn a_list_of_version_1_is_taken_over_by_a_daemon_and_left_by_process() {
    let (rig, now) = (Rig::new(), Now::read());
    let line = |name: &str, days: u32| {
        let seconds = (Timestamp::now() - days * DAY).as_second();
        let end = Timestamp::from_second(seconds).unwrap();
        rig.write(name, 4).set_modified(end.into()).unwrap();
        let modified = format!(r#"{{"secs_since_epoch":{seconds},"nanos_since_epoch":0}}"#);
        format!(
            "\n{{\"files\":[\"{name}\"],\"state\":{{\"finished\":{{\"bytes\":4,\"modified\":{modified},\"end\":\"{end}\"}}}}}}"
        )
    };
    let old = rig.0.path().join(".ozyd/%S.files");
    fs::create_dir(old.parent().unwrap()).unwrap();
    fs::write(&old, [line("0", 9), line("1", 8), line("2", 6), line("3", 5), line("4", 1)].concat() + "\n{\"fi")
        .unwrap();
    rig.write("1", 5);

    prune(&mut rig.load(false, now), now);
    assert_eq!((&*rig.left(), old.exists()), ("01234", true));
    prune(&mut rig.load(true, now), now);
    assert_eq!((&*rig.left(), old.exists()), ("1234", false));
    prune(&mut rig.load(true, now), after(now, DOUBT, 3 * DAY));
    assert_eq!(rig.left(), "14");
}
