use ozyd_audio::Mode;
use ozyd_dsp::Complex64;

use crate::rig::{defaults, hear, hear_with_gap};
use crate::signal::{am, db, expect, noise, tone};

const MODES: [Mode; 3] = [Mode::Usb, Mode::Cw, Mode::Am];

/// A station that sounds as a steady tone.
fn station(mode: Mode, dbfs: f64, t: f64) -> Complex64 {
    match mode {
        Mode::Usb => tone(1010.0, dbfs, t),
        Mode::Cw => tone(10.0, dbfs, t),
        _ => tone(0.0, dbfs, t) * am(1010.0, 0.5, t),
    }
}

#[test]
fn a_step_of_60_db_overshoots_by_under_1_db() {
    for mode in MODES {
        for at in [1.0, 1.0013, 1.0027] {
            let audio = hear(defaults(mode), 2.0, |t| station(mode, if t < at { -80.0 } else { -20.0 }, t));
            let settled = audio.peak(1.7..1.9);
            expect(&format!("{mode} overshoots by, dB"), db(audio.peak(0.9..1.5) / settled), ..1.0);
            expect("weak against strong, dB", db(audio.peak(0.7..0.9) / settled), -1.0..1.0);
        }
    }
}

#[test]
fn gain_holds_through_a_pause_of_300_ms_and_then_recovers() {
    let speaking = |t: f64| t < 0.5 || (0.8..1.2).contains(&t);
    let signal = |t| tone(2500.0, -80.0, t) + if speaking(t) { tone(1000.0, -20.0, t) } else { Complex64::ZERO };
    let audio = hear(defaults(Mode::Usb), 5.0, signal);
    let background = |start: f64| audio.phasor(2500.0, start..start + 0.05).norm();
    expect("the gain's change in the pause, dB", db(background(0.72) / background(0.4)), -0.1..0.1);
    expect("the weak signal in the end, dBFS", db(background(4.8)), -7.1..-5.9);
}

#[test]
fn a_crash_of_1_ms_does_not_mute_what_follows() {
    for mode in MODES {
        for at in [1.0, 1.0013, 1.0027] {
            let mut crash = noise(-50.0, 48_000.0);
            let signal = |t| station(mode, -80.0, t) + crash() * f64::from((at..at + 0.001).contains(&t));
            let audio = hear(defaults(mode), 1.5, signal);
            expect(&format!("{mode} 60 ms after, dB"), db(audio.peak(1.06..1.08) / audio.peak(0.8..0.9)), -1.5..1.5);
            expect("the crash itself, dBFS", db(audio.peak(0.9..1.1)), ..-5.9);
        }
    }
}

#[test]
fn gain_is_steady_on_noise_so_that_a_crowded_band_is_not_distorted() {
    let heard = |settings| {
        let mut noise = noise(-130.0, 48_000.0);
        hear(settings, 6.0, |_| noise())
    };
    let (levelled, plain) = (heard(defaults(Mode::Usb)), heard(crate::rig::without_agc(Mode::Usb)));
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    // Over one FT8 symbol at a time.
    let symbols = levelled.values[12_000..].chunks_exact(1920).zip(plain.values[12_000..].chunks(1920));
    let rests: Vec<f64> = symbols.map(|(a, b)| 1.0 - dot(a, b).powi(2) / dot(a, a) / dot(b, b)).collect();
    expect("what the AGC adds to noise, dB", 10.0 * (rests.iter().sum::<f64>() / rests.len() as f64).log10(), ..-25.0);
}

#[test]
fn gain_and_level_hold_still_in_a_gap_and_am_and_fm_are_silent_there() {
    let signal = |t| tone(1000.0, if t < 1.0 { -20.0 } else { -60.0 }, t);
    let audio = hear_with_gap(defaults(Mode::Usb), 6.5, 1.0..6.0, signal);
    expect("40 dB less after a gap, dB", db(audio.peak(6.2..6.4) / audio.peak(0.5..0.9)), -40.1..-39.9);

    for mode in [Mode::Am, Mode::Sam, Mode::Fm] {
        let audio = hear_with_gap(defaults(mode), 2.0, 1.0..3.0, |t| station(mode, -30.0, t));
        assert_eq!(audio.peak(1.02..2.0), 0.0);
        expect("the level in a gap, dBFS", audio.meter.level_dbfs().unwrap().into(), -30.5..-28.5);
    }
}

#[test]
fn no_default_passes_full_scale_on_noise_or_on_a_signal_at_full_scale() {
    for mode in [Mode::Usb, Mode::Lsb, Mode::Cw, Mode::Am, Mode::Sam, Mode::Fm, Mode::Wfm] {
        let mut noise = noise(-140.0, 48_000.0);
        let audio = hear(defaults(mode), 1.0, |t| noise() + station(mode, 0.0, t) * f64::from((0.3..0.6).contains(&t)));
        expect(&format!("{mode}'s peak"), audio.peak(0.0..1.0), 0.2..=1.0);
    }
}
