use std::f64::consts::TAU;
use std::time::Duration;

use ozyd_audio::{Mode, Settings};
use ozyd_dsp::{Complex64, Hz};

use crate::rig::{defaults, hear, without_agc};
use crate::signal::{am, db, expect, fm, tone};

#[test]
fn a_sideband_keeps_its_level_and_the_opposite_one_is_as_far_down_as_the_stop_band() {
    let near_zero = Settings { passband: Some([Hz::new(100), Hz::new(3000)]), ..without_agc(Mode::Usb) };
    let cases = [(without_agc(Mode::Usb), 1.0), (without_agc(Mode::Lsb), -1.0), (near_zero, 1.0)];
    for (settings, side) in cases {
        let level = |hertz: f64| db(hear(settings, 0.5, |t| tone(side * hertz, 0.0, t)).peak(0.15..0.35));
        for hertz in [205.0, 1005.0, 2995.0] {
            expect(&format!("{} at {hertz} Hz, dB", settings.mode), level(hertz), -0.01..0.01);
        }
        let worst = [-5.0, -20.0, -50.0, -205.0, -1005.0, -2995.0].map(level).into_iter().fold(f64::MIN, f64::max);
        expect("the opposite sideband, dB", worst, ..-120.0);
    }
}

#[test]
fn cw_sounds_a_carrier_at_its_pitch_and_has_no_image() {
    for (pitch, hertz) in [(None, 700.0), (Some(Hz::new(400)), 400.0)] {
        let settings = Settings { pitch, ..without_agc(Mode::Cw) };
        let above = hear(settings, 0.5, |t| tone(50.0, 0.0, t));
        expect("cw, dB", db(above.phasor(hertz + 50.0, 0.2..0.3).norm()), -0.01..0.01);
        expect("its image, dB", db(hear(settings, 0.5, |t| tone(-2.0 * hertz, 0.0, t)).peak(0.2..0.3)), ..-120.0);
    }
}

#[test]
fn am_distorts_by_under_a_thousandth_even_mistuned() {
    for (mode, rate) in [(Mode::Am, 8_000), (Mode::Am, 44_100), (Mode::Sam, 12_000), (Mode::Sam, 11_025)] {
        for hertz in [200.0, 1000.0, 3000.0] {
            let settings = Settings { sample_rate: Some(rate), ..defaults(mode) };
            let audio = hear(settings, 2.0, |t| tone(130.0, -70.0, t) * am(hertz, 0.95, t));
            expect(&format!("{mode} at {rate}, {hertz} Hz, % distortion"), audio.distortion(hertz, 1.5..1.9), ..0.1);
        }
    }
}

#[test]
fn fm_distorts_by_under_a_thousandth() {
    let narrow = [8_000, 12_000, 22_050, 48_000].map(|rate| (Mode::Fm, rate, 3_000.0));
    let others = [(Mode::Fm, 12_000, 5_000.0), (Mode::Wfm, 48_000, 75_000.0), (Mode::Wfm, 44_100, 75_000.0)];
    for (mode, rate, deviation) in narrow.into_iter().chain(others) {
        let audio =
            hear(Settings { sample_rate: Some(rate), ..defaults(mode) }, 0.4, |t| 1e-4 * fm(1000.0, deviation, t));
        expect(&format!("{mode} at {rate}, ±{deviation} Hz, % distortion"), audio.distortion(1000.0, 0.1..0.3), ..0.1);
    }
}

#[test]
fn fm_is_flat_from_zero_hertz_and_deemphasis_is_an_rc_network() {
    let offset = hear(defaults(Mode::Fm), 0.3, |t| tone(2000.0, -60.0, t));
    assert!(offset.during(0.1..0.2).all(|(_, value)| (value - 0.25).abs() < 1e-4));

    let voice = Settings { deemphasis: Some(Duration::from_micros(750)), ..defaults(Mode::Fm) };
    let cases = [
        (defaults(Mode::Fm), 0.0, 8_000.0, [10.0, 1000.0, 4800.0]),
        (voice, 750e-6, 8_000.0, [10.0, 1000.0, 4800.0]),
        (defaults(Mode::Wfm), 50e-6, 100_000.0, [30.0, 3000.0, 15_000.0]),
    ];
    for (settings, time_constant, full_scale, tones) in cases {
        for hertz in tones {
            let got = hear(settings, 0.3, |t| fm(hertz, 0.02 * full_scale, t)).phasor(hertz, 0.1..0.2) / 0.02;
            let error = got * Complex64::new(1.0, TAU * hertz * time_constant);
            expect(&format!("{} at {hertz} Hz, dB", settings.mode), db(error.norm()), -0.05..0.05);
            expect("and degrees", error.arg().to_degrees(), -0.5..0.5);
        }
    }
}

#[test]
fn wfm_leaves_out_the_stereo_pilot() {
    let audio = hear(defaults(Mode::Wfm), 0.3, |t| fm(19_000.0, 7_500.0, t));
    expect("the pilot, dBFS", db(audio.peak(0.1..0.2)), ..-100.0);
}

#[test]
fn sam_finds_a_carrier_450_hz_off() {
    let audio = hear(defaults(Mode::Sam), 2.0, |t| tone(-450.0, -70.0, t) * am(1000.0, 0.8, t));
    expect("% distortion", audio.distortion(1000.0, 1.5..1.9), ..0.1);
}

#[test]
fn sam_holds_lock_through_a_fade_of_20_db() {
    let fade = |t: f64| 0.1f64.powf(((t - 1.5) * 5.0).clamp(0.0, 1.0) - ((t - 3.0) * 5.0).clamp(0.0, 1.0));
    for (offset, whole) in [(-180.0, true), (40.0, false), (150.0, false)] {
        let sidebands = |t: f64| (am(400.0, 0.8, t) - 1.0) * if whole { fade(t) } else { 1.0 };
        let audio = hear(without_agc(Mode::Sam), 4.0, |t| tone(offset, -60.0, t) * (fade(t) + sidebands(t)));
        for start in (120..380).map(|n| f64::from(n) / 100.0) {
            // A loop that slipped would turn the tone over, or let it drop.
            let wanted = 1e-3 * 0.8 * if whole { fade(start + 0.005) } else { 1.0 };
            let got = audio.phasor(400.0, start..start + 0.01).re;
            assert!((got / wanted - 1.0).abs() < 0.05, "{offset} Hz off, at {start} s: {got} for {wanted}");
        }
        expect("sam in the fade, % distortion", audio.distortion(400.0, 2.2..2.9), ..0.1);
    }
}
