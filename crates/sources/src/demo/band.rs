//! What one receiver hears of the demo band.
//!
//! Stations are made at audio rate. Half-overlapping windows of each are transformed and laid side by side in one wide
//! spectrum, so that a single inverse FFT raises them all to the receiver's rate.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use ozyd_dsp::{Complex32, Hz};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rustfft::{Fft, FftPlanner};

use super::AUDIO_RATE;
use super::stations::{self, DemoStation};

/// Audio samples in a window, and between one window and the next.
const WINDOW: usize = 256;
const HOP: usize = WINDOW / 2;
const BIN_HZ: f64 = AUDIO_RATE as f64 / WINDOW as f64;
/// The slope outside a station's passband.
const SKIRT_HZ: f64 = 200.0;
const NOISE_DBFS_PER_HZ: f64 = -125.0;

/// An endless stream that depends on nothing but its centre and its rate.
pub struct Band {
    signals: Vec<PlacedStation>,
    narrow_fft: Arc<dyn Fft<f32>>,
    wide_fft: Arc<dyn Fft<f32>>,
    window: [f32; WINDOW],
    spectrum: Vec<Complex32>,
    scratch: Vec<Complex32>,
    /// The finished block, then the half window that waits for the next.
    output: Vec<Complex32>,
    noise: SmallRng,
    noise_rms: f32,
    hops: u64,
}

/// A station, and where it lies in this receiver.
struct PlacedStation {
    station: DemoStation,
    audio: [f32; WINDOW],
    /// The nearest bin of the wide spectrum, and the rest of the way in cycles an audio sample.
    bin: i64,
    remainder: f64,
    /// Signed bins around the carrier, each with its gain.
    response: Vec<(i64, f32)>,
}

impl Band {
    pub fn supports(rate: Hz) -> bool {
        rate.microhertz() % Hz::new(1000).microhertz() == 0 && (Hz::new(12_000)..=Hz::new(1_536_000)).contains(&rate)
    }

    pub fn new(center: Hz, rate: Hz) -> Self {
        assert!(Self::supports(rate));
        let size = (rate.as_f64() / BIN_HZ) as usize;
        let mut planner = FftPlanner::new();
        let (narrow_fft, wide_fft) = (planner.plan_fft_forward(WINDOW), planner.plan_fft_inverse(size));
        let scratch = narrow_fft.get_inplace_scratch_len().max(wide_fft.get_inplace_scratch_len());
        let stations = stations::between(center - rate / 2, center + rate / 2);
        let mut band = Self {
            signals: stations.map(|station| PlacedStation::new(station, center, size as i64)).collect(),
            narrow_fft,
            wide_fft,
            window: std::array::from_fn(|n| (PI * n as f64 / WINDOW as f64).sin().powi(2) as f32),
            spectrum: vec![Complex32::ZERO; size],
            scratch: vec![Complex32::ZERO; scratch],
            output: vec![Complex32::ZERO; size],
            noise: SmallRng::seed_from_u64(center.microhertz() as u64),
            noise_rms: (10f64.powf(NOISE_DBFS_PER_HZ / 10.0) * rate.as_f64()).sqrt() as f32,
            hops: 0,
        };
        // Fill the windows, so that the first block is already at full strength.
        (0..2).for_each(|_| band.advance());
        band
    }

    /// The 16 ms that [`Band::advance`] last made.
    pub fn block(&self) -> &[Complex32] {
        &self.output[..self.output.len() / 2]
    }

    pub fn advance(&mut self) {
        let size = self.spectrum.len();
        self.spectrum.fill(Complex32::ZERO);
        for signal in &mut self.signals {
            let mut narrow = signal.next_window(self.hops, &self.window);
            self.narrow_fft.process_with_scratch(&mut narrow, &mut self.scratch);
            for &(bin, gain) in &signal.response {
                let value = narrow[bin.rem_euclid(WINDOW as i64) as usize] * gain;
                self.spectrum[(signal.bin + bin).rem_euclid(size as i64) as usize] += value;
            }
        }
        self.wide_fft.process_with_scratch(&mut self.spectrum, &mut self.scratch);

        let (block, waiting) = self.output.split_at_mut(size / 2);
        // Each part is the sum of two uniform draws; any filter makes that Gaussian.
        let scale = self.noise_rms * 3f32.sqrt() / 65_536.0;
        for ((sample, earlier), later) in block.iter_mut().zip(&*waiting).zip(&self.spectrum) {
            let bits: u64 = self.noise.random();
            let draw = |shift: u32| f32::from((bits >> shift) as i16) + 0.5;
            *sample = earlier + later + Complex32::new(draw(0) + draw(16), draw(32) + draw(48)) * scale;
        }
        waiting.copy_from_slice(&self.spectrum[size / 2..]);
        self.hops += 1;
    }
}

impl PlacedStation {
    fn new(station: DemoStation, center: Hz, wide_bins: i64) -> Self {
        let offset = (station.frequency - center).as_f64();
        let bin = (offset / BIN_HZ).round() as i64;
        let [low, high] = station.passband;
        let response = (-(HOP as i64)..HOP as i64).filter_map(|k| {
            let outside = (low - k as f64 * BIN_HZ).max(k as f64 * BIN_HZ - high).max(0.0) / SKIRT_HZ;
            let gain = (PI / 2.0 * outside).cos().powi(2) / WINDOW as f64;
            (outside < 1.0 && (bin + k).abs() < wide_bins / 2).then_some((k, gain as f32))
        });
        let remainder = (offset - bin as f64 * BIN_HZ) / f64::from(AUDIO_RATE);
        Self { response: response.collect(), station, audio: [0.0; WINDOW], bin, remainder }
    }

    fn next_window(&mut self, hop: u64, window: &[f32; WINDOW]) -> [Complex32; WINDOW] {
        self.audio.copy_within(HOP.., 0);
        self.station.audio_source.fill(&mut self.audio[HOP..]);
        let start = hop as f64 * HOP as f64;
        // An odd bin turns half a cycle from one window to the next.
        let cycles = (self.remainder * start).fract() + (self.bin as u64 & hop & 1) as f64 / 2.0;
        let amplitude = self.station.amplitude(start / f64::from(AUDIO_RATE));
        let mut carrier = Complex32::from_polar(amplitude, (TAU * cycles) as f32);
        let step = Complex32::cis((TAU * self.remainder) as f32);
        std::array::from_fn(|n| {
            let sample = carrier * self.audio[n] * window[n];
            carrier *= step;
            sample
        })
    }
}
