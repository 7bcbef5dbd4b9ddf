//! Each recorder's way of stating frequency, time, rate and scale, and what is said when they clash or are missing.

use jiff::tz::{TimeZone, offset};
use ozyd_dsp::{Complex64, Hz};
use ozyd_sources::{FileSettings, ReadySource, Settings};

use crate::file::{described, saved};
use crate::play;
use crate::settings::assert_refused;
use crate::wav::{assert_tuned, chunk, format, ramp, ramp_values, riff, stereo, unaided};

const START: &str = "2024-03-05T14:09:30";
const UNIX_START: u32 = 1_709_647_770;

pub fn warnings(source: &ReadySource) -> String {
    let warnings = source.input.values.iter().filter(|(key, _)| *key == "warning");
    warnings.map(|(_, warning)| &warning[..]).collect::<Vec<_>>().join("\n")
}

fn with(more: &[Vec<u8>]) -> Vec<u8> {
    stereo(&[more.concat(), chunk(b"data", &ramp(0..9))])
}

/// At 7.1 MHz, and 9 minutes and 30.25 seconds past `hour`.
fn auxi(hour: u16) -> Vec<u8> {
    let time = [2024, 3, 2, 5, hour, 9, 30, 250].map(u16::to_le_bytes).concat();
    chunk(b"auxi", &[&time[..], &[0; 16], &7_100_000u32.to_le_bytes(), &[0; 128]].concat())
}

#[test]
fn a_wav_file_gives_its_frequency_and_time_from_its_path_alone() {
    let xml = format!(
        "<?xml version=\"1.0\"?><SDR-XML-Root><Definition Folder=\"D:\\Größe\" RadioCenterFreq=\"7100000\" \
         UTCSeconds=\"{UNIX_START}\"/></SDR-XML-Root>"
    );
    let utf16 = chunk(b"auxi", &xml.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let rcvr = chunk(b"rcvr", &[7_100_000, 0, UNIX_START, 0].map(u32::to_le_bytes).concat());
    for (recorder, name, more, fraction) in [
        ("SDR Console", "a.wav", utf16.clone(), ""),
        ("SDR Console, eight hours west", "05-Mar-2024 060930.838 7.100MHz.wav", utf16, ".838"),
        ("an imitation of it", "a.wav", chunk(b"auxi", xml.as_bytes()), ""),
        ("Perseus", "a_000.wav", rcvr, ""),
        ("SpectraVue", "a.wav", auxi(14), ".25"),
        ("SDRangel, five hours east", "rec_2024-03-05T14_09_30_249.wav", auxi(19), ".25"),
        ("SDRuno, with local names", "SDRuno_20240305_150930_7100kHz.wav", auxi(14), ".25"),
        ("KiwiSDR's page", "kiwi.local_2024-03-05T14_09_30Z_7100.00_iq.wav", vec![], ""),
        ("SatDump", "2024-03-05_14-09-30-500_12000SPS_7100000Hz.wav", vec![], ".5"),
    ] {
        let (settings, _folder) = unaided(name, &with(&[more]));
        assert_eq!(warnings(&described(settings.clone())), "", "{recorder}");
        assert_tuned(settings, 7_100_000, 12_000, &format!("{START}{fraction}Z"));
    }
}

#[test]
fn a_time_in_no_known_zone_takes_the_one_that_is_set() {
    for (name, more, words, fraction) in [
        ("SDRconnect_IQ_20240305_150930_7100000HZ.wav", vec![], "2024-03-05T15:09:30 in no known zone", ""),
        ("SDRuno_20240305_150930_7100kHz.wav", auxi(15), "taken for UTC", ".25"),
    ] {
        let (settings, _folder) = unaided(name, &with(&[more]));
        assert!(warnings(&described(settings.clone())).contains(words), "{name}");
        let settings = FileSettings { time_zone: Some(TimeZone::fixed(offset(1))), ..settings };
        assert_eq!(warnings(&described(settings.clone())), "");
        assert_tuned(settings, 7_100_000, 12_000, &format!("{START}{fraction}Z"));
    }
}

#[test]
fn a_wsjtx_slot_starts_when_its_name_says_and_stays_audio() {
    let comment = chunk(b"ICMT", b"Mode=FT8; Freq=14.074000\0\0");
    let bytes = riff(&[format(1, 1, 16), chunk(b"data", &[0; 8]), chunk(b"LIST", &[b"INFO", &comment[..]].concat())]);
    let (settings, _folder) = unaided("240305_140930.wav", &bytes);
    assert!(warnings(&described(settings.clone())).contains("dial, 14.074 MHz"));
    assert_tuned(settings, 0, 12_000, &format!("{START}Z"));
}

#[test]
fn a_bare_files_name_gives_its_kind_of_sample() {
    let floats = [0.5f32, -0.25].map(f32::to_le_bytes).concat();
    for (name, bytes) in [
        ("2024-03-05_14-09-30_48000SPS_137100000Hz.s8", &[0x40, 0xe0][..]),
        ("2024-03-05_14-09-30_48000SPS_137100000Hz.s16", &[0, 0x40, 0, 0xe0]),
        ("2024-03-05_14-09-30_48000SPS_137100000Hz.f32", &floats),
        ("2024-03-05_14-09-30_48000SPS_137100000Hz.cf32", &floats),
        ("sigdigger_20240305_140930Z_48000_137100000_float32_iq.raw", &floats),
        ("HackRF-20240305_140930-137_1MHz-48KSps-48KHz.complex16s", &[0x40, 0xe0]),
        ("a_137.1MHz_48ksps.cs8", &[0x40, 0xe0]),
    ] {
        let (settings, _folder) = unaided(name, bytes);
        let source = described(settings);
        assert_eq!((source.input.centers[0], source.input.rate), (Hz::new(137_100_000), Hz::new(48_000)), "{name}");
        assert_eq!(play(&source, 0, u64::MAX).0, [Complex64::new(0.5, -0.25)], "{name}");
    }
    let (settings, _folder) = unaided("a_137.1M_48k.s16", &[0; 4]);
    assert_eq!(described(settings).input.length, Some(2), "any other `.s16` is real");
}

#[test]
fn sdriq_is_read_at_its_level_in_either_width_and_either_unit_of_time() {
    // The checksums are zlib's.
    let header = |stamp: u64, bits: u32, checksum: u32| {
        let (rate, center) = (48_000u32.to_le_bytes(), 10_489_500_000u64.to_le_bytes());
        [&rate[..], &center, &stamp.to_le_bytes(), &[bits, 0, checksum].map(u32::to_le_bytes).concat()].concat()
    };
    let wide: Vec<u8> = (0..9i32).flat_map(|n| [n << 8, -n << 8]).flat_map(i32::to_le_bytes).collect();
    for (header, samples, fraction) in [
        (header(UNIX_START.into(), 16, 0xbf4b_18d9), ramp(0..9), ""),
        (header(1000 * u64::from(UNIX_START) + 250, 24, 0xf0b8_b84f), wide, ".25"),
    ] {
        let (settings, _folder) = unaided("a.sdriq", &[header, samples].concat());
        assert_eq!(play(&described(settings.clone()), 0, u64::MAX).0, ramp_values(0..9));
        assert_tuned(settings, 10_489_500_000, 48_000, &format!("{START}{fraction}Z"));
    }
    let (settings, _folder) = unaided("a.sdriq", &[header(0, 16, 0), ramp(0..9)].concat());
    assert_refused(Settings::File(settings), "path", "header is missing or damaged");
}

#[test]
fn whatever_is_assumed_is_said() {
    for (name, center, words) in [
        ("a.cf32", 0, "0 Hz is assumed"),
        ("a.cf32", 0, "states no time"),
        ("tone_1kHz.cf32", 0, "its name has 1 kHz"),
        ("40m.cf32", 0, "0 Hz is assumed"),
        ("door_433.92M.cf32", 433_920_000, "433.92 MHz in its name is taken for its centre"),
    ] {
        let (settings, _folder) = saved(name, &[0; 8]);
        let source = described(settings);
        assert!(source.input.centers == [Hz::new(center)] && warnings(&source).contains(words), "{source:?}");
    }
}

#[test]
fn whatever_is_outranked_is_said() {
    let (settings, _folder) = unaided("2024-03-06_14-09-30_48000SPS_7200000Hz.wav", &with(&[auxi(14)]));
    assert_eq!(
        warnings(&described(settings.clone())),
        "its name gives a rate of 48 kHz, but the file gives 12 kHz, which is used\n\
         its name gives a centre of 7.2 MHz, but the file gives 7.1 MHz, which is used\n\
         its name gives a start of 2024-03-06T14:09:30Z, but the file gives 2024-03-05T14:09:30.25Z, which is used"
    );
    let (sample_rate, start_time) = (Some(Hz::new(8000)), "2020-01-01T00:00:00Z".parse().ok());
    let said = warnings(&described(FileSettings { sample_rate, center: vec![Hz::ZERO], start_time, ..settings }));
    for key in ["sample_rate", "center", "start_time"] {
        assert!(said.contains(&format!("but `{key}` gives")), "{said}");
    }
}
