//! Spectra of a bandscope: short captures of real ADC samples, with gaps between them. So few samples need no engine.

use std::sync::Arc;
use std::time::Duration;

use rustfft::{Fft, FftPlanner};

use ozyd_dsp::{Complex32, Encoding, Geometry, Hz, Latency, Layout, Planner, SpectrumPlan, SpectrumSpec};

/// Averages captures into rows whose bin 0 is centred on 0 Hz.
pub struct CaptureSpectrum {
    window: Arc<[f32]>,
    fft: Arc<dyn Fft<f32>>,
    buffer: Vec<Complex32>,
    powers: Vec<f64>,
    frames: u32,
}

impl CaptureSpectrum {
    /// `size` points of transform, of which a row has the first `bins`, for captures of `samples`. Bins past half the
    /// size stay empty. Where the captures are too short to resolve a bin, a tone fills several, each at its level.
    pub fn new(size: usize, bins: usize, samples: usize) -> Self {
        let length = 1 << samples.min(SpectrumPlan::FOLDS * size).ilog2();
        // A window depends on nothing but its length.
        let geometry = Geometry::new(Layout::bare(Encoding::S16, 1), Hz::new(48_000), Latency::Normal);
        let spec =
            SpectrumSpec { receiver: 0, bins: length / SpectrumPlan::FOLDS / 2, interval: Duration::from_secs(1) };
        let plan =
            geometry.and_then(|geometry| Planner::new(geometry).spectrum(&spec)).expect("a power of two of bins");
        let fft = FftPlanner::new().plan_fft_forward(size);
        Self { window: plan.window, fft, buffer: vec![Complex32::ZERO; size], powers: vec![0.0; bins], frames: 0 }
    }

    pub fn add(&mut self, capture: &[i16]) {
        let size = self.buffer.len();
        for frame in capture.chunks_exact(self.window.len()) {
            self.buffer.fill(Complex32::ZERO);
            for (n, (&sample, weight)) in frame.iter().zip(&*self.window).enumerate() {
                // Doubled, which puts a full-scale sine at 0 dBFS.
                self.buffer[n % size].re += f32::from(sample) / 16_384.0 * weight;
            }
            self.fft.process(&mut self.buffer);
            self.powers
                .iter_mut()
                .zip(&self.buffer[..size / 2])
                .for_each(|(sum, bin)| *sum += f64::from(bin.norm_sqr()));
            self.frames += 1;
        }
    }

    /// The average in dBFS since the last row, if anything was added.
    pub fn take_row(&mut self) -> Option<Vec<f32>> {
        let frames = f64::from(std::mem::take(&mut self.frames));
        let level = |sum: &mut f64| (10.0 * (std::mem::take(sum) / frames).log10() as f32).max(SpectrumPlan::FLOOR_DB);
        (frames > 0.0).then(|| self.powers.iter_mut().map(level).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_reads_its_level_wherever_it_falls_in_a_bin() {
        for (size, samples) in [(512, 16_384), (4096, 16_384), (4096, 4096), (2560, 2048)] {
            for fraction in [0.0, 0.25, 0.499] {
                let turns = (100.0 + fraction) / size as f64;
                let sine = |n: usize| (16_384.0 * (std::f64::consts::TAU * turns * n as f64).sin()).round() as i16;
                let mut bandscope = CaptureSpectrum::new(size, size / 2, samples);
                bandscope.add(&(0..samples).map(sine).collect::<Vec<_>>());
                let row = bandscope.take_row().unwrap();
                assert!((row[100] + 6.02).abs() < 0.1 && row[150] < -100.0, "{} and {} dBFS", row[100], row[150]);
                assert_eq!(bandscope.take_row(), None);
            }
        }
    }
}
