use std::time::{Duration, Instant};

use ozyd_dsp::{Complex64, Hz};
use ozyd_ring::{Flags, Mark, Pace, Ring};
use ozyd_sources::{FileSettings, ReadySource, Settings, Speed, State};
use tempfile::TempDir;

use crate::{play, start};

/// Frames in which sample `n` of receiver `rx` is `n + j(rx + 1)`, counted in the wire's smallest steps.
pub fn capture(receivers: usize, frames: usize) -> Vec<u8> {
    let rows = 504 / (6 * receivers + 2);
    let mut bytes = Vec::new();
    for frame in 0..frames {
        bytes.extend([0x7f, 0x7f, 0x7f, (frame % 4 * 8) as u8, 0, 0, 0, 0]);
        for n in frame * rows..(frame + 1) * rows {
            for rx in 0..receivers {
                bytes.extend(&(rx as u32 + 1).to_be_bytes()[1..]);
                bytes.extend(&(n as u32).to_be_bytes()[1..]);
            }
            bytes.extend([0, 0]);
        }
        bytes.resize((frame + 1) * 512, 0);
    }
    bytes
}

fn counted(n: usize, rx: usize) -> Complex64 {
    Complex64::new(n as f64, rx as f64 + 1.0) / 8_388_608.0
}

pub fn saved(name: &str, bytes: &[u8]) -> (FileSettings, TempDir) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    (FileSettings { path, sample_rate: Some(Hz::new(48_000)), ..FileSettings::default() }, folder)
}

pub fn described(settings: FileSettings) -> ReadySource {
    Settings::File(settings).open().unwrap()
}

pub fn marks(ring: &Ring) -> Vec<(std::ops::Range<u64>, Flags)> {
    let mut marks = Vec::new();
    ring.marks(0..u64::MAX, &mut marks);
    marks.into_iter().map(|Mark { samples, flag }| (samples, flag)).collect()
}

#[test]
fn a_capture_of_any_receiver_count_plays_without_being_told_it() {
    for receivers in 1..=12 {
        let (settings, _folder) = saved("band.ozy", &capture(receivers, 1100));
        let source = described(settings);
        let (samples, ring) = play(&source, receivers - 1, u64::MAX);
        assert_eq!((source.input.centers.len(), source.input.length), (receivers, Some(samples.len() as u64)));
        assert!(samples.into_iter().eq((0..1100 * (504 / (6 * receivers + 2))).map(|n| counted(n, receivers - 1))));
        assert_eq!(marks(&ring), []);
    }
}

#[test]
fn damage_costs_its_own_frames_and_later_samples_keep_their_index() {
    let mut bytes = capture(2, 1000);
    bytes.truncate(999 * 512 + 77);
    bytes.drain(700 * 512 + 40..700 * 512 + 140);
    bytes[300 * 512..302 * 512].fill(0xa5);
    bytes.splice(..0, [1; 200]);
    let (settings, _folder) = saved("band.ozy", &bytes);
    let (samples, ring) = play(&described(settings), 1, u64::MAX);

    let gaps = [300 * 36..302 * 36, 700 * 36..701 * 36];
    let expected =
        |n: u64| if gaps.iter().any(|gap| gap.contains(&n)) { Complex64::ZERO } else { counted(n as usize, 1) };
    assert!(samples.into_iter().eq((0..999 * 36).map(expected)));
    let [overwritten, shortened] = gaps;
    assert_eq!(
        marks(&ring),
        [(overwritten, Flags::GAP), (shortened, Flags::GAP), (701 * 36..701 * 36 + 1, Flags::PHASE_BREAK)]
    );
    assert_eq!((ring.totals().lost, ring.totals().gaps), (3 * 36, 2));
}

#[test]
fn overload_stands_until_the_radio_next_reports_on_it() {
    let mut bytes = capture(1, 20);
    bytes[8 * 512 + 4] = 1;
    bytes[2 * 512 + 4] = 1;
    let (settings, _folder) = saved("band.ozy", &bytes);
    assert_eq!(marks(&play(&described(settings), 0, u64::MAX).1), [(8 * 63..12 * 63, Flags::OVERLOAD)]);
}

#[test]
fn bare_samples_take_their_format_from_the_name_and_drop_a_partial_one() {
    for (name, bytes, sample) in [
        ("a.cf32", &[0, 0, 0, 0x3f, 0, 0, 0x80, 0xbe, 1][..], Complex64::new(0.5, -0.25)),
        ("a.CS16", &[0, 0x40, 0, 0xe0, 1], Complex64::new(0.5, -0.25)),
        ("a.cu8", &[255, 0, 1], Complex64::new(127.5, -127.5) / 128.0),
    ] {
        let (settings, _folder) = saved(name, bytes);
        assert_eq!(play(&described(settings), 0, u64::MAX).0, [sample], "{name}");
    }
}

#[test]
fn a_loop_keeps_counting_from_the_start_time_and_marks_each_repeat() {
    let (settings, _folder) = saved("band.ozy", &capture(1, 400));
    let start_time = "2026-01-01T00:00:00Z".parse().ok();
    let source = described(FileSettings { looped: true, start_time, ..settings });
    let (samples, ring) = play(&source, 0, 60_000);
    assert_eq!(source.input.length, None);
    assert!(samples.into_iter().eq((0..60_000).map(|n| counted(n % 25_200, 0))));
    assert_eq!(marks(&ring)[..2], [(25_200..25_201, Flags::PHASE_BREAK), (50_400..50_401, Flags::PHASE_BREAK)]);
    assert_eq!(ring.utc(48_000, source.input.rate).to_string(), "2026-01-01T00:00:01Z");
}

#[test]
fn a_paced_file_never_runs_ahead_of_the_clock() {
    let (settings, _folder) = saved("a.cs16", &[0; 4 * 14_400]);
    let began = Instant::now();
    let (handle, mut reader) = start(&described(settings), Speed::RealTime);
    assert_eq!(reader.wait_for(u64::MAX, Duration::from_secs(60)).samples, 14_400);
    assert!(began.elapsed() >= Duration::from_millis(300));
    handle.stop().unwrap();
}

#[test]
fn a_file_that_has_gone_fails_with_its_name() {
    let (settings, folder) = saved("a.cs16", &[0; 4]);
    let source = described(settings);
    drop(folder);
    let (writer, ring) = Ring::create(source.input.layout, source.input.rate, 1000, Pace::Live).unwrap();
    let handle = source.start("test", writer, Speed::RealTime).unwrap();
    assert!(ozyd_ring::Reader::new(ring).wait_for(1, Duration::from_secs(60)).finished);
    assert_eq!(handle.state(), State::Failed);
    assert!(handle.stop().unwrap_err().to_string().contains("a.cs16: No such file"));
}
