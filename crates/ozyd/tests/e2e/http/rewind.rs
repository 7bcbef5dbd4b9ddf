//! Chains, views and files from the past.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags};
use serde_json::json;

use super::Server;
use crate::support::{Daemon, Folder, Received, eventually, level_dbfs, text, uninterrupted};

impl Server {
    pub(super) fn seconds(&self) -> f64 {
        let source = &self.status()["sources"]["hf"];
        source["samples"].as_f64().unwrap() / source["sample_rate"].as_f64().unwrap()
    }

    pub(super) fn wait_until(&self, seconds: f64) {
        eventually("the source to get there", || (self.seconds() >= seconds).then_some(()));
    }

    pub(super) fn frames(&self, query: &str) -> Vec<Received> {
        let (status, body) = self.get(&format!("/api/stream?framing=framed&{query}"), &[]);
        assert_eq!(status, 200, "{}", text(&body));
        frame::split(&body).map(|(frame, _)| frame.into()).collect()
    }

    pub(super) fn replays(&self) -> usize {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.daemon.id())).unwrap().flatten();
        threads.filter(|thread| std::fs::read(thread.path().join("comm")).is_ok_and(|name| name == b"replay\n")).count()
    }
}

/// The first index and all the values of frames that must follow one another.
#[track_caller]
pub(super) fn joined(frames: &[Received]) -> (usize, Vec<f32>) {
    let (first, mut values) = (frames[0].header, Vec::new());
    for frame in frames {
        assert_eq!(frame.header.index, first.index + (values.len() / first.format.parts()) as u64);
        assert_eq!(frame.header.flags - Flags::PHASE_BREAK, Flags::empty());
        values.extend(&frame.values);
    }
    (first.index as usize, values)
}

#[test]
fn a_chain_from_the_past_equals_one_that_ran_all_along_before_and_after_it_joins() {
    let chains = [
        (2, "cf32", json!({ "frequency": 7_100_300, "sample_rate": 11_025, "transition": 30 })),
        (1, "f32", json!({ "frequency": 7_100_300, "mode": "usb", "gain": 0 })),
    ];
    let configured = (0..).zip(&chains).map(|(number, (_, format, keys))| {
        let output = format!("output = {{ type = 'file', path = '{number}.{format}', min_free = 0 }}");
        format!("[chain.c{number}]\n{}{output}\n", toml::to_string(keys).unwrap())
    });
    let mut server = Server::start(&String::from_iter(configured));
    server.wait_until(3.0);
    let mut heard = Vec::new();
    for (_, _, keys) in &chains {
        let (mut socket, mut keys, before) = (server.socket(), keys.clone(), server.seconds());
        keys["start"] = json!("-1.5s");
        let rate = socket.tune(1, keys)["sample_rate"].as_f64().unwrap();
        let (after, mut frames) = (server.seconds(), vec![socket.frame(1)]);
        assert!((before - 1e-9..after + 1e-3).contains(&(frames[0].header.index as f64 / rate + 1.5)));
        eventually("the replay to join", || {
            frames.extend((0..5).map(|_| socket.frame(1)));
            (server.replays() == 0).then_some(())
        });
        let end = (server.seconds() + 0.3) * rate;
        while frames.last().unwrap().header.index < end as u64 {
            frames.push(socket.frame(1));
        }
        heard.push(joined(&frames));
    }
    assert_eq!(server.daemon.stop("TERM"), Some(0));
    for (number, ((parts, format, _), (first, values))) in chains.iter().zip(heard).enumerate() {
        let all_along = Vec::from_iter(Format::F32.numbers(&server.folder.read(&format!("{number}.{format}"))));
        let expected = &all_along[parts * first..][..values.len()];
        let worst = values.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(worst < 1e-7, "{worst} beside a tone of 0.1");
    }
}

#[test]
fn views_arrive_filled_with_history_and_go_on_live() {
    let server = Server::start("");
    server.wait_until(2.0);
    for span in [96_000, 2000] {
        let (mut socket, opened) = (server.socket(), server.seconds());
        let keys = json!({ "mode": "view", "frequency": 7_101_000, "span": span, "pixels": 500, "history": "1 h" });
        socket.tune(1, keys);
        let mut rows = vec![socket.frame(1)];
        eventually("the replay to join", || {
            rows.push(socket.frame(1));
            (server.replays() == 0).then_some(())
        });
        let end = (10.0 * server.seconds()) as usize + 3;
        rows.extend((rows.len()..end).map(|_| socket.frame(1)));
        // A narrow view begins once its window lies within the source.
        let first = rows[0].header.index;
        assert!((first as f64) < 10.0 * opened - 10.0);
        assert!((first..).zip(&rows).all(|(index, row)| row.header.index == index));
        for row in &rows[1..] {
            assert!((row.values.iter().copied().fold(f32::MIN, f32::max) + 20.0).abs() < 1.0, "{:?}", row.header);
        }
    }
}

#[test]
fn a_paced_chain_stays_behind_and_ends_with_its_client() {
    let server = Server::start("");
    server.wait_until(2.0);
    let (mut socket, began) = (server.socket(), Instant::now());
    socket.tune(1, json!({ "frequency": 7_100_000, "mode": "usb", "start": "-2s", "pace": "real" }));
    let (_, audio) = joined(&Vec::from_iter((0..60).map(|_| socket.frame(1))));
    assert!(audio.len() as f64 / 12_000.0 < began.elapsed().as_secs_f64() + 0.4);
    assert_eq!(server.replays(), 1);
    drop(socket);
    eventually("the replay to end", || (server.replays() == 0).then_some(()));
}

fn demo(history: &str) -> Folder {
    Folder::new(&format!("[source.hf]\ntype = 'demo'\nhistory = '{history}'\n[server.http]\nlisten = 0"))
}

#[test]
fn what_is_not_held_or_cannot_be_is_refused() {
    assert!(text(&demo("100 s").ozyd("check ozyd.toml", 0).stdout).contains("100.0 s, in a ring of"));
    assert!(text(&demo("300 d").ozyd("check ozyd.toml", 2).stderr).contains("use at most"));
    let server = Server::run(demo("1 s"));
    server.wait_until(1.5);
    for (keys, cause) in [
        ("start=-1.2s", "the oldest time held is 20"),
        ("start=2001-01-01T00:00:00Z", "the oldest time held is 20"),
        ("start=2999-01-01T00:00:00Z", "outside the history"),
        ("start=yesterday", "such as -30s"),
        ("start=-1s&history=1s", "both given"),
    ] {
        server.assert_refuses(&format!("/api/stream?frequency=7100000&{keys}"), &[], 400, cause);
    }
    server.assert_refuses("/api/download?frequency=7100000&duration=1s", &[], 400, "needs `start`");
    let cat = |start, code| {
        server.folder.ozyd(&format!("cat {} -f 7.1M --start {start} --duration 1s", server.address), code)
    };
    assert_eq!(cat("-1s", 0).stdout.len(), 8 * 12_000);
    assert!(text(&cat("-1min", 1).stderr).contains("oldest time held"));
}

#[test]
fn a_replay_that_is_overtaken_gets_a_marked_gap_which_is_nobody_elses() {
    let server = Server::run(demo("1 s"));
    server.wait_until(1.0);
    // Far more than the kernel buffers, and left unread for longer than the ring lasts.
    let (mut socket, mut answer) = (server.connect(), Vec::new());
    let query = "frequency=7100000&sample_rate=1536000&start=-1s&duration=4s&framing=framed&pace=real";
    socket.write_all(format!("GET /api/stream?{query} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    uninterrupted(|| socket.peek(&mut [0])).unwrap();
    server.wait_until(server.seconds() + 6.5);
    socket.read_to_end(&mut answer).unwrap();
    let body = &answer[answer.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4..];
    let frames = Vec::from_iter(frame::split(body).map(|(frame, _)| frame));
    assert!(frames.windows(2).all(|pair| pair[0].header.index + pair[0].samples() as u64 == pair[1].header.index));
    let is_silent = |frame: &frame::Frame| frame.values().all(|value| value == 0.0);
    assert!(!is_silent(&frames[0]) && frames.iter().any(is_silent));
    assert!(frames.iter().all(|frame| !is_silent(frame) || frame.header.flags.contains(Flags::GAP)));
    assert_eq!(server.status()["sources"]["hf"]["lost_samples"], 0);
}

#[test]
fn a_spare_receivers_past_is_heard_up_to_its_retune_and_no_further() {
    let radio = Daemon::simulator("--tone 14.075M,-30 --tone 21.075M,-10");
    let keys = "type = 'hpsdr'\nsample_rate = 48000\ncenter = '7.1 MHz'\nspare_receivers = 1";
    let address = radio.wait_for("listens on ");
    let server =
        Server::run(Folder::new(&format!("[source.hf]\n{keys}\naddress = '{address}'\n[server.http]\nlisten = 0")));
    let mut owner = server.socket();
    owner.tune(1, json!({ "frequency": 14_074_000 }));
    let start = Vec::from_iter((0..20).map(|_| owner.frame(1)))[5].header;
    owner.tune(1, json!({ "frequency": 21_074_000 }));
    let duration = server.seconds() + 1.0 - start.index as f64 / 12_000.0;

    let frames = server.frames(&format!("frequency=14074000&start={}&duration={duration:.1}", start.utc));
    assert_eq!(frames[0].header.index, start.index);
    assert!((level_dbfs(&frames[0].values, 1000.0, 12_000.0) + 30.0).abs() < 0.5);
    assert!(frames.iter().flat_map(|frame| &frame.values).all(|value| value.abs() < 0.04));
    assert!(frames.last().unwrap().header.flags.contains(Flags::GAP));
    server.assert_refuses(&format!("/api/stream?frequency=21074000&start={}", start.utc), &[], 400, "at that time");
}

#[test]
fn a_downloaded_box_reads_back_with_its_frequency_time_and_level() {
    let server = Server::start("");
    let start = server.frames("frequency=7100000&duration=0.01s")[0].header.utc + Duration::from_millis(100);
    server.wait_until(server.seconds() + 1.0);
    for kind in ["sigmf", "wav"] {
        let path = format!("/api/download?frequency=7120500&sample_rate=4000&start={start}&duration=0.75s&type={kind}");
        let output = "output = { type = 'file', path = 'out.sigmf-data', min_free = 0 }";
        let chain = format!("[chain.a]\nfrequency = 7121000\nsample_rate = 1000\n{output}");
        let folder = Folder::new(&format!("[source.box]\ntype = 'file'\npath = 'box.{kind}'\n{chain}"));
        folder.write(&format!("box.{kind}"), server.get(&path, &[]).1);
        let log = text(&folder.ozyd("process ozyd.toml", 0).stderr);
        assert!(!log.contains("WARN"), "{log}");
        let values = Vec::from_iter(Format::Cf32.numbers(&folder.read("out.sigmf-data")));
        assert_eq!(values.len(), 2 * 750);
        assert!((level_dbfs(&values[400..1000], 0.0, 1000.0) + 40.0).abs() < 0.05);
        let stated = ozyd_formats::read::read_sigmf(&folder.read("out.sigmf-meta")).unwrap();
        assert!(stated.captures[0].utc.unwrap().duration_since(start).as_secs_f64().abs() < 1.0 / 4000.0);
    }
}
