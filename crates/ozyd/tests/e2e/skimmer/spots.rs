//! What `check` says, and what `ozyd process` stores, with a script for a decoder.

use std::fs;

use serde_json::{Value, json};

use super::rig::*;
use crate::support::text;

const FT8: &str = "[skimmer.all]\nmodes = 'ft8'\nbands = '20m'\n";
const HOSTILE: &str = r#"=1+1,"');DROP TABLE spots;--<b>"#;

#[test]
fn spots_are_stored_once_and_listed_in_every_format_with_hostile_text_left_as_text() {
    let script = format!("{ONE_CQ}\ncat <<'END'\n000000   3 -0.0 2000 ~  {HOSTILE}\x1b[2J\n<DecodeFinished>\nEND");
    let rig = Rig::new(&format!("{NOISE}{NOON}{FT8}"), &script).with_noise(30 * 48_000);
    assert!(rig.spots("").is_empty());
    for new in [4, 0] {
        assert!(
            text(&rig.ozyd("process ozyd.toml", 0).stderr).contains(&format!("stored {new} new spots from 2 slots"))
        );
    }
    assert_eq!(fs::read_dir(rig.folder.path("tmp")).unwrap().count(), 0);

    let mut spots = rig.spots("--call k1abc --band 20m --mode FT8 --since 2026-01-01T12:00:15Z");
    spots[0].as_object_mut().unwrap().remove("id");
    let expected = json!({
        "time": "2026-01-01T12:00:15Z", "frequency": 14_075_000, "mode": "ft8", "snr": -10, "dt": 0.1,
        "message": "CQ K1ABC FN42", "call": "K1ABC", "locator": "FN42", "band": "20m", "source": "hf",
    });
    assert_eq!(spots, [expected]);
    assert_eq!(rig.spots("")[1]["message"], format!("{HOSTILE}\u{fffd}[2J"));
    assert!(["--band 40m", "--mode ft4", "--call x'OR'1", "--since 1s"].iter().all(|it| rig.spots(it).is_empty()));
    let [table, csv] = ["table", "csv"].map(|it| text(&rig.ozyd(&format!("spots ozyd.toml --format {it}"), 0).stdout));
    assert!(table.contains("2026-01-01 12:00:00.0    20m  ft8         14075.000  -10   0.1  K1ABC "), "{table}");
    assert!(
        csv.lines().nth(2).unwrap().starts_with(r#"2026-01-01T12:00:00Z,14076000,ft8,3,0.0,"'=1+1,""');"#),
        "{csv}"
    );
    assert!(text(&rig.ozyd("spots ozyd.toml --band 21m", 2).stderr).contains("`band` cannot be \"21m\""));

    rig.folder.write("ozyd.toml", format!("[source.hf]\ntype = 'demo'\nsample_rate = 48000{HTTP}"));
    let daemon = rig.run();
    assert_eq!(objects(&get(&daemon, "/api/spots")), rig.spots(""));
    assert_eq!(get(&daemon, "/api/spots?format=csv"), csv);
    assert_eq!(column(&objects(&get(&daemon, "/api/spots?call=K1ABC&limit=1")), "time"), ["2026-01-01T12:00:15Z"]);
    let hours: Value = serde_json::from_str(&get(&daemon, "/api/bands")).unwrap();
    let noise = hours[0]["noise_dbfs_per_hz"].as_f64().unwrap() - 10.0 * (2.0f64 / 3.0 / 48_000.0).log10();
    assert!(noise.abs() < 0.5 && hours[0]["spots"] == 4 && hours[0]["overloaded_slots"] == 0, "{hours}");
}

#[test]
fn slots_of_a_recording_follow_the_sun_at_its_own_time() {
    let skimmers =
        "[skimmer.a]\nmodes = 'ft8'\nday = '20m'\nnight = []\n[skimmer.b]\nmodes = 'ft4'\nday = []\nnight = 'all'";
    // On Svalbard.
    for (date, modes) in [("06-21T00", &["ft8"][..]), ("12-21T12", &["ft4", "ft4"])] {
        let config = format!("[station]\nlocator = 'JQ78tf'\n{NOISE}start_time = '2026-{date}:00:00Z'\n{skimmers}");
        let rig = Rig::new(&config, ONE_CQ).with_noise(15 * 48_000);
        rig.ozyd("process ozyd.toml", 0);
        assert_eq!(column(&rig.spots(""), "mode"), modes);
    }
}

#[test]
fn wsprd_gets_the_calls_that_it_knew_in_an_earlier_run_and_no_nonsense() {
    let script = "cat hashtable.txt >$here/known; printf '  123 PJ4/K1ABC \\n99999 W9XYZ EN37\\n' >hashtable.txt";
    let rig = Rig::new(&format!("{NOISE}{NOON}{}", FT8.replace("ft8", "wspr")), script).with_noise(61 * 48_000);
    (0..2).for_each(|_| _ = rig.ozyd("process ozyd.toml", 0));
    assert_eq!(text(&rig.folder.read("known")), "123 PJ4/K1ABC\n");
}

#[test]
fn a_batch_fails_if_a_decoder_does_and_keeps_the_other_slots() {
    let script = format!("case $wav in *00.wav) echo broken >&2; exit 3; esac\n{ONE_CQ}");
    let rig = Rig::new(&format!("{NOISE}{NOON}{FT8}"), &script).with_noise(30 * 48_000);
    let log = text(&rig.ozyd("process ozyd.toml", 1).stderr);
    assert!(log.contains("exit status: 3. broken") && log.contains("failed on 1 of 2 slots"), "{log}");
    assert_eq!(rig.spots("").len(), 1);
}

#[test]
fn check_lists_what_all_takes_and_leaves_and_what_to_install() {
    let radio = "[source.hf]\ntype = 'hpsdr'\naddress = '127.0.0.1'\nboard = 'hl2'\nspare_receivers = 2\n";
    let rig = Rig::without_decoders(&format!("{radio}[skimmer.all]\nmodes = ['ft8', 'wspr']\nbands = 'all'"));
    let plan = text(&rig.ozyd("check ozyd.toml", 0).stdout);
    for line in [
        "60m           ft8 at 5.357 MHz, wspr at 5.2872 MHz, wspr at 5.3647 MHz",
        "630m ft8: the mode is not used there",
        "630m wspr at 474.2 kHz: no receiver is left",
        "6m ft8 at 50.313 MHz, ft8 at 50.323 MHz, wspr at 50.293 MHz: the radio cannot tune there",
        "warning: cannot find jt9 and wsprd; install WSJT-X, on Debian with `apt install wsjtx`",
    ] {
        assert!(plan.contains(line), "{line}\n{plan}");
    }
    assert!(text(&rig.ozyd("run ozyd.toml", 1).stderr).contains("apt install wsjtx"));
}

#[test]
fn check_refuses_what_could_publish_a_wrong_spot() {
    let program = "[source.hf]\ntype = 'command'\ncommand = '/bin/true'\nformat = 'cs8'\nsample_rate = 48000\ncenter = 14.085e6\n";
    let reporting = |source: &str, report: &str| format!("{STATION}{source}{FT8}report = {{ {report} }}");
    let not_live = "a public service gets only what a live radio has heard";
    for (config, cause) in [
        (reporting(NOISE, "type = 'pskreporter'"), not_live),
        (reporting("[source.hf]\ntype = 'demo'\ncenter = 14.1e6\n", "type = 'wsprnet'"), not_live),
        (reporting(NOISE, "type = 'wsprnet', to = 'http://www.WSPRnet.org./post/'"), not_live),
        (reporting(program, "type = 'pskreporter'"), "set on_air = true"),
        (reporting(NOISE, "type = 'wsprnet'") + "\non_air = true", "source.hf is no live radio"),
        (reporting(program, "type = 'pskreporter', every = '1 min'"), "at most every 300s"),
        (reporting(NOISE, "type = 'cluster'").replace("N0CALL", "MY CALL"), "is no callsign"),
        (reporting(NOISE, "type = 'cluster'").replace("JO51xl", "JO51zz"), "is no locator"),
        (reporting(NOISE, "type = 'cluster'").replace(STATION, ""), "a report must say who has heard"),
        (format!("{NOISE}{}", FT8.replace("20m", "40m")), "cannot skim 40m: no receiver covers"),
        (format!("{NOISE}{FT8}keep = 90"), "would remove spots after 90s"),
        (format!("{NOISE}{FT8}[server.rigctl]\nchain = 'all_ft8_20m'"), "`chain` cannot be"),
    ] {
        let refusal = text(&Rig::without_decoders(&config).with_noise(100).ozyd("check ozyd.toml", 2).stderr);
        assert!(refusal.contains(cause), "{refusal}");
    }
}
