//! The noise estimate where a filter has emptied the band's edges, and where a signal only makes it look so.

use std::ops::Range;

use ozyd_audio::{Mode, Settings, Threshold};
use ozyd_dsp::Complex64;
use rustfft::FftPlanner;

use crate::rig::{Audio, defaults, geometry, hear};
use crate::signal::{expect, fm, noise, tone};

const SECONDS: f64 = 3.0;

/// Noise of `dbfs_per_hz` within `kilohertz`, and `depth_db` less outside, as a function of time.
fn band(mode: Mode, dbfs_per_hz: f64, kilohertz: Range<f64>, depth_db: f64) -> impl Fn(f64) -> Complex64 + use<> {
    let rate = geometry(mode).rate.as_f64();
    let (length, mut white) = ((SECONDS * rate) as usize, noise(dbfs_per_hz, rate));
    let bin = |bin: usize| {
        let hertz = (bin as f64 / SECONDS + rate / 2.0) % rate - rate / 2.0;
        let gain = if kilohertz.contains(&(hertz / 1e3)) { 1.0 } else { 10f64.powf(-depth_db / 20.0) };
        white() * gain / (length as f64).sqrt()
    };
    let mut samples: Vec<Complex64> = (0..length).map(bin).collect();
    FftPlanner::new().plan_fft_inverse(length).process(&mut samples);
    move |time| samples[(time * rate).round() as usize]
}

fn squelched(mode: Mode, signal: impl FnMut(f64) -> Complex64) -> Audio {
    hear(Settings { squelch: Some(Threshold::AboveNoiseDb(10.0)), ..defaults(mode) }, SECONDS, signal)
}

#[track_caller]
fn assert_open(audio: &Audio, seconds: Range<f64>) {
    let values: Vec<f64> = audio.during(seconds).map(|(_, value)| value).collect();
    assert!(values.chunks_exact(10).all(|run| run != [0.0; 10]));
}

#[test]
fn empty_edges_are_not_taken_for_the_noise() {
    for (mode, kilohertz, depth_db) in [
        (Mode::Wfm, -161.0..161.0, 200.0),
        (Mode::Wfm, -161.0..161.0, 12.0),
        (Mode::Wfm, -105.0..105.0, 40.0),
        (Mode::Wfm, -192.0..110.0, 120.0),
        (Mode::Fm, -14.0..14.0, 60.0),
        (Mode::Fm, -9.0..9.0, 120.0),
        (Mode::Usb, 0.0..3.5, 120.0),
        (Mode::Usb, -3.0..3.0, 60.0),
        (Mode::Usb, -22.0..3.5, 120.0),
        (Mode::Cw, -1.0..6.0, 120.0),
    ] {
        let audio = squelched(mode, band(mode, -100.0, kilohertz.clone(), depth_db));
        let error = f64::from(audio.meter.noise_dbfs_per_hz().unwrap()) + 100.0;
        expect(&format!("{mode}'s error in noise of {kilohertz:?} kHz, dB"), error, -0.6..0.6);
        assert_eq!(audio.peak(0.9..SECONDS), 0.0);
    }
}

#[test]
fn a_station_between_empty_edges_opens_the_squelch_while_it_lasts() {
    let noise = band(Mode::Wfm, -100.0, -161.0..161.0, 200.0);
    let station = |t| tone(0.0, -20.0, t) * fm(400.0, 75_000.0, t) * f64::from((1.0..2.0).contains(&t));
    let audio = squelched(Mode::Wfm, |t| noise(t) + station(t));
    assert_open(&audio, 1.02..1.98);
    assert_eq!((audio.peak(0.4..0.98), audio.peak(2.1..SECONDS)), (0.0, 0.0));
}

#[test]
fn a_flat_signal_is_not_taken_for_the_noise_if_it_fits_the_chain_or_began_in_a_quiet_band() {
    for (mode, kilohertz, start) in
        [(Mode::Fm, -5.0..5.0, 0.0), (Mode::Wfm, -80.0..80.0, 0.0), (Mode::Wfm, -120.0..120.0, 0.5)]
    {
        let (signal, mut noise) = (band(mode, -100.0, kilohertz, 200.0), noise(-130.0, geometry(mode).rate.as_f64()));
        let audio = squelched(mode, |t| noise() + signal(t) * f64::from(t >= start));
        assert_open(&audio, start + 0.05..SECONDS - 0.05);
    }
}

#[test]
fn a_steady_tone_on_fm_is_not_taken_for_the_noise_however_strong_and_wide() {
    for (mode, hertz, deviation) in [
        (Mode::Fm, 400.0, 3000.0),
        (Mode::Fm, 1000.0, 5000.0),
        (Mode::Wfm, 1000.0, 75_000.0),
        (Mode::Wfm, 400.0, 100_000.0),
    ] {
        let mut noise = noise(-170.0, geometry(mode).rate.as_f64());
        assert_open(&squelched(mode, |t| noise() + 0.5 * fm(hertz, deviation, t)), 0.6..SECONDS - 0.05);
    }
}
