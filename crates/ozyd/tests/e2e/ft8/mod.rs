//! Off-air FT8, 107 dB below a carrier next to it: all 24 bits have to reach the client for it to decode.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::support::{Client, Folder, text};

const CONFIG: &str = "
[source.capture]
type = 'file'
path = 'ft8.ozy'
sample_rate = '384 kHz'
center = '7.1 MHz'

[chain.ft8]
frequency = '7.074 MHz'
output = { type = 'tcp', listen = 0, format = 'cf32' }
";
pub const RECORDING: &str = "210703_133430.wav";
/// Where `capture.py` puts the recording, in the chain's samples.
const SLOT: std::ops::Range<usize> = 2 * 12_000..17 * 12_000;

#[test]
#[ignore = "needs jt9, python3-numpy and OZYD_RECORDINGS"]
fn twenty_messages_decode_at_minus_110_dbfs_beside_a_full_scale_carrier() {
    let folder = Folder::new(&format!("backend = 'cpu'\n{CONFIG}"));
    let recording = Path::new(&std::env::var_os("OZYD_RECORDINGS").expect("OZYD_RECORDINGS")).join(RECORDING);
    let packer = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/ft8/capture.py");
    let packed = Command::new("/usr/bin/python3").arg(packer).arg(recording).arg(folder.path("ft8.ozy")).status();
    assert!(packed.unwrap().success());

    let mut daemon = folder.run();
    let mut audio = Vec::new();
    for frame in Client::connect(daemon.address("chain.ft8")) {
        audio.resize(frame.header.index as usize, 0.0);
        audio.extend(frame.values.iter().step_by(2));
    }
    assert_eq!(daemon.wait(), Some(0));

    let slot = &audio[SLOT];
    let dbfs = 10.0 * (2.0 * slot.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / slot.len() as f64).log10();
    assert!((dbfs + 110.0).abs() < 0.1, "{dbfs} dBFS");
    let messages = decode(slot, &folder);
    assert!(messages.len() >= 20 && messages.contains("W1FC F5BZB -08"), "{messages:#?}");
}

pub fn decode(audio: &[f32], folder: &Folder) -> BTreeSet<String> {
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 12_000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut wav = hound::WavWriter::create(folder.path(RECORDING), spec).unwrap();
    let peak = audio.iter().fold(0f32, |peak, x| peak.max(x.abs()));
    audio.iter().for_each(|x| wav.write_sample((x / peak * 30_000.0).round() as i16).unwrap());
    wav.finalize().unwrap();
    let jt9 = Command::new("jt9").args(["-8", "-d", "3", RECORDING]).current_dir(folder.path("")).output().unwrap();
    text(&jt9.stdout).lines().filter_map(|line| Some(line.split_once('~')?.1.trim().to_owned())).collect()
}
