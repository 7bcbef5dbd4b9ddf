//! A recording as a receiver hears it, at any centre and rate.
//!
//! Half-overlapping windows are transformed, and their bins moved into a transform of the receiver's size.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ozyd_dsp::{Complex32, Complex64, Hz, narrowed};
use ozyd_ring::{Pace, Piece, Reader, Ring};
use ozyd_sources::{ReadySource, Speed};
use rustfft::{Fft, FftPlanner};

/// Windows last about this long, or as long as it takes for both rates to fit them.
const WINDOWS_A_SECOND: usize = 32;
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Playback {
    reader: Reader,
    index: u64,
    center: Hz,
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    window: Vec<f32>,
    /// The last window's samples, and the half of its result that waits for the next.
    input: Vec<Complex32>,
    tail: Vec<Complex32>,
    /// The shift: an even number of bins, which turns no window's sign, and the rest in turns a sample.
    bins: i64,
    remainder: f64,
}

impl Playback {
    pub fn start(source: &ReadySource, center: Hz, rate: Hz) -> Result<Self> {
        let [from, to] = [source.input.rate, rate].map(|rate| rate.as_f64().round() as usize);
        let fits = |hops: &usize| from.is_multiple_of(*hops) && to.is_multiple_of(*hops);
        let hops = (1..=2 * WINDOWS_A_SECOND).rev().find(fits).unwrap_or(1);
        let (size, mut planner) = (2 * from / hops, FftPlanner::new());
        let (writer, ring) =
            Ring::create(source.input.layout, source.input.rate, 8 * size as u64 + 4096, Pace::Lossless)?;
        let reader = Reader::new(ring);
        source.start("recording", writer, Speed::FlatOut)?;
        let mut playback = Self {
            reader,
            index: 0,
            center: source.input.centers[0],
            forward: planner.plan_fft_forward(size),
            inverse: planner.plan_fft_inverse(2 * to / hops),
            window: (0..size).map(|n| ((PI * n as f64 / size as f64).sin().powi(2) / size as f64) as f32).collect(),
            input: vec![Complex32::ZERO; size],
            tail: vec![Complex32::ZERO; to / hops],
            bins: 0,
            remainder: 0.0,
        };
        playback.tune(center);
        Ok(playback)
    }

    pub fn tune(&mut self, center: Hz) {
        let (size, turns) =
            (self.input.len() as f64, (self.center - center).as_f64() / self.reader.ring().rate().as_f64());
        self.bins = 2 * (turns * size / 2.0).round() as i64;
        self.remainder = turns - self.bins as f64 / size;
    }

    /// Appends the next half window.
    pub fn advance(&mut self, output: &mut Vec<Complex32>) {
        self.read_hop();
        let mut narrow: Vec<_> = self.input.iter().zip(&self.window).map(|(sample, weight)| sample * weight).collect();
        self.forward.process(&mut narrow);
        let (half, wide_half) = (narrow.len() as i64 / 2, self.tail.len() as i64);
        let lowest = if self.reader.ring().layout().encoding.is_real() { 0 } else { -half };
        let mut wide = vec![Complex32::ZERO; self.inverse.len()];
        for bin in (lowest..half).filter(|bin| (bin + self.bins).abs() < wide_half) {
            wide[(bin + self.bins).rem_euclid(2 * wide_half) as usize] = narrow[bin.rem_euclid(2 * half) as usize];
        }
        self.inverse.process(&mut wide);
        output.extend(self.tail.iter().zip(&wide).map(|(tail, head)| tail + head));
        self.tail.copy_from_slice(&wide[wide_half as usize..]);
    }

    fn read_hop(&mut self) {
        let (layout, hop) = (self.reader.ring().layout(), self.input.len() / 2);
        let end = self.index + hop as u64;
        self.input.drain(..hop);
        self.reader.wait_for(end, PATIENCE);
        while self.index < end {
            let before = self.input.len();
            match self.reader.read(self.index..end) {
                Piece::Zeros { samples } => self.input.resize(before + samples, Complex32::ZERO),
                Piece::Data { frames, skip, samples } => {
                    self.input.extend((skip..skip + samples).zip(self.index..).map(|(row, index)| {
                        let turn = Complex64::cis(TAU * (self.remainder * index as f64).fract());
                        let sample = layout.encoding.decode(&frames[layout.offset(row, 0)..]) * turn;
                        narrowed(sample)
                    }));
                }
            }
            self.index += (self.input.len() - before) as u64;
        }
        self.reader.release(end);
    }
}

impl Drop for Playback {
    fn drop(&mut self) {
        self.reader.ring().close();
    }
}
