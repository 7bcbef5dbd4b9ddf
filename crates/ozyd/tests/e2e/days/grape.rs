//! The `grape` output.

use std::f64::consts::TAU;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, thread};

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{Flags, Frame, Header, Kind};
use serde_json::{Value, json};

use super::sshd::Sshd;
use super::{length, rewrite};
use crate::support::{Daemon, Folder, cf32, eventually, output_of, text, tone};

const MIDNIGHT: i64 = 1_767_225_600;
const DATASET: &str = "OBS2026-01-01T00-00";
const STATION: &str = "[station]\ncallsign = 'N0CALL'\nlocator = 'FN31pr'\n";
const RATE: i64 = 40;
/// The second carrier is this far above the first, which is at 10 MHz.
const APART_HZ: f64 = 10.0;
const WOBBLE_SECONDS: f64 = 3600.0;
/// In seconds of the day.
const OUTAGE: (i64, i64) = (6 * 3600, 6 * 3600 + 300);
const RESTART: (i64, i64) = (15 * 3600, 15 * 3600 + 600);

/// How far the first carrier is off.
fn wobble_hz(seconds: f64) -> f64 {
    0.1 * (TAU * seconds / WOBBLE_SECONDS).sin()
}

/// Ten seconds of both carriers from a `second` of the day, as another daemon would send them. Index 0 is at `origin`.
fn frame(second: i64, origin: i64) -> Vec<u8> {
    let sample = |n: i64| {
        let seconds = second as f64 + n as f64 / RATE as f64;
        let wobbling = -0.1 * WOBBLE_SECONDS * (TAU * seconds / WOBBLE_SECONDS).cos();
        let steady = TAU * (APART_HZ - 0.25) * seconds;
        [1e-3 * wobbling.cos() + 1e-4 * steady.cos(), 1e-3 * wobbling.sin() + 1e-4 * steady.sin()]
    };
    let payload = Vec::from_iter((0..10 * RATE).flat_map(sample).flat_map(|part| (part as f32).to_le_bytes()));
    let header = Header {
        kind: Kind::Iq,
        format: Format::Cf32,
        stream: 1,
        index: ((second - origin) * RATE) as u64,
        utc: Timestamp::from_second(MIDNIGHT + second).unwrap(),
        frequency: Hz::new(10_000_000),
        rate: Hz::new(RATE),
        scale: 1.0,
        flags: Flags::empty(),
        first_bin: 0,
        bins: 0,
        interval: Duration::ZERO,
        levels: Default::default(),
    };
    let mut bytes = Vec::new();
    Frame { header, payload: &payload }.encode(&mut bytes);
    bytes
}

/// The seconds of the day that both carriers have on the disk.
fn recorded(folder: &Folder) -> i64 {
    let bytes = |hertz: u32| length(folder, &format!("grape/unfinished/2026-01-01/{hertz}.sigmf-data"));
    bytes(10_000_000).min(bytes(10_000_010)) as i64 / 80
}

/// Sends these seconds of the day as fast as the daemon records them.
fn send(folder: &Folder, socket: &mut TcpStream, (from, to): (i64, i64), origin: i64) {
    for second in (from..to).step_by(10) {
        let (began, has_room) = (Instant::now(), || second - recorded(folder).max(from) < 4000);
        // After a longer silence, the daemon would hang up.
        let is_time = || second >= 86_400 || began.elapsed() > Duration::from_millis(500);
        eventually("the daemon to catch up", || (has_room() || is_time()).then_some(()));
        socket.write_all(&frame(second, origin)).unwrap();
    }
}

fn read_back(folder: &Folder, dataset: &str) -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/days/read_dataset.py");
    serde_json::from_str(&output_of(Command::new("python").arg(script).arg(folder.path(dataset)))).unwrap()
}

fn curl(daemon: &Daemon, path: &str) -> String {
    output_of(Command::new("curl").args(["-s", "--noproxy", "*", &(daemon.wait_for("the page is at ") + path)]))
}

/// A minute beside a gap is left out.
fn assert_wobbles(shifts: &Value) {
    let is_clear = |minute: i64| [OUTAGE, RESTART].iter().all(|gap| !(gap.0 / 60 - 1..=gap.1 / 60).contains(&minute));
    for minute in (0..1440).filter(|&minute| is_clear(minute)) {
        let (found, sent) = (shifts[minute as usize].as_f64().unwrap(), wobble_hz(60.0 * minute as f64 + 30.0));
        assert!((found - sent).abs() < 0.001, "{found} Hz for {sent} Hz in minute {minute}");
    }
}

#[test]
#[ignore = "needs digital-rf, OpenSSH's client and server, curl, Chromium and Node.js"]
fn a_day_with_a_wobble_an_outage_and_a_crash_reaches_the_server_and_the_page() {
    let folder = Folder::new("");
    let sshd = Sshd::prepare(&folder);
    let config = format!(
        "{STATION}[source.hf]\ntype = 'ozyd'\naddress = 'AIR'\nsample_rate = {RATE}\ncenter = 10e6\nhistory = '2 h'\n\
         [chain.wwv]\nfrequency = [10_000_010, 10e6]\nsample_rate = 10\n\
         output = {{ type = 'grape', path = 'grape', {} }}\n[server.http]\nlisten = 0",
        sshd.keys()
    );
    // Each start gets a port of its own, where no connection from the one before can be waiting.
    let start = || {
        let air = TcpListener::bind("127.0.0.1:0").unwrap();
        folder.write("ozyd.toml", config.replace("AIR", &air.local_addr().unwrap().to_string()));
        (folder.run(), air.accept().unwrap().0)
    };

    let (mut daemon, mut socket) = start();
    send(&folder, &mut socket, (0, OUTAGE.0), 0);
    send(&folder, &mut socket, (OUTAGE.1, RESTART.0), 0);
    eventually("the last minute", || (recorded(&folder) > RESTART.0 - 30).then_some(()));
    daemon.stop("KILL");
    let (mut daemon, mut socket) = start();
    send(&folder, &mut socket, (RESTART.1, 86_400 + 180), RESTART.1);

    // The server is down at first, and the daemon is restarted before it is back.
    daemon.wait_for(&format!("cannot upload {DATASET}"));
    eventually("the fault", || curl(&daemon, "api/health").contains("its upload has failed").then_some(()));
    assert_eq!(daemon.stop("TERM"), Some(0));
    let (mut daemon, mut socket) = start();
    // Without a signal, the host's clock would say that the second day is over too.
    thread::spawn(move || {
        for second in (87_000..).step_by(10) {
            socket.write_all(&frame(second, 87_000))?;
            thread::sleep(Duration::from_millis(200));
        }
        io::Result::Ok(())
    });
    daemon.wait_for(&format!("cannot upload {DATASET}"));
    let _sshd = sshd.start(&folder);
    daemon.wait_for(&format!("uploaded {DATASET}"));
    let [dataset, trigger] = &folder.names("server")[..] else { panic!("{:?}", folder.names("server")) };
    assert!(dataset == DATASET && trigger.starts_with(&format!("c{DATASET}_#456_#20")), "{trigger}");

    let found = read_back(&folder, &format!("server/{DATASET}"));
    let expected = json!({
        "channels": ["ch0"], "first": 10 * MIDNIGHT, "count": 864_000, "rate": 10.0, "callsign": "N0CALL",
        "grid_square": "FN31pr", "receiver_name": "hf", "center_frequencies": [10.0, 10.00001], "gaps": found["zeros"],
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&found[key], value, "{key}"));
    assert!(
        (found["lat"].as_f64().unwrap() - 41.73).abs() < 0.01 && (found["long"].as_f64().unwrap() + 72.71).abs() < 0.01
    );
    let gaps: Vec<[i64; 3]> = serde_json::from_value(found["gaps"].clone()).unwrap();
    assert_eq!(gaps.len(), 4, "{gaps:?}");
    for (&[outage, [_, start, count]], subchannel) in gaps.as_chunks().0.iter().zip(0..) {
        assert_eq!(outage, [subchannel, 10 * OUTAGE.0, 10 * (OUTAGE.1 - OUTAGE.0)]);
        // The crash took the samples that were still in the filter.
        assert!((0..300).contains(&(10 * RESTART.0 - start)) && start + count == 10 * RESTART.1, "{gaps:?}");
    }
    assert_wobbles(&found["shifts"][0]);
    assert!((found["shifts"][1][700].as_f64().unwrap() + 0.25).abs() < 1e-4);
    assert!(
        [1e-3, 1e-4].iter().zip(0..).all(|(sent, n)| (found["levels"][n].as_f64().unwrap() / sent - 1.0).abs() < 0.002)
    );

    let plot: Value =
        serde_json::from_str(&curl(&daemon, "api/doppler/plot?chain=wwv&frequency=10M&day=2026-01-01")).unwrap();
    assert_wobbles(&plot["shift_hz"]);
    let mut node = Command::new("node");
    node.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../page")).arg("tests/show-doppler.js");
    let shown = output_of(node.arg(daemon.wait_for("the page is at ")).args(["2026-01-01", "14", "362"]));
    let lines = Vec::from_iter(shown.lines());
    assert_eq!(lines[0], "1425 of 1440 minutes recorded");
    assert!(lines[1].ends_with("UTC: 0.100 Hz, −60.0 dBFS") && lines[2].ends_with("not recorded"), "{shown}");

    assert_eq!(daemon.stop("TERM"), Some(0));
    assert_eq!(folder.names("grape"), [DATASET, "unfinished"]);
    assert_eq!(folder.names("grape/unfinished"), ["2026-01-02"]);
}

/// Two minutes of a carrier, across the midnight that ends 1 January.
fn recording(keys: &str) -> Folder {
    let folder = Folder::new(&format!(
        "{STATION}[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 20\ncenter = 10e6\n\
         start_time = '2026-01-01T23:59:00.03Z'\n[chain.wwv]\nfrequency = 10e6\nsample_rate = 10\n\
         output = {{ type = 'grape', path = 'grape'{keys} }}"
    ));
    folder.write("in.cf32", cf32(tone(0.25, -60.0, 20.0).take(20 * 120)));
    folder
}

#[test]
#[ignore = "needs digital-rf, and OpenSSH's client and server"]
fn process_pads_each_day_and_uploads_it_before_it_ends() {
    let folder = recording(", KEYS");
    let sshd = Sshd::prepare(&folder);
    rewrite(&folder, "KEYS", &sshd.keys());
    let _sshd = sshd.start(&folder);
    folder.ozyd("process ozyd.toml", 0);
    assert_eq!(folder.names("server").len(), 4);
    for (dataset, gap) in [(DATASET, [0, 0, 863_400]), ("OBS2026-01-02T00-00", [0, 600, 863_400])] {
        let found = read_back(&folder, &format!("server/{dataset}"));
        assert_eq!([&found["count"], &found["zeros"], &found["gaps"]], [&json!(864_000), &json!([gap]), &json!([gap])]);
    }
}

#[test]
fn process_replaces_no_dataset_unless_forced() {
    let folder = recording("");
    folder.ozyd("process ozyd.toml", 0);
    let own = format!("grape/{DATASET}/precious");
    folder.write(&own, "");
    assert!(text(&folder.ozyd("process ozyd.toml", 1).stderr).contains("--force") && folder.path(&own).exists());
    folder.ozyd("process ozyd.toml --force", 0);
    assert_eq!(folder.names("grape"), [DATASET, "OBS2026-01-02T00-00"]);
    assert_eq!(folder.names(&format!("grape/{DATASET}/ch0/2026-01-01T00-00-00")).len(), 24);
    assert!(!folder.path(&own).exists() && !folder.names("grape/.ozyd").iter().any(|it| it.starts_with("process")));
}
