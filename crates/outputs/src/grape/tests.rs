//! From recordings to a dataset.

use std::fs;

use ozyd_dsp::Complex32;
use ozyd_formats::sigmf::SampleEvent;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::day::Subchannel;
use super::*;
use crate::file::IfExists;

const DATE: Date = Date::constant(2026, 1, 1);
const WWV: Hz = Hz::new(10_000_000);

/// Its samples count from 1. Each capture is a position, a time of day, and whether it is on the air.
fn record(root: &TempDir, name: &str, samples: usize, captures: &[(u64, &str, bool)]) {
    let folder = root.path().join("unfinished/2026-01-01");
    let captures = Vec::from_iter(captures.iter().map(|(start, time, on_air)| -> Value {
        let time = format!("2026-01-01T{time}Z");
        json!({ "core:sample_start": start, "core:datetime": time, "core:frequency": 10e6, "ozyd:on_air": on_air })
    }));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("{name}.sigmf-meta")), json!({ "global": {}, "captures": captures }).to_string())
        .unwrap();
    let bytes = (1..=samples).flat_map(|n| [n as f32, 0.0]).flat_map(f32::to_le_bytes);
    fs::write(folder.join(format!("{name}.sigmf-data")), Vec::from_iter(bytes)).unwrap();
}

fn series() -> SeriesSettings {
    let (folder, name, source, frequencies, site) = Default::default();
    SeriesSettings { folder, name, source, frequencies, site, is_on_air: true, upload: None }
}

fn finish(root: &TempDir) -> PathBuf {
    Folder::new(root.path()).finish(DATE, &series(), IfExists::Renumber).unwrap().unwrap()
}

fn real_parts(samples: &[Complex32]) -> Vec<u32> {
    samples.iter().map(|sample| sample.re as u32).collect()
}

#[test]
fn jitter_moves_no_sample_but_drift_does_and_a_later_file_gives_way() {
    let root = tempfile::tempdir().unwrap();
    let captures =
        [(0, "00:00:00.099", true), (2, "00:00:00.305", true), (4, "00:00:00.54", true), (6, "00:00:00.66", true)];
    record(&root, "10000000", 8, &captures);
    record(&root, "2_10000000", 3, &[(0, "00:00:00.7", true)]);
    let subchannels = Subchannel::read_all(&root.path().join("unfinished/2026-01-01"), midnight(DATE), None).unwrap();
    assert_eq!(real_parts(&subchannels[0].samples[..11]), [1, 2, 3, 4, 0, 5, 6, 8, 2, 3, 0]);
    assert_eq!(subchannels[0].gaps(), [4..5, 10..DAY_SAMPLES]);
}

#[test]
fn the_public_server_takes_a_day_only_if_all_of_it_is_from_the_air() {
    let (station_id, instrument_id, key) = Default::default();
    let own = Upload { host: "127.0.0.1".into(), port: 1, is_public: false, station_id, instrument_id, key };
    let public = Upload { is_public: true, ..own.clone() };
    for is_morning_on_air in [true, false] {
        let root = tempfile::tempdir().unwrap();
        record(&root, "10000000", 4, &[(0, "06:00:00", is_morning_on_air), (2, "18:00:00", true)]);
        finish(&root);
        let [(DATE, receipt)] = &Folder::new(root.path()).finished()[..] else { panic!("no receipt") };
        assert_eq!((public.takes(receipt), own.takes(receipt)), (is_morning_on_air, true));
    }
}

#[test]
fn a_day_that_is_recorded_again_replaces_neither_the_dataset_nor_its_receipt() {
    let root = tempfile::tempdir().unwrap();
    let folder = Folder::new(root.path());
    record(&root, "10000000", 2, &[(0, "00:00:00", false)]);
    assert!(finish(&root).ends_with("OBS2026-01-01T00-00"));
    record(&root, "10000000", 3, &[(0, "00:00:00", true)]);
    assert!(finish(&root).ends_with("2_OBS2026-01-01T00-00"));
    assert_eq!(real_parts(&folder.samples(DATE, WWV).unwrap().unwrap()[..3]), [1, 2, 0]);
    assert!(!folder.finished()[0].1.on_air && folder.unfinished_days().is_empty());
}

#[test]
fn a_lost_packet_is_listed_but_costs_no_sample() {
    let root = tempfile::tempdir().unwrap();
    record(&root, "10000000", 8, &[(0, "00:00:00", true)]);
    let folder = root.path().join("unfinished/2026-01-01");
    let mut metadata: Value = serde_json::from_slice(&fs::read(folder.join("10000000.sigmf-meta")).unwrap()).unwrap();
    let gap = |start, count| json!({ "core:sample_start": start, "core:sample_count": count, "ozyd:event": "gap" });
    metadata["annotations"] = json!([gap(1, 1), gap(4, 3)]);
    fs::write(folder.join("10000000.sigmf-meta"), metadata.to_string()).unwrap();
    let day = Subchannel::read_all(&folder, midnight(DATE), None).unwrap().remove(0);
    assert_eq!(real_parts(&day.samples[..8]), [1, 2, 3, 4, 0, 0, 0, 8]);
    assert_eq!((day.gaps(), day.events), (vec![4..7, 8..DAY_SAMPLES], vec![(1..2, SampleEvent::Dropouts)]));
}

#[test]
fn a_batch_leaves_a_day_to_the_daemon_that_is_recording_it() {
    let root = tempfile::tempdir().unwrap();
    record(&root, "10000000", 2, &[(0, "00:00:00", false)]);
    fs::create_dir(root.path().join(".ozyd")).unwrap();
    fs::rename(root.path().join("unfinished"), root.path().join(".ozyd/process.1")).unwrap();
    record(&root, "10000000", 3, &[(0, "00:00:00", true)]);
    let refusal = Folder::for_batch(root.path(), 1).finish(DATE, &series(), IfExists::Replace).unwrap_err();
    assert!(refusal.to_string().contains("has yet to finish that day"), "{refusal}");
    assert!(finish(&root).ends_with("OBS2026-01-01T00-00") && Folder::new(root.path()).finished()[0].1.on_air);
}
