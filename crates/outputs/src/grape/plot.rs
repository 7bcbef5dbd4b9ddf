//! A carrier's day, minute by minute: its spectrum, its Doppler shift and its level.

use std::f32::consts::PI;

use ozyd_dsp::Complex32;
use rustfft::FftPlanner;

use super::RATE;

const MINUTE_SAMPLES: usize = 60 * RATE as usize;
/// A minute is padded to this, for bins of 0.01 Hz.
const FFT_SIZE: usize = 1000;

pub struct Plot {
    /// How many bins a spectrum has. The middle one is the carrier's own frequency.
    pub bins: usize,
    /// `None` for a minute of which more than half is missing.
    pub minutes: Vec<Option<Minute>>,
}

pub struct Minute {
    /// In dBFS, the lowest frequency first.
    pub spectrum: Vec<f32>,
    /// Of the strongest signal in the spectrum.
    pub shift_hz: f32,
    pub level_dbfs: f32,
}

impl Plot {
    pub const BIN_HZ: f64 = RATE as f64 / FFT_SIZE as f64;

    /// Its spectra are about `span_hz` wide.
    pub(super) fn of(samples: &[Complex32], span_hz: f64) -> Self {
        let half = ((span_hz / 2.0 / Self::BIN_HZ).round() as usize).clamp(1, FFT_SIZE / 2 - 1);
        let fft = FftPlanner::new().plan_fft_forward(FFT_SIZE);
        let hann =
            Vec::from_iter((0..MINUTE_SAMPLES).map(|n| (PI * (n as f32 + 0.5) / MINUTE_SAMPLES as f32).sin().powi(2)));
        let minute = |samples: &[Complex32]| {
            let present = || samples.iter().zip(&hann).filter(|(sample, _)| **sample != Complex32::ZERO);
            if 2 * present().count() < MINUTE_SAMPLES {
                return None;
            }
            let weight: f32 = present().map(|(_, weight)| weight).sum();
            let mut bins = Vec::from_iter(samples.iter().zip(&hann).map(|(sample, hann)| sample * (hann / weight)));
            bins.resize(FFT_SIZE, Complex32::ZERO);
            fft.process(&mut bins);
            bins.rotate_right(half);
            Some(Minute::of(bins[..=2 * half].iter().map(|bin| 10.0 * (bin.norm_sqr() + 1e-30).log10()).collect()))
        };
        Self { bins: 2 * half + 1, minutes: samples.chunks(MINUTE_SAMPLES).map(minute).collect() }
    }
}

impl Minute {
    /// The peak lies at the top of the parabola through its three bins.
    fn of(spectrum: Vec<f32>) -> Self {
        let peak =
            (1..spectrum.len() - 1).max_by(|&a, &b| spectrum[a].total_cmp(&spectrum[b])).expect("it has three bins");
        let [below, top, above] = [peak - 1, peak, peak + 1].map(|bin| spectrum[bin]);
        let offset = ((above - below) / (2.0 * (2.0 * top - below - above)).max(f32::EPSILON)).clamp(-0.5, 0.5);
        let shift_hz = (peak as f32 + offset - (spectrum.len() / 2) as f32) * Plot::BIN_HZ as f32;
        Self { shift_hz, level_dbfs: top + (above - below) * offset / 4.0, spectrum }
    }
}
