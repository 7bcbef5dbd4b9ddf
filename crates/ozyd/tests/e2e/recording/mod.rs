//! WAV, SigMF and raw frames: what they hold, and what becomes of them when things go wrong.

mod bursts;
mod disk;
mod keep;
mod pictures;
mod round_trip;
mod scale;

use std::process::Command;

use ozyd_formats::sigmf::Metadata;

use crate::support::{Folder, cf32, text, tone};

/// `seconds` of a tone of -20 dBFS at 7.075 MHz from `start` on 1 January 2026, and a chain `a` on 7.074 MHz.
pub fn tone_from(start: &str, seconds: f64, rest: &str) -> Folder {
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 16000\ncenter = '7.074 MHz'\n\
         start_time = '2026-01-01T{start}Z'\n[chain.a]\nfrequency = '7.074 MHz'\n{rest}"
    ));
    folder.write("in.cf32", cf32(tone(1000.0, -20.0, 16_000.0).take((seconds * 16_000.0) as usize)));
    folder
}

pub fn metadata(folder: &Folder, name: &str) -> Metadata {
    serde_json::from_slice(&folder.read(&format!("{name}.sigmf-meta"))).unwrap()
}

#[test]
fn slots_fall_on_utc_and_together_are_the_whole_stream() {
    let outputs = "{ type = 'file', path = 'all.cf32' }, { type = 'file', path = 'cut/%H%M%S.wav', every = '7.5 s' }";
    let folder = tone_from("11:59:57.25", 20.0, &format!("sample_rate = 11025\noutput = [{outputs}]"));
    assert!(text(&folder.ozyd("check ozyd.toml", 0).stdout).contains("7.6 GB a day, 661.5 kB every 7.5s"));
    folder.ozyd("process ozyd.toml", 0);

    assert_eq!(folder.names("cut"), ["115952.wav", "120000.wav", "120007.wav", "120015.wav"]);
    let samples = |name: &String| {
        let wav = hound::WavReader::open(folder.path("cut").join(name)).unwrap();
        wav.into_samples::<f32>().flat_map(|value| value.unwrap().to_le_bytes()).collect::<Vec<_>>()
    };
    let slots: Vec<_> = folder.names("cut").iter().map(samples).collect();
    // The boundaries are 30318.75, 113006.25 and 195693.75 samples in.
    assert_eq!(slots.iter().map(|slot| slot.len() / 8).collect::<Vec<_>>(), [30_319, 82_688, 82_687, 24_806]);
    assert!(slots.concat() == folder.read("all.cf32"));
}

#[test]
fn process_replaces_no_later_slot_and_no_metadata_unless_forced() {
    let folder = tone_from("12:00:00", 2.0, "output = { type = 'file', path = '%S.sigmf-data', every = 1 }");
    folder.write("01.sigmf-meta", "precious");
    assert!(text(&folder.ozyd("process ozyd.toml", 1).stderr).contains("--force"));
    assert_eq!(folder.read("01.sigmf-meta"), b"precious");
    assert!(!folder.path("01.sigmf-data").exists());
    folder.ozyd("process ozyd.toml --force", 0);
    assert_eq!(metadata(&folder, "01").captures[0].datetime.as_deref(), Some("2026-01-01T12:00:01Z"));
}

#[test]
#[ignore = "needs sigmf_validate and sox"]
fn other_programs_accept_the_files() {
    let folder = round_trip::recorded();
    let run = |program: &str, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(folder.path("out")).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", text(&output.stderr));
        assert!(!text(&output.stderr).contains("WARN"), "{arguments:?}: {}", text(&output.stderr));
        text(&output.stdout)
    };
    let (mut validated, mut played) = (0, 0);
    for name in folder.names("out") {
        if name.ends_with(".sigmf-meta") {
            run("sigmf_validate", &[&name]);
            validated += 1;
        } else if name.ends_with(".wav") {
            assert_eq!(run("soxi", &["-s", &name]).trim(), round_trip::SAMPLES.to_string());
            run("sox", &[&name, "-n"]);
            played += 1;
        }
    }
    assert_eq!((validated, played), (8, 6));
}
