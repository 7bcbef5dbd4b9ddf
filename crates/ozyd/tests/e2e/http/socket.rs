//! Chains that are opened, retuned and closed over the WebSocket.

use std::io::{Read, Write};
use std::process::Command;

use ozyd_dsp::Hz;
use ozyd_protocols::frame::Flags;
use serde_json::json;
use tungstenite::Message;

use super::Server;
use crate::support::{Client, Daemon, eventually, level_dbfs, uninterrupted};

#[test]
fn a_retuned_chain_misses_no_sample_and_equals_a_configured_one() {
    let server = Server::start("[chain.steady]\nfrequency = '7.12 MHz'\noutput = { type = 'tcp', listen = 0 }");
    let mut steady = Client::connect(server.daemon.address("chain.steady"));
    let first = steady.next().unwrap();
    let mut socket = server.socket();
    assert_eq!(socket.tune(7, json!({ "frequency": 7_100_000 }))["receiver"]["name"], "rx1");
    let mut frames = vec![socket.frame(7)];
    assert_eq!(socket.tune(7, json!({ "frequency": "14 MHz" }))["code"], "uncovered");
    for frequency in [7_105_000, 7_110_000, 7_115_000, 7_120_000] {
        assert_eq!(socket.tune(7, json!({ "frequency": frequency }))["event"], "tuned");
    }
    let is_there = |frame: &&crate::support::Received| frame.header.frequency == Hz::new(7_120_000);
    while frames.iter().filter(is_there).count() < 10 {
        frames.push(socket.frame(7));
    }
    for pair in frames.windows(2) {
        let [before, after] = [pair[0].header, pair[1].header];
        assert_eq!(after.index, before.index + pair[0].values.len() as u64 / 2);
        assert!(after.flags.contains(Flags::PHASE_BREAK) || after.frequency == before.frequency);
    }

    let start = frames.iter().find(is_there).unwrap().header.index;
    let values: Vec<f32> = frames.iter().filter(is_there).flat_map(|frame| frame.values.clone()).collect();
    let skipped = 2 * (start - first.header.index) as usize - first.values.len();
    assert_eq!(steady.samples((skipped + values.len()) / 2).values[skipped..][..values.len()], values);
    assert!((level_dbfs(&values, 1000.0, 12e3) + 40.0).abs() < 0.02);
}

#[test]
fn audio_carries_its_level_and_goes_on_through_a_change_of_mode() {
    let server = Server::start("");
    let mut socket = server.socket();
    let tuned = socket.tune(1, json!({ "frequency": 7_120_000, "mode": "USB", "format": "ulaw", "gain": null }));
    assert_eq!((&tuned["passband"], &tuned["sample_rate"]), (&json!([200, 3000]), &json!(12_000)));
    let mut last = std::iter::repeat_with(|| socket.frame(1))
        .find(|frame| frame.header.levels.noise_dbfs_per_hz.is_some())
        .unwrap();
    assert!((last.header.levels.signal_dbfs.unwrap() + 40.0).abs() < 0.1);

    socket.tune(1, json!({ "frequency": 7_102_000, "mode": "lsb", "format": "ulaw", "passband": [-2500, -300] }));
    while last.header.frequency != Hz::new(7_102_000) {
        let frame = socket.frame(1);
        assert_eq!(frame.header.index, last.header.index + last.values.len() as u64);
        last = frame;
    }
    assert!((last.header.levels.signal_dbfs.unwrap() + 20.0).abs() < 0.1);
    assert_eq!(socket.send(r#"{"command": "close", "id": 1}"#)["event"], "closed");
    assert_eq!(server.status()["sources"]["hf"]["client_streams"], 0);
}

#[test]
fn audio_misses_no_sample_between_long_and_short_filters() {
    let server = Server::start("");
    let mut socket = server.socket();
    socket.tune(1, json!({ "frequency": 7_120_000, "mode": "usb" }));
    let mut last = socket.frame(1);
    for (frequency, mode) in (7_120_001..).zip(["cw", "am", "cw", "usb", "fm", "cw", "usb"]) {
        assert_eq!(
            socket.tune(1, json!({ "frequency": frequency, "mode": mode, "sample_rate": 12_000 }))["event"],
            "tuned"
        );
        while last.header.frequency != Hz::new(frequency) {
            let frame = socket.frame(1);
            assert_eq!(frame.header.index, last.header.index + last.values.len() as u64, "{mode}");
            last = frame;
        }
    }
}

#[test]
fn nonsense_is_answered_and_a_client_gets_no_more_than_its_share() {
    let server = Server::start("max_rate = '60 kHz'");
    let mut socket = server.socket();
    for nonsense in ["", "[]", r#"{"command": "tune"}"#, r#"{"command": "transmit", "id": 1}"#] {
        assert_eq!(socket.send(nonsense)["code"], "invalid");
    }
    let at = |rate: u32| json!({ "frequency": 7_100_000, "sample_rate": rate });
    assert_eq!(socket.tune(1, at(48_000))["event"], "tuned");
    assert_eq!(socket.tune(2, at(24_000))["code"], "limit");
    assert_eq!(socket.tune(1, at(24_000))["event"], "tuned");
    let opened = (2..40).filter(|&id| socket.tune(id, at(750))["event"] == "tuned").count();
    assert_eq!(opened, 31);

    socket.socket.send(Message::text(" ".repeat(5000))).unwrap();
    while uninterrupted(|| socket.socket.read()).is_ok() {}
    eventually("its streams to close", || (server.status()["sources"]["hf"]["client_streams"] == 0).then_some(()));
}

#[test]
#[ignore = "needs the machine to itself"]
fn clients_that_overload_the_engine_are_closed_before_a_configured_chain_loses_a_sample() {
    let server = Server::start("[chain.steady]\nfrequency = '7.12 MHz'");
    let ask = |_| {
        let (mut socket, mut answer) = (server.connect(), [0; 12]);
        socket
            .write_all(b"GET /api/stream?frequency=7100000&sample_rate=3000001&framing=framed HTTP/1.0\r\n\r\n")
            .unwrap();
        socket.read_exact(&mut answer).unwrap();
        answer.ends_with(b"200").then_some(socket)
    };
    let admitted: Vec<_> = (0..1000).map_while(ask).collect();
    assert!((1..1000).contains(&admitted.len()));
    // What was admitted fits, until other programs take most of the one core that is left to the daemon.
    let pin = ["--all-tasks", "--pid", "1", &server.daemon.id().to_string()];
    assert!(Command::new("taskset").args(pin).output().unwrap().status.success());
    let hogs = [(); 12].map(|()| Daemon::spawn(Command::new("taskset").args(["1", "sh", "-c", "while :; do :; done"])));
    server.daemon.wait_for("streams of clients were closed");
    drop(hogs);
    let source = eventually("the engine to recover", || {
        Some(server.status()["sources"]["hf"].clone()).filter(|source| source["load"].as_f64() < Some(0.5))
    });
    assert_eq!(source["lost_samples"], 0);
    assert!(source["client_streams"].as_u64() < Some(admitted.len() as u64));
}
