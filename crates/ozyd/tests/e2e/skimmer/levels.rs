//! The real decoders, on off-air recordings at both ends of a radio's range.

use std::process::Command;

use super::rig::*;
use crate::support::{Folder, output_of};

pub fn any_level_gives_what_the_original_recording_gives() {
    let folder = Folder::new("");
    let run = |line: &str| output_of(Command::new("sh").args(["-c", line]).current_dir(folder.path("")));
    run("fst4sim 'G4ABC IO91 33' 120 1460 0 0 0 1 -20 T");
    for (mode, dial, original, decoder, known) in [
        ("ft8", 14_074_000, recording("210703_133430.wav"), "jt9 -8 -d 3", "W1FC F5BZB -08"),
        ("ft4", 14_080_000, recording("000000_000002.wav"), "jt9 -5 -d 3", "CQ RU W0FRC DM79"),
        ("wspr", 14_095_600, recording("150426_0918.wav"), "wsprd -f 14.0956", "W3BI FN20 30"),
        ("fst4w-120", 14_095_600, folder.path("000000_0001.wav"), "jt9 -W -p 120 -f 1500 -F 100 -d 3", "G4ABC IO91 33"),
    ] {
        let lines = run(&format!("{decoder} '{}'", original.display()));
        // That one is a false decode, which comes and goes with the rounding of the samples.
        let expected = lines.lines().filter(|it| it.starts_with(char::is_numeric) && !it.contains("7N9RST")).count();
        for levels in [["-95", "-6"], ["-10", "-300"]] {
            let source = format!("type = 'file'\npath = 'in.cf32'\nsample_rate = 24000\ncenter = {dial}");
            let skimmer = format!("[skimmer.all]\nmodes = '{mode}'\nbands = '20m'\ntimeout = '10 min'");
            let rig = Rig::with_real_decoders(&format!(
                "[source.hf]\n{source}\nstart_time = '2026-01-01T11:59:59Z'\n{skimmer}"
            ));
            let mut capture = Command::new("/usr/bin/python3");
            capture.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/skimmer/capture.py")).arg(&original);
            output_of(capture.arg(rig.folder.path("in.cf32")).args(levels));
            rig.ozyd("process ozyd.toml", 0);
            let spots = rig.spots("");
            let messages = column(&spots, "message");
            println!("{mode} at {} dBFS: {} decodes, and {expected} from the original", levels[0], spots.len());
            assert!(spots.len() >= expected && messages.contains(&known), "{messages:#?}\n{lines}");
        }
    }
}
