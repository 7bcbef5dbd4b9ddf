use ozyd_audio::{Mode, Settings, Threshold};
use ozyd_dsp::Complex64;

use crate::rig::{defaults, hear};
use crate::signal::{expect, fm, noise, tone};

#[test]
fn level_is_the_power_in_the_passband_whatever_the_gain() {
    for mode in [Mode::Iq, Mode::Usb, Mode::Am, Mode::Fm] {
        let audio = hear(defaults(mode), 1.0, |t| tone(1000.0, -73.0, t) + tone(17_000.0, -20.0, t) * fade_out(t));
        expect(&format!("{mode}'s level, dBFS"), audio.meter.level_dbfs().unwrap().into(), -73.3..-72.9);
    }
}

/// Ends a strong neighbour gently, since the click of its end would be in every passband.
fn fade_out(t: f64) -> f64 {
    (0.5 - 0.5 * (std::f64::consts::PI * ((1.0 - t) * 5.0).min(1.0)).cos()).powi(2)
}

#[test]
fn noise_density_is_read_between_signals_and_beside_a_wide_one() {
    let crowd = |t| (0..5).map(|n| tone(1000.0 + 700.0 * f64::from(n), -50.0, t)).sum::<Complex64>();
    type Signal = fn(f64) -> Complex64;
    let cases: [(Mode, f64, Signal, f64); 3] = [
        (Mode::Usb, 48_000.0, |_| Complex64::ZERO, 0.3),
        (Mode::Usb, 48_000.0, crowd, 1.0),
        (Mode::Wfm, 384_000.0, |t| 0.01 * fm(400.0, 75_000.0, t), 0.6),
    ];
    for (mode, rate, signal, tolerance) in cases {
        let mut noise = noise(-130.0, rate);
        let audio = hear(defaults(mode), 3.0, |t| noise() + signal(t));
        expect(
            "the noise's error, dB",
            f64::from(audio.meter.noise_dbfs_per_hz().unwrap()) + 130.0,
            -tolerance..tolerance,
        );
    }
}

#[test]
fn a_squelch_passes_the_whole_of_a_call_and_none_of_the_noise() {
    // The passband holds -87 dBFS of noise.
    for threshold in [Threshold::AboveNoiseDb(6.0), Threshold::Dbfs(-81.0)] {
        let heard = |squelch| {
            let (mut noise, calling) = (noise(-130.0, 48_000.0), |t| f64::from((1.0..2.0).contains(&t)));
            hear(Settings { squelch, ..defaults(Mode::Fm) }, 3.0, |t| {
                noise() + tone(0.0, -70.0, t) * fm(1000.0, 3000.0, t) * calling(t)
            })
        };
        let (squelched, open) = (heard(Some(threshold)), heard(None));
        assert_eq!((squelched.peak(0.4..0.98), squelched.peak(2.08..3.0)), (0.0, 0.0));
        assert!(squelched.during(1.0..2.0).eq(open.during(1.0..2.0)));
    }
}
