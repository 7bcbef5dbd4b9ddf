//! An integer file's scale, as a program sees it that knows nothing of ozyd's metadata.

use ozyd_dsp::Complex64;
use ozyd_protocols::Format;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::metadata;
use crate::support::{Folder, cf32, level_dbfs, tone};

/// 20 s of noise at -96 dBFS in the chain, a steady tone of -80 dBFS, and from 3 s to 5 s a burst. A strong carrier
/// outside the passband splatters into it at both ends.
fn recorded(burst_dbfs: f64, outputs: &str) -> Folder {
    let folder = Folder::new(&format!(
        "[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 48000\ncenter = '7.1 MHz'\n\
         start_time = 2026-01-01T00:00:00Z\n[chain.a]\nfrequency = '7.1 MHz'\n\
         output = [{{ type = 'file', path = 'a.cf32' }}, {outputs}]"
    ));
    let mut random = SmallRng::seed_from_u64(3);
    let steady = tone(1000.0, -80.0, 48e3).zip(tone(9000.0, -6.0, 48e3)).map(|(weak, outside)| weak + outside);
    let samples = (0..20 * 48_000).zip(steady).zip(tone(-2000.0, burst_dbfs, 48e3)).map(|((n, steady), burst)| {
        let noise = Complex64::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0)) * 4.3e-5;
        noise + steady + burst * f64::from((3 * 48_000..5 * 48_000).contains(&n))
    });
    folder.write("in.cf32", cf32(samples));
    folder.ozyd("process ozyd.toml", 0);
    folder
}

#[test]
fn a_burst_70_db_above_the_noise_moves_nothing_and_the_noise_is_kept() {
    let folder = recorded(-26.0, "{ type = 'file', path = 'a.sigmf', format = 'cs16' }");
    let [capture] = &metadata(&folder, "a").captures[..] else { panic!("the scale changed") };
    let step = capture.full_scale.unwrap() / 32768.0;
    let (bytes, floats) = (folder.read("a.sigmf-data"), folder.read("a.cf32"));
    let pairs = Format::Cs16.numbers(&bytes).zip(Format::Cf32.numbers(&floats)).skip(2400).take(19 * 24_000);
    let worst = pairs.map(|(number, value)| (f64::from(number) * step - f64::from(value)).abs()).fold(0.0, f64::max);
    let noise_rms = 4.3e-5 / 3f64.sqrt() / 2.0;
    assert!(worst <= 1.5 * step && (2.5..7.0).contains(&(noise_rms / step)), "{worst} in steps of {step}");
}

#[test]
fn a_bare_file_ends_where_the_scale_must_change_and_each_piece_is_decoded() {
    let keys = "every = 20, then = ['cp', '{path}', '.'], workdir = 'decoded'";
    let folder = recorded(-3.0, &format!("{{ type = 'file', path = 'out/%S.cs16', {keys} }}"));
    let names = folder.names("out");
    assert_eq!(names, ["00.cs16", "2_00.cs16", "3_00.cs16"]);
    assert_eq!(folder.names("decoded"), names);
    let pieces = names.iter().map(|name| Vec::from_iter(Format::Cs16.numbers(&folder.read(&format!("out/{name}")))));
    let mut samples = 0;
    for numbers in pieces {
        let levels =
            Vec::from_iter(numbers[2400..].chunks_exact(24_000).map(|second| level_dbfs(second, 1000.0, 12e3)));
        assert!(levels.len() >= 2 && levels.iter().all(|level| (level - levels[0]).abs() < 3.0), "{levels:?}");
        samples += numbers.len() / 2;
    }
    assert_eq!(samples, 20 * 12_000);
}
