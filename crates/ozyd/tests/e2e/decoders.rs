//! `then` and `exec`, with small shell scripts for decoders.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::recording::tone_from;
use crate::support::{Daemon, Folder, eventually, is_running, text};

/// A file output with slots of a second, which runs `script` with the file as `$0`.
fn then(script: &str, keys: &str) -> String {
    format!(
        "{{ type = 'file', path = 'out/%M%S.wav', every = 1, then = ['sh', '-c', '''{script}''', '{{path}}']{keys} }}"
    )
}

fn exec(script: &str, keys: &str) -> String {
    format!("{{ type = 'exec', command = ['sh', '-c', '''{script}''']{keys} }}")
}

pub fn entries(folder: &Folder, name: &str) -> Vec<Value> {
    text(&folder.read(name)).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn lines(folder: &Folder) -> Vec<String> {
    entries(folder, "log.jsonl").iter().map(|entry| entry["line"].as_str().unwrap().into()).collect()
}

#[test]
fn whole_slots_are_decoded_with_their_arguments_as_text() {
    let command = r#"['printf', '%s|%s|%s|%s\n', '{path}', '{chain}', '{frequency_mhz}', '$(touch x); "*']"#;
    let output = format!("{{ type = 'file', path = 'o ut/%M%S.wav', every = 2, then = {command}, log = 'log.jsonl' }}");
    let folder = tone_from("12:00:01", 6.0, &format!("output = {output}"));
    let log = text(&folder.ozyd("process ozyd.toml", 0).stderr);

    assert_eq!(folder.names("o ut"), ["0000.wav", "0002.wav", "0004.wav", "0006.wav"]);
    let line = |name| format!("{}|a|7.074|$(touch x); \"*", folder.path("o ut").join(name).display());
    assert_eq!(lines(&folder), [line("0002.wav"), line("0004.wav")]);
    assert!(log.contains(&format!("chain.a 7.074 MHz 2026-01-01T12:00:04.000Z printf: {}", line("0004.wav"))), "{log}");
    assert!(log.contains("runs=2 failed=0 timed_out=0 skipped=0 partial=2"), "{log}");
    let entry = &entries(&folder, "log.jsonl")[0];
    assert!(entry["chain"] == "a" && entry["frequency"] == 7_074_000.0 && entry["time"] == "2026-01-01T12:00:02.000Z");
}

#[test]
fn process_waits_for_a_niced_decoder_whose_folder_lasts_and_keep_waits_too() {
    let script = "test -s $0 && echo >> table && echo $(wc -l < table) $(nice)";
    let folder = tone_from("12:00:00", 20.0, &format!("output = {}", then(script, ", keep = 0, log = 'log.jsonl'")));
    folder.ozyd("process ozyd.toml", 0);
    folder.ozyd("process ozyd.toml", 0);
    let own: i32 = text(&Command::new("nice").output().unwrap().stdout).trim().parse().unwrap();
    let niced = (own.max(0) + 10).min(19);
    assert_eq!(lines(&folder), (1..=40).map(|run| format!("{run} {niced}")).collect::<Vec<_>>());
    assert!(folder.names("out").is_empty());
}

#[test]
fn the_pool_bounds_how_many_run_at_once() {
    let script = "mkdir ../../../busy && sleep 0.05 && rmdir ../../../busy && echo alone";
    let outputs = ["a", "b", "c"].map(|name| then(script, ", log = 'log.jsonl'").replace("out/", &format!("{name}/")));
    let folder = tone_from("12:00:00", 3.0, &format!("output = [{}]", outputs.join(", ")));
    folder.write("ozyd.toml", format!("decoders = 1\n{}", text(&folder.read("ozyd.toml"))));
    folder.ozyd("process ozyd.toml", 0);
    assert_eq!(lines(&folder), ["alone"; 9]);
}

#[test]
fn decoders_that_hang_in_every_place_cost_a_healthy_one_no_run() {
    let output = |(name, script)| then(script, ", log = 'log.jsonl'").replace("out/", &format!("{name}/"));
    let outputs = [("a", "sleep 600"), ("b", "sleep 600"), ("c", "echo healthy $(basename $0)")].map(output);
    let folder = tone_from("12:00:00", 60.0, &format!("output = [{}]", outputs.join(", ")));
    folder.write("ozyd.toml", format!("decoders = 2\n{}", text(&folder.read("ozyd.toml"))));
    folder.run().wait_for("healthy 0004");
    assert_eq!(lines(&folder)[..4], [0, 1, 2, 3].map(|slot| format!("healthy 000{slot}.wav")));
}

#[test]
fn a_log_pauses_below_min_free_and_one_that_cannot_be_written_fails_the_run() {
    let output = exec("echo hello; cat > /dev/null", ", log = 'log.jsonl', min_free = '900 PB'");
    let folder = tone_from("12:00:00", 60.0, &format!("output = {output}"));
    folder.run().wait_for("`min_free` (900.0 PB); the decoder's log is paused");
    assert!(!folder.path("log.jsonl").exists());

    let folder =
        tone_from("12:00:00", 2.0, &format!("output = {}", then("echo spot", ", keep = 0, log = 'in.cf32/log'")));
    assert!(text(&folder.ozyd("process ozyd.toml", 1).stderr).contains("printed what its `log` could not take"));
    assert_eq!(folder.names("out").len(), 2);
}

#[test]
fn a_decoder_that_hangs_or_fails_is_counted_and_leaves_no_children() {
    let script = "case $0 in *0000.wav) sleep 600 & echo $!; wait;; *) echo bad >&2; exit 3;; esac";
    let folder = tone_from("12:00:00", 2.0, &format!("output = {}", then(script, ", timeout = 3, log = 'log.jsonl'")));
    let log = text(&folder.ozyd("process ozyd.toml", 1).stderr);
    assert!(log.contains("error: 2 of 2 runs of decoders failed"), "{log}");
    assert!(log.contains("timed out after 3s") && log.contains("runs=2 failed=1 timed_out=1"), "{log}");
    let [grandchild, complaint] = &lines(&folder)[..] else { panic!("{log}") };
    assert_eq!(complaint, "bad");
    eventually("the grandchild to end", || (!is_running(grandchild)).then_some(()));
}

#[test]
fn a_stuck_decoder_costs_only_decodes_and_no_child_outlives_the_daemon() {
    let script = "trap '' TERM; sleep 600 & echo pids $$ $!; wait";
    let outputs = [then(script, "").replace("%S.wav', every = 1", "%S%3f.wav', every = 0.1"), exec(script, "")];
    // The `exec` program never reads, so once its pipe is full, a stop has to drop samples.
    for (signal, code) in [("TERM", Some(1)), ("KILL", None)] {
        let folder = tone_from("12:00:00", 60.0, &format!("output = [{}]", outputs.join(", ")));
        let mut daemon = folder.run();
        daemon.wait_for("files behind, so 1 were skipped");
        let pids = eventually("both decoders", || {
            let log = daemon.log();
            let pids =
                log.lines().filter_map(|line| line.split_once("sh: pids ")).flat_map(|(_, pids)| pids.split(' '));
            Some(pids.map(String::from).collect::<Vec<_>>()).filter(|pids| pids.len() == 4)
        });
        eventually("more than a pipe holds", || (folder.names("out").len() >= 35).then_some(()));
        assert!(pids.iter().all(|pid| is_running(pid)));
        assert_eq!(daemon.stop(signal), code);
        eventually("the children to end", || (!pids.iter().any(|pid| is_running(pid))).then_some(()));
    }
}

#[test]
fn a_decoder_that_leaves_its_process_group_does_not_outlive_the_daemon() {
    let output = exec("exec timeout 100 sh -c 'echo pid $$; sleep 100' # in a group of its own", "");
    let folder = tone_from("12:00:00", 60.0, &format!("output = {output}"));
    let mut daemon = folder.run();
    let pid = daemon.wait_for("sh: pid ");
    assert_eq!(daemon.stop("KILL"), None);
    eventually("the decoder to end", || (!is_running(&pid)).then_some(()));
}

#[test]
fn what_left_its_session_is_reaped_or_ends_with_the_daemon_but_an_inherited_child_stays() {
    let script = "(setsid true & echo brief $!); setsid sh -c 'sleep 100 & echo lasting $$ $!; wait' & cat > /dev/null";
    let folder = tone_from("12:00:00", 60.0, &format!("output = {}", exec(script, "")));
    let start = ["-c", "sleep 100 & echo inherited $!; exec $0 run ozyd.toml", env!("CARGO_BIN_EXE_ozyd")];
    let mut daemon = Daemon::spawn(Command::new("sh").args(start).current_dir(folder.path(".")));
    let [inherited, brief, lasting] = ["inherited ", "sh: brief ", "sh: lasting "].map(|it| daemon.wait_for(it));
    eventually("the zombie to go", || (!Path::new("/proc").join(&brief).exists()).then_some(()));
    assert!(lasting.split(' ').all(is_running));
    assert_eq!(daemon.stop("TERM"), Some(0));
    eventually("the orphans to end", || (!lasting.split(' ').any(is_running)).then_some(()));
    assert!(is_running(&inherited));
    Command::new("sh").args(["-c", "kill $0", &inherited]).status().unwrap();
}

#[test]
fn exec_gets_every_sample_and_process_waits_for_its_last_word() {
    let output = exec(
        "sleep 0.5; cat > got; sleep 0.2; printf 'done {sample_rate}'",
        ", workdir = '{chain}', log = 'log.jsonl'",
    );
    let folder = tone_from("12:00:00", 30.0, &format!("output = [{output}, {{ type = 'file', path = 'a.cf32' }}]"));
    folder.ozyd("process ozyd.toml", 0);
    assert!(folder.read("a/got") == folder.read("a.cf32"));
    assert_eq!(lines(&folder), ["done 12000"]);
}

#[test]
fn an_exec_program_that_fails_or_hangs_ends_process_but_run_starts_it_again() {
    for (script, trouble) in [("echo up; exit 3", "failed (exit status: 3)"), ("echo up; sleep 600", "timed out")] {
        let folder = tone_from("12:00:00", 120.0, &format!("output = {}", exec(script, ", timeout = 1")));
        assert!(text(&folder.ozyd("process ozyd.toml", 1).stderr).contains(trouble));
        let mut daemon = folder.run();
        daemon.wait_for(trouble);
        eventually("a second start", || (daemon.log().matches("sh: up").count() >= 2).then_some(()));
        assert_eq!(daemon.stop("TERM"), Some(0));
    }
}

#[test]
fn a_missing_program_is_named_before_anything_is_recorded() {
    let folder = tone_from("12:00:00", 1.0, "output = { type = 'file', path = 'a.wav', then = ['./absent'] }");
    assert!(text(&folder.ozyd("check ozyd.toml", 0).stdout).contains("warning: cannot find the program"));
    assert!(text(&folder.ozyd("run ozyd.toml", 1).stderr).contains("cannot find the program"));
    assert!(!folder.path("a.wav").exists());
}
