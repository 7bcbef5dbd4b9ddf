//! Replays of what a running daemon stored.

use std::io::Cursor;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_formats::read::read_own_wav;
use ozyd_formats::sigmf::Metadata;
use ozyd_protocols::frame::Flags;
use serde_json::json;

use super::super::rewind::joined;
use super::{ARCHIVE, Server, assert_same, floats, recordings};
use crate::support::{Daemon, Folder, Received, eventually, level_dbfs, text};

/// A simulated radio with -30 dBFS at 7.101 MHz, and the folder of a daemon that has no history in memory.
struct Station {
    _radio: Daemon,
    address: String,
}

impl Station {
    fn new() -> Self {
        let radio = Daemon::simulator("--tone 7.101M,-30");
        Self { address: radio.wait_for("listens on "), _radio: radio }
    }

    fn config(&self, keys: &str, tables: &str) -> String {
        let radio = format!("type = 'hpsdr'\naddress = '{}'\ntake_over = true\nhistory = 0", self.address);
        format!("[source.hf]\n{radio}\n{keys}\n{ARCHIVE}\n[server.http]\nlisten = 0\n{tables}")
    }
}

impl Server {
    /// The time after so many more `seconds` of samples from the radio.
    fn after(&self, seconds: f64) -> Timestamp {
        let frames = self.frames(&format!("mode=view&frequency={}&span=10000&duration={seconds}", self.center()));
        frames.last().unwrap().header.utc
    }

    fn center(&self) -> u64 {
        self.status()["sources"]["hf"]["receivers"][0]["center"].as_f64().unwrap() as u64
    }

    pub(super) fn reload(&self, config: &str) {
        let reloads = || self.daemon.log().matches("reloaded: ").count();
        let before = reloads();
        self.folder.write("ozyd.toml", config);
        self.daemon.signal("HUP");
        eventually("the reload", || (reloads() > before).then_some(()));
    }
}

#[test]
fn a_replay_runs_from_the_disk_through_memory_into_the_live_stream() {
    let station = Station::new();
    let chain =
        "[chain.a]\nfrequency = 7100300\ntransition = 100\noutput = { type = 'file', path = 'a.cf32', min_free = 0 }";
    let mut server = Server::run(Folder::new(&station.config("sample_rate = 48000\ncenter = '7.1 MHz'", chain)));
    let start = server.after(1.0);
    // The ring holds a little over two seconds.
    server.after(4.0);
    let mut socket = server.socket();
    socket.tune(1, json!({ "frequency": 7_100_300, "transition": 100, "start": start.to_string() }));
    let mut frames = vec![socket.frame(1)];
    assert!(frames[0].header.utc.duration_since(start).abs().as_secs_f64() < 2e-4);
    eventually("the replay to join", || {
        frames.extend((0..5).map(|_| socket.frame(1)));
        (server.replays() == 0).then_some(())
    });
    let end = server.after(0.3);
    while frames.last().unwrap().header.utc < end {
        frames.push(socket.frame(1));
    }
    server.after(0.3);
    assert_eq!(server.daemon.stop("TERM"), Some(0));
    let (first, values) = joined(&frames);
    assert_same(&values, &floats(&server.folder.read("a.cf32"))[2 * first..]);

    server
        .folder
        .write("play.toml", format!("[source.a]\ntype = 'file'\npath = '{}'", recordings(&server.folder)[0].display()));
    assert!(text(&server.folder.ozyd("check play.toml", 0).stdout).contains("raw frames"));
}

#[test]
fn a_replay_passes_a_kill_and_changes_of_centre_rate_and_gain() {
    let station = Station::new();
    let config = |rate: u32, center: &str, gain: i32| {
        station.config(&format!("sample_rate = {rate}\ncenter = '{center}'\ngain_db = {gain}\ncalibration_db = -7"), "")
    };
    let mut server = Server::run(Folder::new(&config(48_000, "7.1 MHz", 0)));
    let mut heard = vec![server.after(1.0)];
    server.after(1.5);
    server.daemon.stop("KILL");
    server.folder.write("ozyd.toml", config(96_000, "7.12 MHz", -10));
    let server = Server::run(server.folder);
    heard.push(server.after(1.0));
    server.after(0.5);
    // The frequency is not covered for a while.
    server.reload(&config(96_000, "14.1 MHz", -10));
    let away = server.after(1.0);
    server.after(0.5);
    for config in [config(96_000, "7.09 MHz", -10), config(48_000, "7.105 MHz", 0)] {
        server.reload(&config);
        heard.push(server.after(1.0));
        server.after(0.5);
    }
    heard.push(server.after(3.0));

    let seconds = |time: Timestamp| time.duration_since(heard[0]).as_secs_f64();
    let (mut socket, mut frames) = (server.socket(), Vec::<Received>::new());
    socket.tune(1, json!({ "frequency": 7_100_000, "start": heard[0].to_string() }));
    while server.replays() > 0 || frames.last().is_none_or(|frame| frame.header.utc < heard[4] + Duration::from_secs(1))
    {
        frames.push(socket.frame(1));
    }
    for pair in frames.windows(2) {
        let ([this, next], length) = ([&pair[0].header, &pair[1].header], pair[0].values.len() as u64 / 2);
        assert!(next.index >= this.index + length, "{this:?} {next:?}");
        let by_index = (next.index - this.index) as f64 / 12_000.0;
        let error = by_index - next.utc.duration_since(this.utc).as_secs_f64();
        assert!(error.abs() < 0.01 || next.flags.contains(Flags::TIME_STEP), "{this:?} {next:?}");
    }
    let at = |time: Timestamp| frames.iter().rfind(|frame| frame.header.utc <= time).unwrap();
    for (&time, gain) in heard.iter().zip([0.0, -10.0, -10.0, 0.0, 0.0]) {
        let Received { header, values } = at(time + Duration::from_millis(300));
        assert!((level_dbfs(values, 1000.0, 12_000.0) + 30.0 - gain).abs() < 0.5, "{header:?}");
        assert!(
            (header.levels.signal_dbfs.unwrap() + 37.0).abs() < 1.0 && header.flags.contains(Flags::DBM),
            "{header:?}"
        );
    }
    assert!(at(away).header.flags.contains(Flags::GAP));

    // In a file, every sample lies at its own time.
    let (duration, start) = (seconds(heard[4]).floor(), heard[0]);
    let wav = server.get(&format!("/api/download?frequency=7100000&start={start}&duration={duration}&type=wav"), &[]).1;
    let values = Vec::from_iter(hound::WavReader::new(&wav[..]).unwrap().into_samples::<f32>().map(Result::unwrap));
    assert_eq!(values.len(), 2 * 12_000 * duration as usize);
    let level = |time| level_dbfs(&values[2 * (seconds(time) * 12_000.0) as usize..][..2400], 1000.0, 12_000.0);
    assert!(heard[..4].iter().all(|&time| level(time) > -41.0) && level(away) == f64::NEG_INFINITY);
    let captures = read_own_wav(Cursor::new(&wav)).unwrap().1.captures;
    let gain_at =
        |time| captures.iter().rfind(|it| it.sample_start as f64 <= seconds(time) * 12_000.0).unwrap().gain_db;
    assert_eq!(Vec::from_iter(heard[..4].iter().copied().map(gain_at)), [0.0, -10.0, -10.0, 0.0].map(Some));

    let stored = std::fs::read(recordings(&server.folder)[0].with_extension("sigmf-meta")).unwrap();
    let stored: Metadata = serde_json::from_slice(&stored).unwrap();
    assert_eq!(stored.captures[0].clock_synchronized, ozyd_outputs::host_clock::is_synchronized());
}
