//! FLAC plays, and whatever else is compressed is refused by name.

use std::fs;
use std::path::Path;
use std::process::Command;

use hound::{SampleFormat, WavSpec, WavWriter};
use ozyd_sources::{FileFormat, FileSettings, Settings};
use tempfile::TempDir;

use crate::file::{described, saved};
use crate::play;
use crate::recorders::warnings;
use crate::wav::{format, riff};

pub fn sox(from: &Path, to: &Path) {
    assert!(Command::new("sox").args([from, to]).status().expect("sox is installed").success());
}

#[test]
#[ignore = "needs sox"]
fn flac_plays_as_the_wav_that_it_was_made_from_and_as_far_as_it_is_whole() {
    let folder = TempDir::new().unwrap();
    let [wav, flac] = ["a.wav", "a.flac"].map(|name| folder.path().join(name));
    let source = |path: &Path| described(FileSettings { path: path.into(), ..FileSettings::default() });
    for (channels, bits_per_sample) in [(1, 16), (2, 16), (2, 24), (4, 24)] {
        let spec = WavSpec { channels, sample_rate: 48_000, bits_per_sample, sample_format: SampleFormat::Int };
        let mut writer = WavWriter::create(&wav, spec).unwrap();
        for n in 0..20_000 * i32::from(channels) {
            writer.write_sample(n.wrapping_mul(n).wrapping_mul(40_503) >> (32 - bits_per_sample)).unwrap();
        }
        writer.finalize().unwrap();
        sox(&wav, &flac);
        let last = usize::from(channels - 1) / 2;
        let expected = play(&source(&wav), last, u64::MAX).0;
        assert!(play(&source(&flac), last, u64::MAX).0 == expected, "{spec:?}");
        assert!(!warnings(&source(&flac)).contains("cut short"));

        let bytes = fs::read(&flac).unwrap();
        fs::write(&flac, &bytes[..bytes.len() / 2]).unwrap();
        assert!(warnings(&source(&flac)).contains("cut short, so only the first 0.171 s of 0.417 s"));
        assert!(play(&source(&flac), last, u64::MAX).0 == expected[..8192], "{spec:?}");
    }
}

#[test]
fn what_cannot_be_decoded_is_named_and_never_played_as_samples() {
    for (name, start, words) in [
        ("a.cu8.gz", &b"\x1f\x8b\x08\0"[..], "gzip"),
        ("a.cu8", b"\x28\xb5\x2f\xfd", "zstd"),
        ("a.sigmf.xz", b"\xfd7zXZ\0", "xz"),
        ("a.zip", b"PK\x03\x04", "zip archive"),
        ("a.ziq", b"ZIQ_", "ZIQ"),
        ("a.opus", b"OggS", "Ogg"),
        ("a.MP3", b"\xff\xfb", "MP3"),
        ("a.wav", b"ID3\x03", "MP3"),
        ("a.wav", &riff(&[format(0x11, 1, 4)]), "ADPCM"),
        ("a.flac", b"fLaC", "FLAC"),
    ] {
        let (settings, _folder) = saved(name, &[start, &[0; 100]].concat());
        for format in [None, Some(FileFormat::Cs16)] {
            let error = Settings::File(FileSettings { format, ..settings.clone() }).open().unwrap_err();
            assert!(error.key == "path" && error.to_string().contains(words), "{error:?}");
            assert!(!error.fix.contains("format"), "{error:?}");
        }
    }
    let (settings, _folder) = saved("a.cs16", b"\xff\xfb\x90\0");
    assert_eq!(described(settings).input.length, Some(1));
}
