//! `config/skimmer.toml`, with the simulator for its radio and with collectors on loopback.

use std::collections::BTreeSet;
use std::process::Command;

use jiff::Timestamp;
use serde_json::Value;

use super::collectors::Collector;
use super::rig::*;
use crate::support::{Daemon, free_address, output_of};

const EXAMPLE: &str = include_str!("../../../../../config/skimmer.toml");
const RECORDINGS: [(&str, &str); 3] =
    [("210703_133430.wav", "14.074M,15s"), ("000000_000002.wav", "14.08M,7.5s"), ("150426_0918.wav", "14.0956M,2min")];
/// What the store, the page and every collector must have, of each mode.
const KNOWN: [(&str, &str, &str); 3] = [("ft8", "F5RXL", "IN94"), ("ft4", "W0FRC", "DM79"), ("wspr", "W3BI", "FN20")];

#[test]
fn the_readme_shows_it() {
    assert!(include_str!("../../../../../README.md").contains(EXAMPLE.split_once("\n\n").unwrap().1));
}

fn simulator(listen: &str) -> Daemon {
    let mut sim = Command::new(env!("CARGO_BIN_EXE_ozyd"));
    sim.args(["sim", "--listen", listen]);
    for (name, place) in RECORDINGS {
        sim.arg(format!("--slot={},{place}", recording(name).display()));
    }
    Daemon::spawn(&mut sim)
}

pub fn the_recordings_reach_every_collector_across_a_reboot_and_a_kill() {
    let (mut sim, [pskreporter, wsjtx], wsprnet) =
        (simulator(&free_address().to_string()), [0, 0].map(Collector::udp), Collector::wsprnet());
    let radio = sim.wait_for("listens on ");
    let changes = [
        ("192.168.1.20", radio.clone()),
        ("127.0.0.1:7373", "127.0.0.1:0".into()),
        ("\"pskreporter\"", format!("'pskreporter', to = '{}', every = '3 s'", pskreporter.address)),
        ("\"wsprnet\"", format!("'wsprnet', to = 'http://{}', every = '3 s'", wsprnet.address)),
        ("\"wsjtx\"", format!("'wsjtx', to = '{}'", wsjtx.address)),
        ("\"cluster\"", "'cluster', listen = 0".into()),
    ];
    assert_eq!(EXAMPLE.matches("{ type").count(), 4, "a report would keep its default address");
    let rig = Rig::with_real_decoders(&changes.iter().fold(EXAMPLE.to_owned(), |config, (from, to)| {
        assert!(config.contains(from), "{from}");
        config.replace(from, to)
    }));
    let (mut daemon, mut clusters) = (rig.run(), Vec::new());
    clusters.push(Collector::cluster(&daemon.wait_for("cluster on ")));

    let hears_again = |what| {
        let since = format!("--call F5BZB --since {}", Timestamp::now() - std::time::Duration::from_secs(1));
        within(100, what, || !rig.spots(&since).is_empty());
    };
    let wait_for_wspr = || within(300, "a whole slot of WSPR", || !rig.spots("--call W3BI").is_empty());
    // The faults take under a minute, and go where they are least likely to spoil WSPR's slot.
    if Timestamp::now().as_second() % 120 > 55 {
        wait_for_wspr();
    }
    within(100, "the first spots", || !rig.spots("").is_empty());
    sim.stop("KILL");
    wait_for_fault(&daemon, "no samples are coming");
    let _sim = simulator(&radio);
    hears_again("the rebooted radio");
    // Between two slots' reports, since one that is cut short by a kill cannot be known to have arrived.
    within(60, "a quiet moment", || {
        let is_quiet =
            |line: &str| !line.starts_with("ozyd_unsent_spots") || line.ends_with(" 0.0") || line.ends_with(" 0");
        get(&daemon, "/metrics").lines().all(is_quiet)
    });
    let stored = rig.spots("");
    daemon.stop("KILL");
    daemon = rig.run();
    clusters.push(Collector::cluster(&daemon.wait_for("cluster on ")));
    hears_again("the restarted daemon");
    wait_for_wspr();

    let all = objects(&get(&daemon, "/api/spots"));
    let identity = |spot: &Value| format!("{} {} {}", spot["time"], spot["mode"], spot["message"]);
    assert!(stored.iter().all(|spot| all.contains(spot)));
    assert_eq!(BTreeSet::from_iter(all.iter().map(identity)).len(), all.len());
    let counts = KNOWN.map(|(mode, ..)| {
        BTreeSet::from_iter(all.iter().filter(|spot| spot["mode"] == mode).map(|spot| spot["message"].to_string()))
            .len()
    });
    println!("different messages in FT8, FT4 and WSPR: {counts:?}");
    // wsprd loses one of its nine if the recording itself is shifted by 5 ms, and a live radio's timing varies by that.
    assert!(counts[0] >= 20 && counts[1] >= 18 && counts[2] >= 8, "{counts:?}");
    assert!(!get(&daemon, "/api/health").contains("clock"));

    let mut page = Command::new("node");
    page.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../page/tests/show-spots.js"))
        .arg(daemon.wait_for("the page is at "));
    let rows = output_of(page.args(KNOWN.map(|(_, call, _)| call)));
    // WSPRnet gets a slot's spots one by one, and W3BI's is the last.
    within(30, "the last reports", || {
        let has_it = |collector: &Collector, kind| collector.read(kind).concat().contains("W3BI");
        !wsprnet.got().is_empty() && has_it(&wsprnet, "wsprnet") && has_it(&pskreporter, "pskreporter")
    });
    assert_eq!(daemon.stop("TERM"), Some(0));
    let [reported, uploaded, decodes] = [pskreporter.read("pskreporter"), wsprnet.read("wsprnet"), wsjtx.read("wsjtx")];
    let spotted = Vec::from_iter(clusters.iter().flat_map(|cluster| cluster.read("cluster")));
    for (mode, call, locator) in KNOWN {
        let (capitals, station) = (mode.to_uppercase(), format!("{call} {locator}"));
        let count = |lines: &[String], words: [&str; 2]| {
            lines.iter().filter(|it| words.iter().all(|word| it.contains(word))).count()
        };
        assert!(rows.contains(&station), "{rows}");
        assert_eq!(count(&reported, [&format!("N0CALL JO51xl {capitals} "), &station]), 1, "{reported:#?}");
        assert!(count(&decodes, [&format!("ozyd hf 20m {mode}|"), &station]) > 0, "{decodes:#?}");
        assert!(count(&spotted, [&format!("N0CALL {call} 140"), &capitals]) > 0, "{spotted:#?}");
        assert_eq!(count(&uploaded, ["N0CALL JO51xl ", &station]) > 0, mode == "wspr", "{uploaded:#?}");
    }
    for lines in [&uploaded, &decodes] {
        assert_eq!(BTreeSet::from_iter(lines).len(), lines.len(), "{lines:#?}");
    }
    assert!(decodes.iter().all(|line| line.ends_with("|1")), "a simulator's decodes are marked as off the air");
    assert_eq!(rig.folder.names("tmp"), [""; 0]);
}
