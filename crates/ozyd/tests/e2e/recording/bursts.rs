//! Triggered recordings, and pictures of what they catch.

use ozyd_dsp::Complex64;
use ozyd_protocols::Format;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::support::{Folder, cf32, text, tone};

/// 20 s of noise at -95.6 dBFS in 10.8 kHz, with bursts at 7.101 MHz: each one's start, length and dBFS.
const BURSTS: [(f64, f64, f64); 5] =
    [(0.05, 0.05, -50.0), (5.0, 0.5, -10.0), (6.0, 0.2, -60.0), (11.0, 1.0, -89.0), (16.0, 0.03, -72.0)];

fn band(streams: &str) -> Folder {
    let source = "type = 'file'\npath = 'in.cf32'\nsample_rate = 48000\ncenter = '7.1 MHz'";
    let folder = Folder::new(&format!("[source.hf]\n{source}\nstart_time = 2026-01-01T00:00:00Z\n{streams}"));
    let mut random = SmallRng::seed_from_u64(7);
    let samples = (0..20 * 48_000).zip(tone(1000.0, 0.0, 48e3)).map(|(n, carrier)| {
        let on = BURSTS.iter().find(|(start, length, _)| (*start..start + length).contains(&(f64::from(n) / 48e3)));
        let noise = Complex64::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0)) * 4.3e-5;
        noise + carrier * on.map_or(0.0, |(.., dbfs)| 10f64.powf(dbfs / 20.0))
    });
    folder.write("in.cf32", cf32(samples));
    folder
}

#[test]
fn each_burst_above_the_threshold_is_saved_with_its_lead_in() {
    let trigger = "min_free = 0, trigger = { above_noise_db = 15, before = '2 s', after = '1 s' }";
    let folder = band(&format!(
        "[chain.iq]\nfrequency = '7.1 MHz'\noutput = [{{ type = 'file', path = 'iq/%S.cf32', {trigger} }}, \
         {{ type = 'file', path = 'all.cf32', min_free = 0 }}]\n[chain.audio]\nfrequency = '7.1 MHz'\nmode = 'usb'\n\
         passband = [200, 5000]\noutput = {{ type = 'file', path = 'audio/%S.wav', {trigger} }}"
    ));
    folder.ozyd("process ozyd.toml", 0);
    let (all, names) = (folder.read("all.cf32"), folder.names("iq"));
    assert_eq!((names.len(), folder.names("audio").len()), (3, 3), "{names:?}");
    for (name, (from, to)) in names.iter().zip([(0.0, 1.1), (3.0, 7.2), (14.0, 17.03)]) {
        let burst = folder.read(&format!("iq/{name}"));
        let at = (0..all.len()).step_by(8).find(|&at| all[at..].starts_with(&burst)).unwrap();
        let [start, end] = [at, at + burst.len()].map(|bytes| (bytes / Format::Cf32.sample_bytes()) as f64 / 12_000.0);
        assert!((from - 0.05..=from).contains(&start) && (to..to + 0.05).contains(&end), "{start} to {end}");
    }
}

#[test]
fn a_waterfall_shows_a_short_burst_in_its_place_however_many_rows_there_are() {
    let folder = band("[spectrum.s]\nbins = 1000\ninterval = '5 ms'\noutput = { type = 'file', path = 'night.png' }");
    folder.ozyd("process ozyd.toml", 0);
    let mut png = png::Decoder::new(std::io::Cursor::new(folder.read("night.png"))).read_info().unwrap();
    let mut pixels = vec![0; png.output_buffer_size().unwrap()];
    let row_bytes = png.next_frame(&mut pixels).unwrap().line_size;
    // Past the margins, a pixel is one bin of 48 Hz and two rows.
    let red = |hertz: f64, seconds: f64| {
        pixels[(72 + (seconds * 100.0) as usize) * row_bytes + 3 * (130 + 500 + (hertz / 48.0).round() as usize)]
    };
    assert!(red(1000.0, 5.25) > 240 && red(-1000.0, 5.25) < 60 && red(1000.0, 4.0) < 60 && red(1000.0, 16.015) > 100);
    assert!(text(&folder.ozyd("process ozyd.toml", 1).stderr).contains("--force"));
}
