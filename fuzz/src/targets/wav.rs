//! WAV and RF64, with other recorders' chunks and ozyd's. The input is a file's name, a line feed and the file.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use jiff::tz::TimeZone;
use ozyd_dsp::Hz;
use ozyd_formats::read::{Name, RiffChunks, read_wav};
use ozyd_formats::wav::{Coding, SizeLimit, WavHeader, trailer};
use ozyd_sources::FileSettings;

use crate::{Target, playback};

pub const TARGET: Target = Target {
    name: "wav",
    check,
    seeds,
    words: "RIFF|RF64|BW64|WAVE|fmt |data|ds64|kiwi|auxi|LIST|ozyd|gqrx_|SDRSharp_|HDSDR_|_iq|_fc|kHz|MHz|Z_|9999|M_250k|\
            rcvr|Mode=|Freq=|SPS_|Hz|ksps|-|T|240305_140930",
};

fn check(input: &[u8], folder: &Path) {
    let Some(end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let (stem, file) = (String::from_utf8_lossy(&input[..end]), &input[end + 1..]);
    assert!(Name::parse(&stem).centers.iter().all(|center| (Hz::ZERO..=Hz::MAX).contains(center)));

    if let Ok((_, bytes)) = read_wav(Cursor::new(file), None) {
        let mut chunks = RiffChunks::new(Cursor::new(file)).expect("memory can be read");
        let runs = Vec::from_iter(std::iter::from_fn(|| chunks.next_samples().expect("it was read once")));
        assert!(runs.is_sorted_by(|a, b| a.end < b.start) && runs.iter().all(|run| run.end <= file.len() as u64));
        assert_eq!(runs.iter().map(|run| run.end - run.start).sum::<u64>(), bytes);
    }
    whatever_is_written_is_read_back(file);

    let path = folder.join(format!("{:.50}.wav", stem.replace(['/', '\0'], "")));
    fs::write(&path, file).expect("the folder can be written");
    playback::check(FileSettings { path: path.clone(), time_zone: Some(TimeZone::UTC), ..FileSettings::default() });
    fs::remove_file(path).expect("it was just written");
}

/// Even samples that look like chunks.
fn whatever_is_written_is_read_back(samples: &[u8]) {
    let header =
        WavHeader { coding: Coding::MuLaw, channels: 1, bits: 8, rate: 8000, size_limit: SizeLimit::Unlimited };
    let (stated, bytes) = read_wav(Cursor::new(written(header, samples)), None).expect("our own file is valid");
    assert_eq!((bytes, stated.captures.len(), stated.repairs), (samples.len() as u64, 2, Vec::new()));
}

fn written(header: WavHeader, samples: &[u8]) -> Vec<u8> {
    let trailer = trailer(samples.len() as u64, &super::sigmf::metadata());
    [&header.encode(samples.len() as u64, trailer.len() as u64), samples, &trailer].concat()
}

fn chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes(), body].concat()
}

fn seeds() -> Vec<Vec<u8>> {
    let plain = WavHeader { coding: Coding::Integer, channels: 2, bits: 16, rate: 400, size_limit: SizeLimit::Plain };
    let float = WavHeader { coding: Coding::Float, bits: 32, size_limit: SizeLimit::Unlimited, ..plain };
    let (start, samples) = (&plain.encode(0, 0)[..36], chunk(b"data", &[1; 40]));
    let block = |n: u32| {
        let stamp = [&[0, 0][..], &370_358u32.to_le_bytes(), &(n * 25_000_000).to_le_bytes()].concat();
        [chunk(b"kiwi", &stamp), samples.clone()].concat()
    };
    let time = [2017u16, 8, 1, 21, 18, 0, 5, 0].map(u16::to_le_bytes).concat();
    let auxi = chunk(b"auxi", &[&time[..], &time, &7_086_000u32.to_le_bytes()].concat());
    let xml = br#"<SDR-XML-Root RadioCenterFreq="7086000" UTCSeconds="1503338405"/>"#;
    let seeds = [
        ("gqrx_20170821_180005_7086000_400_fc", written(float, &[1; 320])),
        ("g002_7.086M_250k", written(WavHeader { channels: 1, ..plain }, &[1; 80])),
        ("20200813T065220Z_77500_iq", [start, &[0, 1, 2, 5, 6].map(block).concat()].concat()),
        ("SDRuno_20170821_180005_7086kHz", [start, &auxi, &samples].concat()),
        ("21-Aug-2017 200005.012 7.086MHz", [start, &chunk(b"auxi", xml), &samples].concat()),
        ("rec_2017-08-21T16_00_05_000", [start, &auxi, &chunk(b"rcvr", &[9; 12]), &samples].concat()),
        ("2017-08-21_18-00-05_400SPS_7086000Hz", [start, &samples, &chunk(b"LIST", b"Mode=FT8; Freq=7.074")].concat()),
        ("baseband_7086000Hz_18-00-05_21-08-2017", [&float.encode(1 << 42, 0)[..], &[1; 80]].concat()),
    ];
    seeds.map(|(name, file)| [name.as_bytes(), b"\n", &file].concat()).into()
}
