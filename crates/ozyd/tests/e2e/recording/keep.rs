//! `keep` removes only what its own output wrote and has finished with, and all of that.

use std::fs;

use super::tone_from;
use crate::support::{Folder, eventually, text};

fn output(path: &str, keys: &str) -> String {
    format!("{{ type = 'file', path = '{path}', every = 1, {keys} }}")
}

fn edit(folder: &Folder, from: &str, to: &str) {
    let config = text(&folder.read("ozyd.toml"));
    assert!(config.contains(from), "{config}");
    folder.write("ozyd.toml", config.replace(from, to));
}

/// Three seconds from noon.
fn processed(outputs: &[String]) -> Folder {
    let folder = tone_from("12:00:00", 3.0, &format!("output = [{}]", outputs.join(", ")));
    folder.ozyd("process ozyd.toml", 0);
    folder
}

/// Returns the log.
fn process_two_hours_later(folder: &Folder) -> String {
    edit(folder, "T12:", "T14:");
    text(&folder.ozyd("process ozyd.toml", 0).stderr)
}

#[test]
fn another_ozyd_with_the_same_path_removes_only_its_own() {
    let folder = tone_from("12:00:00", 2.0, &format!("output = {}", output("out/%H%M%S.wav", "keep = '7 d'")));
    let other = text(&folder.read("ozyd.toml")).replace("T12:", "T14:").replace("'7 d'", "0, then = ['true']");
    folder.write("other.toml", &other);
    edit(&folder, "sample_rate", "loop = true\nsample_rate");
    let mut daemon = folder.run();
    eventually("two files", || folder.path("out/120001.wav").exists().then_some(()));
    folder.ozyd("process other.toml", 0);
    assert_eq!(daemon.stop("TERM"), Some(0));
    let names = folder.names("out");
    assert!(names[0] == "120000.wav" && names.iter().all(|name| name.starts_with("12")), "{names:?}");

    folder.ozyd("run other.toml", 0);
    folder.write("ozyd.toml", other);
    folder.ozyd("process ozyd.toml", 0);
    assert!(folder.names("out").starts_with(&names));
}

#[test]
fn what_was_not_decoded_stays_within_a_bound() {
    let script = "case $0 in *02.wav) exit 1;; esac";
    let keys = format!("keep = 0, then = ['sh', '-c', '{script}', '{{path}}']");
    let folder = tone_from("12:00:00.5", 4.0, &format!("output = {}", output("out/%M%S.wav", &keys)));
    folder.ozyd("process ozyd.toml", 1);
    assert_eq!(folder.names("out"), ["0000.wav", "0002.wav", "0004.wav"]);

    let failing = output("out/%S%3f.wav", "keep = 0, then = ['false']").replace("every = 1", "every = 0.1");
    let folder = tone_from("12:00:00", 10.5, &format!("output = {failing}"));
    folder.ozyd("process ozyd.toml", 1);
    let names = folder.names("out");
    assert_eq!((names.len(), &*names[0]), (100, "00500.wav"));
}

#[test]
fn files_are_still_removed_after_the_frequency_or_the_path_has_changed() {
    let changes = [
        ("out/{frequency}/%H%M%S.wav", "frequency = '7.074 MHz'", "frequency = '7.0745 MHz'", "out/7074000"),
        ("{chain}/%H%M%S.wav", "frequency = '7.074 MHz'", "frequency = ['7.0745 MHz']", "a/120000.wav"),
        ("old/%F/%H%M%S.wav", "old/%F/", "new/", "old/2026-01-01"),
        ("out/%H%M%S.wav", "[chain.a]", "[chain.b]", "out/120002.wav"),
    ];
    for (path, from, to, old) in changes {
        let folder = processed(&[output(path, "keep = '1 h'")]);
        assert!(folder.path(old).exists());
        edit(&folder, from, to);
        let log = process_two_hours_later(&folder);
        assert!(!folder.path(old).exists() && log.contains("`keep` removed 2 files, up to"), "{path}: {log}");
    }
}

#[test]
fn a_frequency_that_leaves_a_list_leaves_its_files_to_the_nearest() {
    let folder = tone_from("12:00:00", 3.0, &format!("output = {}", output("{chain}/%H%M%S.wav", "keep = '1 h'")));
    edit(&folder, "frequency = '7.074 MHz'", "frequency = [7074000, 7074500]");
    folder.ozyd("process ozyd.toml", 0);
    edit(&folder, ", 7074500", "");
    process_two_hours_later(&folder);
    assert_eq!((folder.names("a_7074000").len(), folder.names("a_7074500").len()), (3, 0));
}

#[test]
fn an_output_that_is_taken_out_does_not_lose_its_files_to_another() {
    let [archive, brief] = [output("out/a%H%M%S.wav", "keep = '365 d'"), output("out/b%H%M%S.wav", "keep = '1 h'")];
    let folder = processed(&[archive.clone(), brief]);
    edit(&folder, &(archive + ", "), "");
    process_two_hours_later(&folder);
    assert_eq!(folder.names("out").join(" ").replace(".wav", ""), "a120000 a120001 a120002 b140000 b140001 b140002");
}

#[test]
fn the_list_moves_with_the_configuration_and_its_files() {
    let (old, new) = (processed(&[output("out/%H%M%S.wav", "keep = '1 h'")]), Folder::new(""));
    for name in ["ozyd.toml", "in.cf32", "out"] {
        fs::rename(old.path(name), new.path(name)).unwrap();
    }
    process_two_hours_later(&new);
    assert_eq!(new.names("out"), ["140000.wav", "140001.wav", "140002.wav"]);
}
