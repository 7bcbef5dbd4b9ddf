//! The examples in `config/`, with a recording in place of the radio.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use ozyd_protocols::Format;
use serde_json::Value;
use toml::{Table, toml};

use crate::decoders::entries;
use crate::recording::metadata;
use crate::support::{Folder, cf32, level_dbfs, tone};

/// Processes an example's `chains` on Ozy frames from noon. A station is `capture.py`'s four words for it.
fn process(example: &str, chains: &[&str], seconds: u32, stations: &[&str]) -> Folder {
    // On a loaded machine, a niced decoder gets very little time.
    let mut config: Table = example.replace("\nlog = ", "\ntimeout = '1 h'\nlog = ").parse().unwrap();
    config["chain"].as_table_mut().unwrap().retain(|name, _| chains.contains(&name));
    let source = config["source"]["hf"].as_table_mut().unwrap();
    let receivers = source["center"].as_array().map_or(1, Vec::len);
    source.retain(|key, _| ["sample_rate", "center"].contains(&key));
    source.extend(toml! { type = "file" path = "in.ozy" start_time = "2026-01-01T12:00:00Z" receivers = receivers });
    let folder = Folder::new(&config.to_string());

    let mut packer = Command::new("/usr/bin/python3");
    packer.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/examples/capture.py")).arg(folder.path("in.ozy"));
    packer.args([seconds.to_string(), receivers.to_string()]).args(stations.iter().flat_map(|words| words.split(' ')));
    assert!(
        packer.current_dir(std::env::var_os("OZYD_RECORDINGS").expect("OZYD_RECORDINGS")).status().unwrap().success()
    );
    folder.ozyd("process ozyd.toml", 0);
    folder
}

/// What was printed for the slot at noon on one frequency.
fn lines(entries: &[Value], hertz: f64) -> impl Iterator<Item = &str> {
    let at_noon = entries.iter().filter(|entry| entry["time"] == "2026-01-01T12:00:00.000Z");
    at_noon.filter(move |entry| entry["frequency"] == hertz).map(|entry| entry["line"].as_str().unwrap())
}

const DECODERS: &str = include_str!("../../../../../config/decoders.toml");

#[test]
#[ignore = "needs jt9, sox, python3-numpy and OZYD_RECORDINGS"]
fn plain_decoders_find_ft8_and_ft4_on_several_bands() {
    let stations = ["usb 1 14000 210703_133430.wav", "usb 2 9000 210703_133430.wav", "usb 0 15000 000000_000002.wav"];
    let folder = process(DECODERS, &["ft8", "ft4", "wspr"], 15, &stations);
    let entries = entries(&folder, "spots/2026-01-01.jsonl");
    let messages = |hertz, marker| -> BTreeSet<_> {
        let decodes = lines(&entries, hertz).filter(|line| line.starts_with("120000"));
        decodes.filter_map(|line| Some(line.split_once(marker)?.1.trim())).collect()
    };
    for (hertz, marker, least) in [(7_074_000.0, '~', 20), (14_074_000.0, '~', 20), (3_575_000.0, '+', 18)] {
        let found = messages(hertz, marker);
        println!("{hertz} Hz: {} decodes", found.len());
        assert!(found.len() >= least, "{hertz} Hz: {found:#?}");
    }
    assert!(messages(7_074_000.0, '~').contains("W1FC F5BZB -08") && messages(14_080_000.0, '+').is_empty());
}

#[test]
#[ignore = "needs wsprd, sox, python3-numpy and OZYD_RECORDINGS"]
fn a_plain_decoder_spots_wspr_with_its_time_and_frequency() {
    let folder = process(DECODERS, &["wspr"], 120, &["usb 2 30600 150426_0918.wav"]);
    let entries = entries(&folder, "spots/2026-01-01.jsonl");
    let spots: Vec<Vec<_>> = lines(&entries, 14_095_600.0).map(|line| line.split_whitespace().collect()).collect();
    let spots: Vec<_> = spots.iter().filter(|spot| spot[0] == "1200").collect();
    println!("{spots:?}");
    assert!(spots.len() >= 9 && spots.iter().any(|spot| spot[5..] == ["W3BI", "FN20", "30"]));
    assert!(spots.iter().all(|spot| (14.0970..14.0972).contains(&spot[3].parse::<f64>().unwrap())));
}

#[test]
#[ignore = "needs multimon-ng, sox, python3-numpy and OZYD_RECORDINGS"]
fn a_page_is_decoded() {
    let example = include_str!("../../../../../config/pagers.toml");
    let folder = process(example, &["pagers"], 10, &["fm 0 17500 POCSAG_sample_-_1200_bps.flac"]);
    let entries = entries(&folder, "pages.jsonl");
    assert!(entries.iter().any(|entry| entry["line"].as_str().unwrap().contains("Address:  273040")), "{entries:?}");
}

#[test]
fn the_doppler_record_has_every_sample_of_a_utc_day() {
    let mut config: Table = include_str!("../../../../../config/doppler.toml").parse().unwrap();
    let source =
        toml! { type = "file" path = "in.cf32" sample_rate = 20 center = 10e6 start_time = "2025-12-31T23:59:00Z" };
    config["source"]["hf"] = source.into();
    let folder = Folder::new(&config.to_string());
    folder.write("in.cf32", cf32(tone(0.25, -60.0, 20.0).take(20 * (86_400 + 120))));
    folder.ozyd("process ozyd.toml", 0);

    let day: Vec<f32> = Format::Cf32.numbers(&folder.read("doppler/wwv_2026-01-01.sigmf-data")).collect();
    assert_eq!(day.len(), 2 * 864_000);
    // Summed over the day, the level is right only if the phase never slips.
    assert!((level_dbfs(&day, 0.25, 10.0) + 60.0).abs() < 0.01);
    let [capture] = &metadata(&folder, "doppler/wwv_2026-01-01").captures[..] else { panic!("more than one capture") };
    assert_eq!((capture.datetime.as_deref(), capture.frequency), (Some("2026-01-01T00:00:00Z"), Some(10e6)));
}
