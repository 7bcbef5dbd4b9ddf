//! Files of a day, and Grape's datasets. Every server is on loopback.

mod grape;
mod sshd;

use std::fs;

use ozyd_formats::sigmf::SampleEvent;
use serde_json::{Value, json};

use crate::recording::{metadata, tone_from};
use crate::support::{Daemon, Folder, eventually, text};

/// Notes each file that it gets, unless a file `hang` tells it not to return.
const THEN: &str =
    "then = ['sh', '-c', 'test -e \"$1\"/../hang && exec sleep 100; basename \"$0\" >> \"$1\"/../got', '{path}', '..']";

fn rewrite(folder: &Folder, from: &str, to: &str) {
    folder.write("ozyd.toml", text(&folder.read("ozyd.toml")).replace(from, to));
}

fn length(folder: &Folder, name: &str) -> u64 {
    fs::metadata(folder.path(name)).map_or(0, |file| file.len())
}

fn wait_for_more(folder: &Folder, name: &str) {
    let before = length(folder, name);
    eventually(name, || (length(folder, name) > before).then_some(()));
}

#[test]
fn then_gets_a_long_slot_that_ended_while_the_daemon_was_down_and_again_if_it_was_stopped() {
    let output = format!("type = 'file', path = '%d.wav', every = '1 d', keep = 0, workdir = 'w/w', {THEN}");
    let folder = tone_from("12:00:00", 60.0, &format!("sample_rate = 100\noutput = {{ {output} }}"));
    let mut daemon = folder.run();
    daemon.wait_for("writing 01.wav");
    daemon.stop("KILL");

    rewrite(&folder, "01-01T", "01-02T");
    folder.write("hang", "");
    let mut daemon = folder.run();
    daemon.wait_for("writing 02.wav");
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert!(daemon.log().contains("01.wav at the next start"));

    rewrite(&folder, "01-02T", "01-04T");
    fs::remove_file(folder.path("hang")).unwrap();
    let mut daemon = folder.run();
    eventually("`keep` to remove both", || {
        (!folder.path("01.wav").exists() && !folder.path("02.wav").exists()).then_some(())
    });
    // A slot whose output has gone is finished too.
    rewrite(&folder, "%d.wav", "%m%d.wav");
    daemon.signal("HUP");
    eventually("the third", || (length(&folder, "got") > 14).then_some(()));
    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_eq!(text(&folder.read("got")), "01.wav\n02.wav\n04.wav\n");
}

#[test]
fn a_radios_day_is_one_file_through_a_change_of_gain_a_reload_and_sigkill() {
    let sim = Daemon::simulator("--tone 7.1001M");
    // So long a slot never ends during the test.
    let every = "every = '36500 d'";
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'hpsdr'\naddress = '{}'\nsample_rate = 48000\ncenter = 7.1e6\ngain_db = -10\ncalibration_db = 3\n\
         output = {{ type = 'file', path = 'raw%Y.sigmf-data', {every}, min_free = 1 }}\n\
         [chain.a]\nfrequency = 7.1e6\nsample_rate = 1000\n\
         output = {{ type = 'file', path = 'a%Y.sigmf-data', {every}, min_free = 1 }}",
        sim.wait_for("listens on ")
    ));
    let wait =
        || ["a1970.sigmf-data", "raw1970.sigmf-data"].repeat(2).iter().for_each(|name| wait_for_more(&folder, name));
    let mut daemon = folder.run();
    for (reloads, (from, to)) in
        [("gain_db = -10", "gain_db = 0"), ("min_free = 1", "min_free = 2")].into_iter().enumerate()
    {
        wait();
        rewrite(&folder, from, to);
        daemon.signal("HUP");
        eventually("the reload", || (daemon.log().matches("reloaded").count() > reloads).then_some(()));
    }
    wait();
    daemon.stop("KILL");
    let mut daemon = folder.run();
    wait();
    assert_eq!(daemon.stop("TERM"), Some(0));

    assert_eq!(folder.names("").len(), 5, "{:?}", folder.names(""));
    for name in ["a1970", "raw1970"] {
        let metadata = metadata(&folder, name);
        let (rate, time) =
            (metadata.global.sample_rate.unwrap(), |text: &str| text.parse::<jiff::Timestamp>().unwrap());
        let start = time(metadata.captures[0].datetime.as_ref().unwrap());
        for capture in &metadata.captures {
            let seconds = time(capture.datetime.as_ref().unwrap()).duration_since(start).as_secs_f64();
            assert!((seconds - capture.sample_start as f64 / rate).abs() < 0.02, "{metadata:#?}");
            assert!(capture.calibration_db == Some(3.0) && capture.clock_synchronized.is_some(), "{capture:?}");
        }
        let mut gains = Vec::from_iter(metadata.captures.iter().map(|capture| capture.gain_db.unwrap()));
        gains.dedup();
        assert_eq!(gains, [-10.0, 0.0]);
        let marked = |event| metadata.annotations.iter().filter(|mark| mark.event == Some(event)).count();
        assert!(marked(SampleEvent::Gap) >= 2 && marked(SampleEvent::PhaseBreak) >= 2, "{metadata:#?}");
    }
}

/// Plays `seconds` of raw frames at 100 S/s with these SigMF `captures`, the first of which is at 10 MHz and at `start`.
fn playing(start: &str, seconds: usize, mut captures: Value, rest: &str) -> Folder {
    let folder = Folder::new(&format!("[source.hf]\ntype = 'file'\npath = 'in.sigmf-meta'\n{rest}"));
    (captures[0]["core:datetime"], captures[0]["core:frequency"]) =
        (format!("2026-01-01T{start}Z").into(), 10e6.into());
    let frames = json!({
        "encoding": "cu8", "centers": [10e6], "frame_bytes": 2, "rows": 1, "header_bytes": 0, "row_stride": 2, "receiver_stride": 2,
    });
    let global = json!({ "core:datatype": "cu8", "core:sample_rate": 100, "ozyd:frames": frames });
    folder.write("in.sigmf-meta", json!({ "global": global, "captures": captures }).to_string());
    folder.write("in.sigmf-data", vec![200; 200 * seconds]);
    folder
}

#[test]
fn a_gain_that_changes_while_the_source_runs_is_stated_from_its_very_sample() {
    let captures = [(0, 20), (1250, 10)].map(|(start, db)| json!({ "core:sample_start": start, "ozyd:gain_db": db }));
    let output = |name| format!("output = {{ type = 'file', path = '{name}.sigmf-data' }}");
    let outputs = format!("{}\n[chain.a]\nfrequency = 10e6\nsample_rate = 10\n{}", output("raw"), output("a"));
    let folder = playing("12:00:00", 30, captures.into(), &outputs);
    folder.ozyd("process ozyd.toml", 0);
    for (name, change) in [("raw", 1250), ("a", 125)] {
        let captures = metadata(&folder, name).captures.into_iter();
        let stated = Vec::from_iter(captures.map(|it| (it.sample_start, it.gain_db, it.clock_synchronized)));
        assert_eq!(stated, [(0, Some(20.0), None), (change, Some(10.0), None)]);
    }
}

#[test]
fn a_day_that_ends_in_an_outage_is_finished_while_the_radio_is_still_away() {
    let captures = [(0, 0), (100, 360_000)]
        .map(|(start, index)| json!({ "core:sample_start": start, "core:global_index": index }));
    let file = format!("type = 'file', path = '%d.wav', every = '1 d', workdir = 'w/w', {THEN}");
    let outputs = format!("[{{ {file} }}, {{ type = 'grape', path = 'grape' }}]");
    let chain = format!("[chain.a]\nfrequency = 10e6\nsample_rate = 10\noutput = {outputs}");
    let folder = playing("23:59:48", 2, captures.into(), &chain);
    let daemon = folder.run();
    daemon.wait_for("finished grape/OBS2026-01-01T00-00");
    eventually("`then`", || (length(&folder, "got") > 0).then_some(()));
    assert_eq!(text(&folder.read("got")), "01.wav\n");
    assert!(hound::WavReader::open(folder.path("01.wav")).unwrap().duration() < 120);
}
