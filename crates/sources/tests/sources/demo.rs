use std::f64::consts::{PI, TAU};

use ozyd_dsp::{Complex64, Hz};
use ozyd_sources::{DemoSettings, ReadySource, Settings};
use rustfft::FftPlanner;

use crate::play;

fn demo(rate: i64, centers: &[i64]) -> ReadySource {
    let center = centers.iter().map(|&hertz| Hz::new(hertz)).collect();
    Settings::Demo(DemoSettings { sample_rate: Hz::new(rate), center }).open().unwrap()
}

#[test]
fn the_steady_carrier_has_its_frequency_and_level_in_any_receiver() {
    for (rate, centers) in [(384_000, &[7_100_000][..]), (48_000, &[14_000_000, 7_040_013])] {
        let (samples, _) = play(&demo(rate, centers), centers.len() - 1, rate as u64);
        let step = -TAU * (7_050_000 - centers[centers.len() - 1]) as f64 / rate as f64;
        let sum: Complex64 = samples.iter().enumerate().map(|(n, z)| z * Complex64::cis(step * n as f64)).sum();
        let dbfs = 20.0 * (sum.norm() / rate as f64).log10();
        assert!((dbfs + 50.0).abs() < 0.02, "{dbfs} dBFS at {rate} S/s");
    }
}

#[test]
fn a_voice_keeps_to_its_sideband_over_the_stated_noise() {
    const SECONDS: usize = 4;
    let (mut bins, _) = play(&demo(48_000, &[7_150_000]), 0, 48_000 * SECONDS as u64);
    let size = bins.len() as f64;
    bins.iter_mut().enumerate().for_each(|(n, z)| *z *= (PI * n as f64 / size).sin() * 2f64.sqrt() / size);
    FftPlanner::new().plan_fft_forward(bins.len()).process(&mut bins);
    let density = |hertz: std::ops::Range<usize>| {
        let power: f64 = bins[hertz.start * SECONDS..hertz.end * SECONDS].iter().map(Complex64::norm_sqr).sum();
        10.0 * (power / hertz.len() as f64).log10()
    };
    let (lower, upper) = (density(45_300..47_700), density(300..2_700));
    assert!(lower > upper + 20.0 && (upper + 125.0).abs() < 0.5, "{lower} and {upper} dBFS/Hz");
}

#[test]
fn the_band_is_the_same_every_time() {
    let source = demo(384_000, &[7_100_000]);
    assert!(play(&source, 0, 100_000).0 == play(&source, 0, 100_000).0);
}
