//! Frequencies, times, levels and sizes, and the paths of outputs.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_config::quantity::{bytes, decibels, duration, frequency};
use ozyd_dsp::Hz;
use ozyd_outputs::file::PathTemplate;
use ozyd_outputs::{Shape, StreamInfo};

use crate::Target;

pub const TARGET: Target = Target {
    name: "quantities",
    check,
    seeds,
    words: ".|e|-|−|+|_|,| |\u{a0}|Hz|kHz|MHz|GHz|S/s|µs|ms|min|h|days|w|dB|kB|GiB|TB|2147483647|\
            {chain}|{frequency}|%Y|%y|%m|%d|%j|%H|%M|%S|%s|%F|%T|%.3f|%f|%%|%Q|%c|%-|%255|/|..|.wav",
};

fn check(input: &[u8], folder: &Path) {
    let text = String::from_utf8_lossy(input);
    quantities(&text);
    let (path, name) = text.split_once('\n').filter(|(_, name)| !name.is_empty()).unwrap_or((&text, "ft8"));
    template(path, name, folder);
}

fn quantities(text: &str) {
    let read = |text: &str| (frequency(text).ok(), duration(text).ok(), decibels(text).ok(), bytes(text).ok());
    let (hertz, time, level, size) = read(text);
    assert_eq!(read(&format!("\u{a0}{text}\t")), (hertz, time, level, size), "spaces mean nothing");

    if let Some(hertz) = hertz {
        assert!(hertz.abs() <= Hz::MAX);
        assert_eq!(frequency(&hertz.to_string()), Ok(hertz), "what is printed is read back");
    }
    // The standard library's reading of a bare number is the reference.
    if let Ok(number) = text.parse::<f64>() {
        let read = [hertz.map(Hz::as_f64), time.as_ref().map(Duration::as_secs_f64), level, size.map(|n| n as f64)];
        for (read, step) in read.into_iter().zip([1e-6, 1e-9, 1e-6, 1.0]) {
            assert!(read.is_none_or(|read| (read - number).abs() <= 0.5 * step + 1e-14 * number.abs()), "{read:?}");
        }
    }
}

fn template(text: &str, name: &str, folder: &Path) {
    let stream =
        StreamInfo { id: 1, name: name.into(), frequency: Hz::new(7_074_000), rate: Hz::new(1), shape: Shape::Audio };
    let Ok(template) = PathTemplate::new(folder, text, &stream) else { return };
    let plain = PathTemplate::new(folder, text, &StreamInfo { name: "a".into(), ..stream.clone() });
    let slashes = |path: &Path| path.to_string_lossy().matches('/').count();
    for template in [template.clone(), template.tuned_to(Hz::from_f64(-0.5))] {
        // A recording may state any time.
        for utc in [Timestamp::UNIX_EPOCH, Timestamp::constant(1_767_225_599, 5), Timestamp::MIN, Timestamp::MAX] {
            let path = template.at(utc);
            if let Ok(plain) = &plain {
                assert_eq!(slashes(&path), slashes(&plain.at(utc)), "a name is one piece of the path");
            }
        }
    }
    assert!(template.fixed().is_none_or(|path| template.can_name(&template.identity()) && path.file_name().is_some()));
    assert!(template.fixed().is_none() || !template.tells_apart(Duration::ZERO));
    assert!(template.state_path("work").starts_with(template.fixed_folder()));
    if text.ends_with(".sigmf") && template.at(Timestamp::UNIX_EPOCH).extension().is_some_and(|end| end == "sigmf") {
        let path = template.with_extension("sigmf-meta").at(Timestamp::UNIX_EPOCH);
        assert_eq!(path.to_string_lossy(), template.at(Timestamp::UNIX_EPOCH).to_string_lossy() + "-meta");
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = crate::lines(
        "7.074 MHz
        7 074 000 Hz
        +.007074e9
        −2.5k
        1.5 min
        75 µs
        -6 dB
        10 GiB
        12_000.5
        ft8/{frequency}/%y%m%d_%H%M%S.wav
        ../{chain}_%F_%T%.3f.sigmf",
    );
    seeds.push("{chain}/100%%/%j.cf32\n../%d".into());
    seeds
}
