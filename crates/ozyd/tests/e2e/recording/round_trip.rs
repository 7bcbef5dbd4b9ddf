//! Whatever ozyd writes, it reads back as a source, given nothing but the path.

use ozyd_formats::sigmf::SampleEvent;
use ozyd_hpsdr::Packer;
use ozyd_protocols::Format;

use super::metadata;
use crate::support::{Folder, level_dbfs, tone};

const FRAMES: usize = 4000;
/// Of the chains, which run at a quarter of the rate of frames with 36 rows.
pub const SAMPLES: usize = FRAMES * 36 / 4;
const IQ: &[&str] = &["cf32.wav", "cs16.wav", "cu8.wav", "cf32.sigmf-meta", "cs16.sigmf-data", "cu8.sigmf-meta"];
const AUDIO: &[&str] = &["s16.wav", "f32.wav", "ulaw.wav", "s16.sigmf-meta", "f32.sigmf-meta"];
const AUDIO_GAIN_DB: f64 = 20.0;
const RAW: &[&str] = &["frames.ozy", "frames2.sigmf-data"];
const AGAIN: &str = "[chain.again]\nfrequency = '14.074 MHz'\npassband = [500, 1500]\ntransition = 400";

/// Three seconds of a tone at 14.075 MHz on the second receiver: -90 dBFS for a second, and then -30 dBFS. They have a
/// gap and an overload, and are recorded in every format.
pub fn recorded() -> Folder {
    let outputs = |names: &[&str]| {
        let format = |name: &str| name.split('.').next().unwrap().to_owned();
        let output = |&name| format!("{{ type = 'file', path = 'out/{name}', format = '{}' }},", format(name));
        format!("output = [{}]", names.iter().map(output).collect::<String>())
    };
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'file'\npath = 'in.ozy'\nsample_rate = 48000\ncenter = ['7.1 MHz', '14.07 MHz']\n\
         start_time = '2026-01-01T12:00:00.25Z'\n\
         output = [{{ type = 'file', path = 'out/{}' }}, {{ type = 'file', path = 'out/{}' }}]\n\
         [chain.iq]\nfrequency = '14.074 MHz'\n{}\n\
         [chain.audio]\nfrequency = '14.074 MHz'\nmode = 'usb'\ngain = {AUDIO_GAIN_DB}\n{}\n\
         {AGAIN}\noutput = {{ type = 'file', path = 'out/direct.sigmf' }}",
        RAW[0],
        RAW[1],
        outputs(IQ),
        outputs(AUDIO),
    ));
    let signal = tone(5000.0, -90.0, 48_000.0).take(48_000).chain(tone(5000.0, -30.0, 48_000.0));
    let mut packer = Packer::new(2);
    let mut frames: Vec<_> =
        signal.filter_map(|sample| packer.push([sample.conj(), sample]).copied()).take(FRAMES).collect();
    frames[3000..3100].fill([0; 512]);
    for (number, frame) in frames.iter_mut().enumerate().skip(3500) {
        frame[3..5].copy_from_slice(&[0, u8::from(number < 3600)]);
    }
    folder.write("in.ozy", frames.as_flattened());
    folder.ozyd("process ozyd.toml", 0);
    folder
}

fn read_back(folder: &Folder, name: &str) -> Vec<f32> {
    let output = "output = { type = 'file', path = 'again.sigmf' }";
    folder.write("again.toml", format!("[source.file]\ntype = 'file'\npath = 'out/{name}'\n{AGAIN}\n{output}"));
    folder.ozyd("process again.toml --force", 0);

    let again = metadata(folder, "again");
    assert_eq!(again.captures, metadata(folder, "out/direct").captures, "{name}");
    assert_eq!(again.captures[0].datetime.as_deref(), Some("2026-01-01T12:00:00.25Z"));
    let marks = again.annotations.iter().map(|mark| (mark.event, mark.sample_start, mark.sample_count));
    let expected = [(Some(SampleEvent::Gap), 27_000, Some(900)), (Some(SampleEvent::Overload), 31_500, Some(900))];
    assert_eq!(marks.collect::<Vec<_>>(), expected, "{name}");
    Format::Cf32.numbers(&folder.read("again.sigmf-data")).collect()
}

#[test]
fn every_format_keeps_frequency_rate_time_level_and_gaps() {
    let folder = recorded();
    for (names, gain_db) in [(IQ, 0.0), (AUDIO, AUDIO_GAIN_DB)] {
        for name in names {
            let values = read_back(&folder, name);
            assert_eq!(values.len(), 2 * SAMPLES, "{name}");
            for (start, dbfs) in [(1200, -90.0), (14_400, -30.0)] {
                let error = level_dbfs(&values[2 * start..][..2 * 9600], 1000.0, 12_000.0) - gain_db - dbfs;
                // µ-law's finest step is as large as the weak tone.
                assert!(error.abs() < if name.starts_with("ulaw") { 0.5 } else { 0.05 }, "{name} is off by {error} dB");
            }
        }
    }
}

#[test]
fn raw_frames_are_kept_as_they_came_and_give_the_same_samples() {
    let folder = recorded();
    for name in RAW {
        assert!(folder.read(&format!("out/{name}")) == folder.read("in.ozy"), "{name}");
        let stem = name.split('.').next().unwrap();
        assert!(!metadata(&folder, &format!("out/{stem}")).global.extensions[0].optional, "{name}");
        read_back(&folder, name);
        assert!(folder.read("again.sigmf-data") == folder.read("out/direct.sigmf-data"), "{name}");
    }
}

#[test]
fn raw_frames_are_cut_into_slots_through_a_gap_and_not_recorded_in_an_outage() {
    let folder = Folder::new(
        "[source.hf]\ntype = 'file'\npath = 'in.sigmf-meta'\n\
         output = { type = 'file', path = 'out/%M%S.sigmf-data', every = '2 s' }",
    );
    let captures = [(0, 0), (1500, 2500), (2500, 60_500)]
        .map(|(start, index)| serde_json::json!({ "core:sample_start": start, "core:global_index": index }));
    let mut meta =
        serde_json::json!({ "global": { "core:datatype": "cu8", "core:sample_rate": 1000 }, "captures": captures });
    meta["captures"][0]["core:datetime"] = "2026-01-01T12:00:00Z".into();
    folder.write("in.sigmf-meta", meta.to_string());
    folder.write("in.sigmf-data", [7; 2 * 3000]);
    folder.ozyd("process ozyd.toml", 0);

    assert_eq!(folder.names("out").len(), 6);
    assert!(metadata(&folder, "out/0000").global.extensions[0].optional, "any reader knows `cu8`");
    assert_eq!(folder.read("out/0000.sigmf-data"), [vec![7; 3000], vec![128; 1000]].concat());
    assert_eq!(folder.read("out/0002.sigmf-data"), [vec![128; 1000], vec![7; 2000]].concat());
    assert_eq!(metadata(&folder, "out/0002").annotations[0].sample_count, Some(500));
    assert_eq!(metadata(&folder, "out/0100").captures[0].datetime.as_deref(), Some("2026-01-01T12:01:00.5Z"));
}
