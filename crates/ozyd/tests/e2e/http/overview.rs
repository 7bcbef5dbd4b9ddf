//! The overview: from samples to the command line and the API.

use std::fs::{self, File};
use std::io::Cursor;
use std::process::Command;

use ozyd_dsp::Complex64;
use ozyd_protocols::frame::{self, Flags};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::Server;
use crate::support::{Daemon, Folder, Received, cf32, eventually, text, tone};

const ARCHIVE: &str = "[source.hf.archive]\npath = 'archive'\nkeep = 0\nmin_free = 0";

impl Server {
    fn overview(&self, query: &str) -> Vec<Received> {
        let (status, body) = self.get(&format!("/api/overview?format=f32&{query}"), &[]);
        if status == 200 { frame::split(&body).map(|(frame, _)| frame.into()).collect() } else { Vec::new() }
    }

    #[track_caller]
    fn wait_for_health(&self, words: &str) {
        eventually(words, || text(&self.get("/healthz", &[]).1).contains(words).then_some(()));
    }
}

/// Processes 12 s of white noise of this density, under carriers in a third of the band from 7.09 to 7.1 MHz. With them
/// comes -60 dBFS at 7.105 MHz for 200 ms, across the border between two rows.
fn process(folder: &Folder, start: &str, center: f64, rate: f64, dbfs_per_hz: f64) {
    let (mut random, reach) = (SmallRng::seed_from_u64(1), (1.5 * rate * 10f64.powf(dbfs_per_hz / 10.0)).sqrt());
    let mut carriers = Vec::from_iter((0..5).map(|n| tone(7_090_300.0 + 700.0 * f64::from(n) - center, -30.0, rate)));
    let second =
        Vec::from_iter((0..rate as usize).map(|_| carriers.iter_mut().flat_map(Iterator::next).sum::<Complex64>()));
    let samples = (0..12 * second.len()).zip(tone(7_105_000.0 - center, -60.0, rate)).map(|(n, burst)| {
        let noise = Complex64::new(random.random_range(-reach..reach), random.random_range(-reach..reach));
        second[n % second.len()] + noise + burst * f64::from((4.87..5.07).contains(&(n as f64 / rate)))
    });
    folder.write("air.cf32", cf32(samples));
    let source =
        format!("type = 'file'\npath = 'air.cf32'\nsample_rate = {rate}\ncenter = {center}\nstart_time = {start}");
    folder.write("ozyd.toml", format!("[source.hf]\n{source}\n{ARCHIVE}"));
    folder.ozyd("process ozyd.toml", 0);
}

#[test]
fn a_processed_burst_shows_in_its_day_and_the_noise_is_true_at_any_rate() {
    let folder = Folder::new("");
    process(&folder, "2020-03-01T13:37:00Z", 7.1e6, 48e3, -120.0);
    process(&folder, "2020-03-02T13:37:00Z", 7.11e6, 64e3, -131.5);

    assert!(text(&folder.ozyd("check ozyd.toml", 0).stdout).contains("the overview takes 48.9 MB a day"));
    let compared = "noise ozyd.toml --low 7.09M --high 7100k --day 2020-03-02 --compare 2020-03-01";
    let output = folder.ozyd(compared, 0);
    let csv = text(&output.stdout);
    let [heading, line] = Vec::from_iter(csv.lines().map(|line| Vec::from_iter(line.split(',')))).try_into().unwrap();
    assert_eq!((heading[1], line[0], line[2]), ("noise_dbfs_per_hz", "2020-03-02T13:36:00Z", "2020-03-01T13:36:00Z"));
    for (cell, truth) in [(1, -131.5), (3, -120.0), (4, -11.5)] {
        assert!((line[cell].parse::<f64>().unwrap() - truth).abs() < 0.2, "{csv}");
    }
    assert!(text(&output.stderr).contains("dB below"));
    assert!(text(&folder.ozyd("noise ozyd.toml --day 2020-03-09", 1).stderr).contains("from 2020-03-01T13:37:00Z"));
    assert!(text(&folder.ozyd("noise ozyd.toml --start 2020-03-02 --end 2020-03-01", 2).stderr).contains("`end`"));

    folder.ozyd("overview ozyd.toml --day 2020-03-01 -o day.png", 0);
    folder.ozyd("overview ozyd.toml --day 2020-03-02 -o day.png", 1);
    let mut reader = png::Decoder::new(Cursor::new(folder.read("day.png"))).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    // The waterfall begins 130 pixels from the left and 72 from the top, with a line for every two minutes.
    let red = |hertz: usize, minute: usize| {
        pixels[3 * ((72 + minute / 2) * width + 130 + (hertz - 7_076_000) * 1024 / 48_000)]
    };
    assert!(red(7_105_000, 13 * 60 + 37) > red(7_115_000, 13 * 60 + 37) + 100);

    let source = "type = 'demo'\nsample_rate = 48000\ncenter = 14e6";
    folder.write("ozyd.toml", format!("[source.hf]\n{source}\n{ARCHIVE}\n[server.http]\nlisten = 0"));
    let server = Server::run(folder);
    assert_eq!(text(&server.get("/api/noise?low=7.09M&high=7100k&day=2020-03-02&compare=2020-03-01", &[]).1), csv);
    // The burst is a sixtieth of the signal.
    for (level, dbfs) in [("peak", -60.0), ("mean", -77.7)] {
        let rows = server.overview(&format!("day=2020-03-01&low=7104k&high=7106k&pixels=21&level={level}"));
        assert_eq!(rows[0].header.utc.to_string(), "2020-03-01T13:36:00Z");
        assert!((rows[0].values[10] - dbfs).abs() < 0.4 && rows[0].values[3] < -90.0, "{:?}", rows[0].values);
        assert!(rows[1..].iter().all(|row| row.header.flags == Flags::GAP && row.values[10] == -240.0));
    }
    for absurd in
        ["interval=1s&duration=365d", "pixels=99999999", "start=-9999d&end=9999-01-01&interval=1h", "low=2&high=1"]
    {
        assert_eq!(server.get(&format!("/api/overview?{absurd}"), &[]).0, 400, "{absurd}");
    }

    let file = server.folder.path("archive/overview/rx1_7076000_48000_1024/2min/20200301T133600Z.rows");
    File::options().write(true).open(&file).unwrap().set_len(1000).unwrap();
    assert!((server.overview("day=2020-03-01&low=7104k&high=7106k&pixels=21")[0].values[10] + 60.0).abs() < 0.4);
    server.wait_for_health("a file of its overview is damaged");
    server.daemon.wait_for("20200301T133600Z.rows");
    assert_eq!(server.get("/api/noise?day=2020-03-02", &[]).0, 200);

    let guests = "\nmember_password = 'correct horse'\n[server.http.guests]\npast = false";
    server.folder.write("ozyd.toml", text(&server.folder.read("ozyd.toml")) + guests);
    drop(server.daemon);
    let server = Server::run(server.folder);
    for path in ["/api/noise", "/api/overview", "/api/overview?format=u8"] {
        server.assert_refuses(path, &[], 403, "the past is");
    }
}

#[test]
fn levels_are_the_same_dbm_through_a_kill_and_changes_of_gain_and_centre() {
    let sim = Daemon::spawn(Command::new(env!("CARGO_BIN_EXE_ozyd")).args([
        "sim",
        "--listen",
        "127.0.0.1:0",
        "--tone",
        "7.1015M",
    ]));
    let radio = format!(
        "type = 'hpsdr'\naddress = '{}'\nsample_rate = '48k'\ncalibration_db = -13",
        sim.wait_for("listens on ")
    );
    let config = |keys: &str| format!("[source.hf]\n{radio}\n{keys}\n{ARCHIVE}\n[server.http]\nlisten = 0");
    let rows_of = |server: &Server, band: &str| {
        let mut rows = server.overview(&format!("start=-1h&interval=5s&level=mean&pixels=16&{band}"));
        rows.retain(|row| row.values[8] > -240.0);
        rows
    };
    let mut server = Server::run(Folder::new(&config("center = 7.1e6\ngain_db = 0")));
    eventually("a row", || rows_of(&server, "low=7077k&high=7078k").pop());
    server.daemon.stop("KILL");

    server.folder.write("ozyd.toml", config("center = 7.11e6\ngain_db = -17"));
    let server = Server::run(server.folder);
    eventually("a row", || rows_of(&server, "low=7130k&high=7131k").pop());
    server.folder.write("ozyd.toml", config("center = 7.12e6\ngain_db = -17"));
    server.daemon.signal("HUP");
    eventually("a row", || rows_of(&server, "low=7140k&high=7141k").pop());

    let rows = rows_of(&server, "low=7100k&high=7102.9k");
    assert!(rows.len() >= 3 && !rows_of(&server, "low=7077k&high=7078k").is_empty());
    for Received { header, values } in rows {
        assert!(header.flags.contains(Flags::DBM) && (values[8] + 33.0).abs() < 0.1, "{values:?}");
    }
}

#[test]
fn a_missing_stalled_or_full_disk_is_reported_and_the_overview_goes_on() {
    let config = |archive: &str| {
        format!("[source.hf]\ntype = 'demo'\nsample_rate = 48000\n{archive}\n[server.http]\nlisten = 0")
    };
    let folder = Folder::new(&config(ARCHIVE));
    fs::create_dir(folder.path("archive")).unwrap();
    folder.write("archive/overview", "in the folder's way");
    let server = Server::run(folder);
    server.wait_for_health("it cannot write its overview");
    fs::remove_file(server.folder.path("archive/overview")).unwrap();
    server.daemon.wait_for("the overview goes on");

    // The writer waits for the lock as it would for a disk.
    let files = walkdir::WalkDir::new(server.folder.path("archive")).into_iter().map(Result::unwrap);
    let locked = Vec::from_iter(
        files.filter(|entry| entry.file_type().is_file()).map(|entry| File::open(entry.path()).unwrap()),
    );
    locked.iter().for_each(|file| file.lock().unwrap());
    server.wait_for_health("the disk of its overview does not answer");
    assert_eq!(server.get("/api/stream?frequency=7100000&duration=0.1s", &[]).0, 200);
    drop(locked);
    eventually("the row that waited", || (server.overview("interval=5s").len() >= 2).then_some(()));

    server.folder.write("ozyd.toml", config(&ARCHIVE.replace("min_free = 0", "min_free = '900 TB'")));
    server.daemon.signal("HUP");
    eventually("a pause", || server.daemon.log().contains("less than `min_free`").then_some(()));
}
