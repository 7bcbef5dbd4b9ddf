//! SigMF as other programs write it.

use std::fs;

use ozyd_dsp::{Complex64, Hz};
use ozyd_ring::Flags;
use ozyd_sources::{FileSettings, Settings};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::file::{described, marks};
use crate::play;
use crate::settings::assert_refused;
use crate::wav::{assert_tuned, ramp, ramp_values, unaided};

fn pair(datatype: &str, captures: Value, samples: &[u8]) -> (FileSettings, TempDir) {
    let global = json!({ "core:datatype": datatype, "core:sample_rate": 1000, "core:version": "1.2.0" });
    let (settings, folder) = unaided("a.1.sigmf-data", samples);
    let metadata = json!({ "global": global, "captures": captures, "annotations": [] });
    fs::write(folder.path().join("a.1.sigmf-meta"), format!("\u{feff}{metadata}")).unwrap();
    (settings, folder)
}

#[test]
fn every_kind_of_datatype_is_read_at_its_level() {
    for (datatype, bytes, expected) in [
        ("cf32_le", [0.5f32, -0.25].map(f32::to_le_bytes).concat(), (0.5, -0.25)),
        ("cf32_be", [0.5f32, -0.25].map(f32::to_be_bytes).concat(), (0.5, -0.25)),
        ("cf64_le", [0.5f64, -0.25].map(f64::to_le_bytes).concat(), (0.5, -0.25)),
        ("ci32_be", vec![0x40, 0, 0, 0, 0xe0, 0, 0, 0], (0.5, -0.25)),
        ("ci16_be", vec![0x40, 0, 0xe0, 0], (0.5, -0.25)),
        ("cu16_le", vec![0, 0xc0, 0, 0x60], (0.5, -0.25)),
        ("ci8", vec![0x40, 0xe0], (0.5, -0.25)),
        ("ri16_le", vec![0, 0xe0], (-0.5, 0.0)),
        ("rf32_le", (-0.25f32).to_le_bytes().into(), (-0.5, 0.0)),
    ] {
        let (settings, _folder) = pair(datatype, json!([]), &bytes);
        let samples = play(&described(settings), 0, u64::MAX).0;
        assert!(
            matches!(samples[..], [got] if (got - Complex64::new(expected.0, expected.1)).norm() < 3e-5),
            "{datatype}"
        );
    }
    let (settings, _folder) = pair("ci12_le", json!([]), &[0; 12]);
    assert_refused(Settings::File(settings), "format", "`core:datatype`");
}

#[test]
fn a_recording_is_found_by_either_file_by_its_bare_name_and_in_an_archive() {
    let (settings, folder) =
        pair("ci16_le", json!([{ "core:sample_start": 0, "core:frequency": 7.1e6 }]), &ramp(0..300));
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_dir_all("a", folder.path()).unwrap();
    fs::write(folder.path().join("b.sigmf"), archive.into_inner().unwrap()).unwrap();
    for name in ["a.1.sigmf-data", "a.1.sigmf-meta", "a.1", "b.sigmf"] {
        let source = described(FileSettings { path: folder.path().join(name), ..FileSettings::default() });
        assert_eq!((source.input.rate, source.input.centers[0]), (Hz::new(1000), Hz::new(7_100_000)), "{name}");
        assert_eq!(play(&source, 0, u64::MAX).0, ramp_values(0..300), "{name}");
    }
    assert_eq!(settings.files(), ["a.1.sigmf-meta", "a.1.sigmf-data"].map(|name| folder.path().join(name)));
    fs::remove_file(folder.path().join("a.1.sigmf-meta")).unwrap();
    assert_refused(Settings::File(settings), "path", "a.1.sigmf-meta, is missing");
}

#[test]
fn captures_put_each_run_of_samples_in_its_place() {
    let captures = json!([
        { "core:sample_start": 0, "core:global_index": 7000, "core:datetime": "2026-01-01T00:00:00Z" },
        { "core:sample_start": 100, "core:global_index": 7150, "core:header_bytes": 3 },
        { "core:sample_start": 200, "core:datetime": "2026-01-01T00:00:00.251Z" },
        { "core:sample_start": 300, "core:datetime": "2026-01-01T00:00:02.351Z" },
        { "core:sample_start": 400, "core:datetime": "2025-01-01T00:00:00Z" },
    ]);
    let (settings, _folder) = pair("ci16_le", captures, &[ramp(0..100), vec![9; 3], ramp(100..500)].concat());
    let source = described(settings);
    let (samples, ring) = play(&source, 0, u64::MAX);
    let zeros = |count| vec![Complex64::ZERO; count];
    assert!(
        samples == [ramp_values(0..100), zeros(50), ramp_values(100..300), zeros(2000), ramp_values(300..500)].concat()
    );
    assert_eq!(source.input.length, Some(2550));
    let breaks = [(2350..2351, Flags::PHASE_BREAK), (2450..2451, Flags::PHASE_BREAK), (2450..2451, Flags::TIME_STEP)];
    assert_eq!(marks(&ring), [&[(100..150, Flags::GAP), (350..2350, Flags::GAP)][..], &breaks].concat());
    let times = [150, 2350, 2450].map(|index| ring.utc(index, source.input.rate).to_string());
    assert_eq!(times, ["2026-01-01T00:00:00.15Z", "2026-01-01T00:00:02.351Z", "2025-01-01T00:00:00Z"]);
}

#[test]
fn a_retuned_recording_plays_only_the_frequency_that_is_chosen() {
    let captures =
        [(0, 7e6), (10, 14e6), (20, 7e6)].map(|(at, to)| json!({ "core:sample_start": at, "core:frequency": to }));
    let (settings, _folder) = pair("ci16_le", json!(captures), &ramp(0..30));
    assert_refused(Settings::File(settings.clone()), "center", "7 MHz, 14 MHz");
    let (samples, ring) = play(&described(FileSettings { center: vec![Hz::new(7_000_000)], ..settings }), 0, u64::MAX);
    assert_eq!((&samples[20..], marks(&ring)), (&ramp_values(20..30)[..], vec![(10..20, Flags::GAP)]));
}

#[test]
fn a_time_may_have_any_number_of_decimals() {
    for (written, read) in
        [("30.1234567891Z", "30.123456789Z"), ("30.50000000000000000000", "30.5Z"), ("30.25+00:00", "30.25Z")]
    {
        let captures = json!([{ "core:sample_start": 0, "core:datetime": format!("2024-03-05T14:09:{written}") }]);
        let (settings, _folder) = pair("ci16_le", captures, &ramp(0..9));
        assert_tuned(settings, 0, 1000, &format!("2024-03-05T14:09:{read}"));
    }
}

#[test]
fn sdrangel_states_its_bits_and_each_captures_rate() {
    let capture = |start: u64, rate: u64| json!({ "core:sample_start": start, "sdrangel:sample_rate": rate });
    let (settings, folder) = unaided("a.sigmf-data", &[1 << 22, -1 << 21].map(i32::to_le_bytes).concat().repeat(2));
    let write = |captures: Value| {
        let global = json!({ "core:datatype": "ci32_le", "core:sample_rate": 1000, "sdrangel:rx_bits": 24 });
        fs::write(folder.path().join("a.sigmf-meta"), json!({ "global": global, "captures": captures }).to_string())
    };
    for (captures, rate) in [(json!([]), 1000), (json!([capture(0, 2000), capture(1, 2000)]), 2000)] {
        write(captures).unwrap();
        let source = described(settings.clone());
        assert_eq!(
            (source.input.rate, play(&source, 0, u64::MAX).0),
            (Hz::new(rate), vec![Complex64::new(0.5, -0.25); 2])
        );
    }
    write(json!([capture(0, 1000), capture(1, 2000)])).unwrap();
    assert_refused(Settings::File(settings), "path", "changes from 1000 to 2000");
}

#[test]
fn a_count_may_be_written_as_a_float_if_it_is_whole() {
    let captures = |start: f64| json!([{ "core:sample_start": 0.0, "core:global_index": 1e6 }, { "core:sample_start": start, "core:global_index": 1_000_007 }]);
    let (settings, _folder) = pair("ci16_le", captures(5.0), &ramp(0..9));
    assert_eq!(described(settings).input.length, Some(11));
    let (settings, _folder) = pair("ci16_le", captures(5.5), &ramp(0..9));
    assert_refused(Settings::File(settings), "path", "5.5");
}
