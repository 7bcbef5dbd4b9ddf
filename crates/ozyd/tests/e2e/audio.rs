//! Demodulated chains, from a file to files and clients.

use std::f64::consts::TAU;

use ozyd_dsp::Complex64;
use ozyd_protocols::Format;
use ozyd_protocols::frame::Kind;

use crate::support::{Client, Folder, cf32, text, tone};

const SOURCE: &str = "[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 48000\ncenter = '7.07 MHz'\n";

/// The amplitude of the cosine at `hertz` that peaks at index 0, over the second second.
fn cosine(folder: &Folder, name: &str, format: Format, hertz: f64, rate: usize) -> f64 {
    let values: Vec<f32> = format.numbers(&folder.read(name)).collect();
    assert_eq!(values.len(), 3 * rate, "{name}");
    let sum: f64 = (rate..2 * rate).map(|n| f64::from(values[n]) * (TAU * hertz * n as f64 / rate as f64).cos()).sum();
    2.0 * sum / rate as f64 / if format == Format::F32 { 1.0 } else { 32768.0 }
}

#[test]
fn a_list_of_frequencies_gives_a_file_for_each_with_weak_and_strong_levelled() {
    let folder = Folder::new(&format!(
        "{SOURCE}[chain.a]\nmode = 'usb'\nfrequency = ['7.074 MHz', '7056k']\n\
         output = [{{ type = 'file', path = '{{chain}}.s16' }}, {{ type = 'file', path = '{{frequency}}.ulaw' }}]"
    ));
    let tones = tone(5000.0, -1.0, 48_000.0).zip(tone(-13_300.0, -100.0, 48_000.0));
    folder.write("in.cf32", cf32(tones.map(|(strong, weak)| strong + weak).take(3 * 48_000)));
    assert!(!text(&folder.ozyd("process ozyd.toml", 0).stderr).contains("clipped"));
    for (frequency, hertz) in [(7_074_000, 1000.0), (7_056_000, 700.0)] {
        for (name, format) in [(format!("a_{frequency}.s16"), Format::S16), (format!("{frequency}.ulaw"), Format::Ulaw)]
        {
            let amplitude = cosine(&folder, &name, format, hertz, 12_000);
            assert!((0.44..0.51).contains(&amplitude), "{name}: {amplitude}");
        }
    }
}

#[test]
fn fm_comes_at_any_rate_and_clipping_at_a_fixed_gain_is_logged() {
    let chain = |name: &str, keys: &str, path: &str| {
        format!(
            "[chain.{name}]\nmode = 'fm'\nfrequency = 7.07e6\n{keys}\noutput = {{ type = 'file', path = '{path}' }}\n"
        )
    };
    let folder =
        Folder::new(&[SOURCE, &chain("a", "sample_rate = 22050", "a.f32"), &chain("b", "gain = 20", "b.s16")].concat());
    let signal = (0..3 * 48_000).map(|n| 0.001 * Complex64::cis(2.0 * (TAU * f64::from(n) / 48.0).sin()));
    folder.write("in.cf32", cf32(signal));
    let log = text(&folder.ozyd("process ozyd.toml", 0).stderr);
    assert!(log.lines().any(|line| line.contains("chain.b") && line.contains("values clipped")), "{log}");
    assert!((cosine(&folder, "a.f32", Format::F32, 1000.0, 22_050) - 2000.0 / 8000.0).abs() < 1e-3);
    let plan = text(&folder.ozyd("check ozyd.toml", 0).stdout);
    assert!(plan.contains("fm at 22.05 kHz, from I/Q at 44.1 kHz"), "{plan}");
}

#[test]
fn frames_report_the_level_before_the_agc_and_the_noise() {
    let folder = Folder::new(
        "[source.hf]\ntype = 'demo'\n[chain.a]\nmode = 'cw'\nfrequency = '7.05 MHz'\noutput = { type = 'tcp', listen = 0 }\n\
         [chain.b]\nfrequency = '7.055 MHz'\npassband = [-2000, 2000]\ntransition = 200\noutput = { type = 'tcp', listen = 0 }",
    );
    let daemon = folder.run();
    let mut frames = Client::connect(daemon.address("chain.a")).map(|frame| frame.header);
    let header = frames.find(|header| header.index > 12_000).unwrap();
    assert_eq!((header.kind, header.format), (Kind::Audio, Format::F32));
    assert!((header.levels.signal_dbfs.unwrap() + 50.0).abs() < 0.2, "{header:?}");

    let empty = Client::connect(daemon.address("chain.b")).next().unwrap().header.levels;
    let bandwidth_db = empty.signal_dbfs.unwrap() - empty.noise_dbfs_per_hz.unwrap();
    assert!((bandwidth_db - 10.0 * 4200f32.log10()).abs() < 2.0, "{empty:?}");
}
