//! WAV files as recorders write them, and as crashes leave them.

use std::io::Cursor;
use std::os::unix::fs::FileExt;

use hound::{SampleFormat, WavSpec, WavWriter};
use jiff::tz::{TimeZone, offset};
use ozyd_dsp::{Complex64, Hz};
use ozyd_formats::sigmf::{Annotation, Capture, Metadata, SampleEvent};
use ozyd_formats::wav::{Coding, SizeLimit, WavHeader, trailer};
use ozyd_ring::Flags;
use ozyd_sources::{FileSettings, Settings};
use tempfile::TempDir;

use crate::file::{described, marks, saved};
use crate::play;
use crate::settings::assert_refused;

/// With nothing configured but the path.
pub fn unaided(name: &str, bytes: &[u8]) -> (FileSettings, TempDir) {
    let (settings, folder) = saved(name, bytes);
    (FileSettings { sample_rate: None, ..settings }, folder)
}

/// As `cs16`, with sample `n` being `n - jn`.
pub fn ramp(samples: std::ops::Range<i16>) -> Vec<u8> {
    samples.flat_map(|n| [n, -n]).flat_map(i16::to_le_bytes).collect()
}

pub fn ramp_values(samples: std::ops::Range<i16>) -> Vec<Complex64> {
    samples.map(|n| Complex64::new(n.into(), (-n).into()) / 32_768.0).collect()
}

fn stating(id: &[u8; 4], length: u32, body: &[u8]) -> Vec<u8> {
    [id, &length.to_le_bytes(), body].concat()
}

pub fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    stating(id, body.len() as u32, body)
}

pub fn format(tag: u16, channels: u16, bits: u16) -> Vec<u8> {
    chunk(b"fmt ", [tag, channels, 12_000, 0, 0, 0, channels * bits / 8, bits].map(u16::to_le_bytes).as_flattened())
}

pub fn riff(chunks: &[Vec<u8>]) -> Vec<u8> {
    chunk(b"RIFF", &[b"WAVE", &chunks.concat()[..]].concat())
}

pub fn stereo(chunks: &[Vec<u8>]) -> Vec<u8> {
    riff(&[format(1, 2, 16), chunks.concat()])
}

#[test]
fn every_width_that_another_library_writes_is_read_at_its_level() {
    use SampleFormat::{Float, Int};
    for (sample_format, bits_per_sample) in [(Int, 8), (Int, 16), (Int, 24), (Int, 32), (Float, 32)] {
        for (channels, expected) in [(1, (1.0, 0.0)), (2, (0.5, -0.25)), (4, (0.125, 0.75))] {
            let (spec, mut bytes) =
                (WavSpec { channels, sample_rate: 96_000, bits_per_sample, sample_format }, Vec::new());
            let mut writer = WavWriter::new(Cursor::new(&mut bytes), spec).unwrap();
            for value in &[0.5f32, -0.25, 0.125, 0.75][..channels.into()] {
                match sample_format {
                    Float => writer.write_sample(*value).unwrap(),
                    Int => writer.write_sample((value * 2f32.powi(i32::from(bits_per_sample) - 1)) as i32).unwrap(),
                }
            }
            writer.finalize().unwrap();
            let (settings, _folder) = unaided("a.WAV", &bytes);
            let source = described(settings);
            let samples = play(&source, source.input.centers.len() - 1, u64::MAX).0;
            let tolerance = if bits_per_sample == 8 { 0.008 } else { 0.0 };
            assert_eq!((source.input.rate, samples.len()), (Hz::new(96_000), 1), "{spec:?}");
            assert!((samples[0] - Complex64::new(expected.0, expected.1)).norm() <= tolerance, "{spec:?}: {samples:?}");
        }
    }
}

#[test]
fn odd_chunks_and_wrong_lengths_cost_no_sample_and_add_none() {
    let (all, data) = (ramp(0..9000), chunk(b"data", &ramp(0..9000)));
    let ds64 = |bytes: u64| chunk(b"ds64", &[&[0; 8][..], &bytes.to_le_bytes(), &[0; 12]].concat());
    let rf64 = |chunks: &[Vec<u8>]| [b"RF64", &riff(chunks)[4..]].concat();
    let halves = [0..4000, 4000..9000].map(|half| chunk(b"data", &ramp(half)));
    for (what, bytes) in [
        ("a chunk after", stereo(&[data.clone(), chunk(b"id3 ", b"notes")])),
        ("padded", stereo(&[chunk(b"bext", b"odd"), vec![0], data.clone(), chunk(b"note", b"odd"), vec![0]])),
        ("not padded", stereo(&[chunk(b"bext", b"odd"), data.clone()])),
        ("format last", riff(&[data.clone(), format(1, 2, 16)])),
        ("repeated", stereo(&[halves[0].clone(), format(1, 2, 16), chunk(b"data", &[]), halves[1].clone()])),
        ("two files joined", halves.map(|half| stereo(&[half])).concat()),
        ("XML in auxi", stereo(&[chunk(b"auxi", &b"<\0?\0".repeat(20)), data.clone()])),
        ("length zero", stereo(&[stating(b"data", 0, &all)])),
        ("length stale", stereo(&[stating(b"data", 4 * 0x2121, &all)])),
        ("length unknown", stereo(&[stating(b"data", u32::MAX, &all)])),
        ("cut in a sample", stereo(&[stating(b"data", 50_000, &all), vec![7; 3]])),
        ("RF64", rf64(&[ds64(36_000), format(1, 2, 16), stating(b"data", u32::MAX, &all), chunk(b"LIST", b"INFO")])),
        ("RF64 unfinished", rf64(&[ds64(0), format(1, 2, 16), stating(b"data", u32::MAX, &all)])),
    ] {
        let (settings, _folder) = unaided("no extension", &bytes);
        let source = described(settings);
        assert_eq!((source.input.length, &source.input.centers[..]), (Some(9000), &[Hz::ZERO][..]), "{what}");
        assert!(play(&source, 0, u64::MAX).0 == ramp_values(0..9000), "{what}");
    }
}

#[test]
fn a_length_that_wrapped_at_4_gib_is_found_without_reading_the_samples() {
    let (settings, _folder) = unaided("a.wav", &stereo(&[chunk(b"data", &ramp(0..100))]));
    let file = std::fs::File::options().write(true).open(&settings.path).unwrap();
    file.write_all_at(&chunk(b"LIST", b"INFO"), 444 + (2 << 32)).unwrap();
    let source = described(settings);
    assert_eq!(source.input.length, Some(100 + (2 << 30)));
    assert_eq!(play(&source, 0, 100).0, ramp_values(0..100));
}

#[test]
fn a_file_cut_anywhere_plays_what_it_has_or_is_refused() {
    let bytes = stereo(&[chunk(b"auxi", &[0; 68]), chunk(b"kiwi", &[0; 10]), chunk(b"data", &ramp(0..5))]);
    for length in 0..bytes.len() {
        let (settings, _folder) = unaided("a.wav", &bytes[..length]);
        let whole = (length + 20).saturating_sub(bytes.len()) as u64 / 4;
        assert_eq!(
            Settings::File(settings).open().ok().and_then(|source| source.input.length),
            (whole > 0).then_some(whole)
        );
    }
}

#[track_caller]
pub fn assert_tuned(settings: FileSettings, center: i64, rate: i64, start: &str) {
    let source = described(settings);
    assert_eq!((source.input.centers[0], source.input.rate), (Hz::new(center), Hz::new(rate)));
    assert_eq!(play(&source, 0, u64::MAX).1.utc(0, source.input.rate).to_string(), start);
}

#[test]
fn the_configuration_outranks_the_header_which_outranks_the_name() {
    let name = "HDSDR_20170821_180000Z_7086kHz_RF.wav";
    let (settings, _folder) = unaided(name, &stereo(&[chunk(b"data", &ramp(0..9))]));
    assert_tuned(settings, 7_086_000, 12_000, "2017-08-21T18:00:00Z");

    let times = [2017u16, 8, 1, 21, 18, 0, 0, 250].map(u16::to_le_bytes).as_flattened().repeat(2);
    let auxi = [&times[..], &7_086_400u32.to_le_bytes(), &[0; 128]].concat();
    let (settings, _folder) = unaided(name, &stereo(&[chunk(b"auxi", &auxi), chunk(b"data", &ramp(0..9))]));
    assert_tuned(settings.clone(), 7_086_400, 12_000, "2017-08-21T18:00:00.25Z");

    let (sample_rate, start_time) = (Some(Hz::new(8_000)), "2020-01-01T00:00:00Z".parse().ok());
    let configured = FileSettings { center: vec![Hz::new(5)], sample_rate, start_time, ..settings };
    assert_tuned(configured, 5, 8_000, "2020-01-01T00:00:00Z");

    let (settings, _folder) = unaided("gqrx_20170821_180000_7086000_1800000_fc.raw", &[0; 8]);
    assert_tuned(settings, 7_086_000, 1_800_000, "2017-08-21T18:00:00Z");
}

#[test]
fn what_is_ambiguous_or_unreadable_is_named() {
    let plain = stereo(&[chunk(b"data", &ramp(0..9))]);
    let (settings, _folder) = unaided("baseband_7086000Hz_20-00-00_21-08-2017.wav", &plain);
    assert_refused(Settings::File(settings.clone()), "time_zone", "2017-08-21T20:00:00 in local time");
    let time_zone = Some(TimeZone::fixed(offset(2)));
    assert_tuned(FileSettings { time_zone, ..settings }, 7_086_000, 12_000, "2017-08-21T18:00:00Z");

    let (settings, _folder) = unaided("baseband_7086000Hz_02-30-00_29-10-2017.wav", &plain);
    let time_zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").ok();
    assert_refused(Settings::File(FileSettings { time_zone, ..settings }), "start_time", "clocks changed");

    for (name, bytes, key, words) in [
        ("SDRSharp_20170821_180000Z_7086kHz_7074kHz.wav", plain, "center", "7.086 MHz, 7.074 MHz"),
        ("a.wav", vec![0; 100], "path", "WAV header"),
        ("a.wav", riff(&[format(2, 2, 4)]), "path", "compressed"),
        ("a.wav", riff(&[format(1, 3, 16)]), "path", "3 channels"),
        ("a.wav", stereo(&[format(1, 2, 24)]), "path", "format changes"),
        ("a.wav", stereo(&[]), "path", "no samples"),
    ] {
        let (settings, _folder) = unaided(name, &bytes);
        assert_refused(Settings::File(settings), key, words);
    }
}

#[test]
fn kiwi_stamps_give_the_time_and_the_lost_blocks_across_the_end_of_a_week() {
    let block = |number: i16| {
        let milliseconds = (604_799_900 + 50 * number as u32) % 604_800_000;
        let stamp = if number == 0 { [0; 2] } else { [milliseconds / 1000, milliseconds % 1000 * 1_000_000] };
        let stamp = [&[0; 2], stamp.map(u32::to_le_bytes).as_flattened()].concat();
        [chunk(b"kiwi", &stamp), chunk(b"data", &ramp(600 * number..600 * (number + 1)))].concat()
    };
    let (settings, _folder) = unaided("20200815T235941Z_77500_iq.wav", &stereo(&[0, 1, 2, 3, 6, 7].map(block)));
    assert_tuned(settings.clone(), 77_500, 12_000, "2020-08-15T23:59:41.9Z");
    let (samples, ring) = play(&described(settings), 0, u64::MAX);
    assert!(samples == [ramp_values(0..2400), vec![Complex64::ZERO; 1200], ramp_values(3600..4800)].concat());
    assert_eq!(marks(&ring), [(2400..3600, Flags::GAP)]);
}

#[test]
fn ozyds_own_chunk_gives_scale_and_gaps_even_after_a_crash() {
    let mut metadata = Metadata::new("ci16_le", 12_000.0, String::new());
    let first = Capture { frequency: Some(7e6), datetime: Some("2026-01-01T00:00:00.5Z".into()), ..Capture::default() };
    metadata.captures = vec![first, Capture { sample_start: 50, full_scale: Some(0.25), ..Capture::default() }];
    metadata.annotations =
        vec![Annotation { sample_start: 10, sample_count: Some(5), label: None, event: Some(SampleEvent::Gap) }];
    let header =
        WavHeader { coding: Coding::Integer, channels: 2, bits: 16, rate: 12_000, size_limit: SizeLimit::Unlimited };
    for written in [100, 130] {
        let bytes = [header.encode(400, 0), ramp(0..written), trailer(0, &metadata)].concat();
        let (settings, _folder) = unaided("a.wav", &bytes);
        assert_tuned(settings.clone(), 7_000_000, 12_000, "2026-01-01T00:00:00.5Z");
        let (samples, ring) = play(&described(settings), 0, u64::MAX);
        let mut expected = ramp_values(0..100);
        expected[10..15].fill(Complex64::ZERO);
        expected[50..].iter_mut().for_each(|sample| *sample *= 0.25);
        assert_eq!((samples, marks(&ring)), (expected, vec![(10..15, Flags::GAP)]));
    }
}
