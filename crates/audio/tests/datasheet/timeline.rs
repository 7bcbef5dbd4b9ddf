use ozyd_audio::{Gain, Mode, Settings, Stage, Threshold};
use ozyd_dsp::{Complex32, Hz, Planner};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::rig::{defaults, geometry, hear, without_agc};
use crate::signal::{am, expect, fm, tone};

const MODES: [Mode; 8] = [Mode::Iq, Mode::Usb, Mode::Lsb, Mode::Cw, Mode::Am, Mode::Sam, Mode::Fm, Mode::Wfm];

#[test]
fn at_any_rate_sample_n_is_the_signal_at_n_over_the_rate_and_none_is_missing() {
    for rate in [1_000, 7_919, 11_025, 44_100, 192_000] {
        for mode in [Mode::Usb, Mode::Am, Mode::Fm] {
            let audio = hear(Settings { sample_rate: Some(rate), ..defaults(mode) }, 2.501, |t| match mode {
                Mode::Usb => tone(300.0, -20.0, t),
                Mode::Am => tone(0.0, -20.0, t) * am(300.0, 0.5, t),
                _ => fm(300.0, 1000.0, t),
            });
            assert_eq!(audio.values.len() as u32, (rate * 2_501).div_ceil(1_000));
            // AM's high-pass has a phase of its own.
            let lead = if mode == Mode::Am { ((f64::from(rate) / 1e3).min(12.0) / 300.0).atan() } else { 0.0 };
            let late = (lead - audio.phasor(300.0, 1.0..2.0).arg()) / std::f64::consts::TAU / 300.0;
            expect(&format!("{mode} at {rate} is late by, µs"), late * 1e6, -1.0..1.0);
        }
    }
}

#[test]
fn the_last_milliseconds_come_out_too() {
    let audio = hear(without_agc(Mode::Fm), 0.5, |t| tone(2000.0, 0.0, t));
    assert!(audio.during(0.4..0.497).all(|(_, value)| (value - 0.25).abs() < 0.01));
}

fn stage(mode: Mode) -> Stage {
    let settings = Settings { gain: Some(Gain::Auto), squelch: Some(Threshold::Dbfs(-40.0)), ..defaults(mode) };
    Stage::new(settings.plan(&mut Planner::new(geometry(mode)), 0, Hz::ZERO).unwrap().1)
}

fn random_samples(random: &mut SmallRng) -> Vec<Complex32> {
    (0..30_000).map(|_| Complex32::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0))).collect()
}

#[test]
fn however_the_input_is_cut_the_output_is_the_same() {
    let (mut random, mut scratch) = (SmallRng::seed_from_u64(3), Vec::new());
    let samples = random_samples(&mut random);
    for mode in MODES {
        let start = random.random_range(0..1 << 40);
        let (first, whole) = stage(mode).process(start, &samples, false, &mut scratch);
        let (whole, mut stage, mut pieces, mut at) = (whole.to_vec(), stage(mode), Vec::new(), 0);
        while at < samples.len() {
            let length = random.random_range(1usize..1 << 12) >> random.random_range(0..12);
            let piece = &samples[at..samples.len().min(at + length.max(1))];
            let (index, values) = stage.process(start + at as u64, piece, false, &mut scratch);
            assert_eq!(index, first + (pieces.len() / stage.plan().parts()) as u64);
            pieces.extend_from_slice(values);
            at += piece.len();
        }
        assert!(pieces == whole && whole.iter().any(|&value| value != 0.0), "{mode}");
    }
}

#[test]
fn after_a_jump_the_output_goes_on_from_the_new_index() {
    let (samples, mut stage, mut scratch) =
        (random_samples(&mut SmallRng::seed_from_u64(4)), stage(Mode::Fm), Vec::new());
    stage.process(0, &samples, false, &mut scratch);
    assert_eq!(stage.process(960_000, &samples, false, &mut scratch).0, 480_000);
}

#[test]
fn a_nan_does_not_poison_what_follows() {
    let (mut samples, mut scratch) = (random_samples(&mut SmallRng::seed_from_u64(5)), Vec::new());
    samples[5000].re = f32::NAN;
    for mode in MODES {
        let mut stage = stage(mode);
        let (_, values) = stage.process(0, &samples, false, &mut scratch);
        assert!(values.iter().all(|value| value.is_finite()) && values[values.len() - 1] != 0.0, "{mode}");
        assert!(stage.meter().level_dbfs().is_some());
    }
}
