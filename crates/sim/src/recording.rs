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
const READ_AT_ONCE: u64 = 4096;

/// They never end.
pub type Samples = Box<dyn Iterator<Item = Complex32> + Send>;

/// What a recording's samples stand for.
#[derive(Clone, Copy)]
pub struct RecordedSamples {
    pub center: Hz,
    pub rate: Hz,
    pub is_real: bool,
}

pub struct Playback {
    samples: Samples,
    signal: RecordedSamples,
    index: u64,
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

impl RecordedSamples {
    pub fn of(source: &ReadySource) -> Self {
        let input = &source.input;
        Self { center: input.centers[0], rate: input.rate, is_real: input.layout.encoding.is_real() }
    }
}

impl Playback {
    /// `start` is told by how much its samples will be delayed.
    pub fn new(signal: RecordedSamples, center: Hz, rate: Hz, start: impl FnOnce(Duration) -> Samples) -> Self {
        let [from, to] = [signal.rate, rate].map(|rate| rate.as_f64().round() as usize);
        let fits = |hops: &usize| from.is_multiple_of(*hops) && to.is_multiple_of(*hops);
        let hops = (1..=2 * WINDOWS_A_SECOND).rev().find(fits).unwrap_or(1);
        let (size, mut planner) = (2 * from / hops, FftPlanner::new());
        let mut playback = Self {
            samples: start(Duration::from_secs(1) / hops as u32),
            signal,
            index: 0,
            forward: planner.plan_fft_forward(size),
            inverse: planner.plan_fft_inverse(2 * to / hops),
            window: (0..size).map(|n| ((PI * n as f64 / size as f64).sin().powi(2) / size as f64) as f32).collect(),
            input: vec![Complex32::ZERO; size],
            tail: vec![Complex32::ZERO; to / hops],
            bins: 0,
            remainder: 0.0,
        };
        playback.tune(center);
        playback
    }

    pub fn tune(&mut self, center: Hz) {
        let (size, turns) =
            (self.input.len() as f64, (self.signal.center - center).as_f64() / self.signal.rate.as_f64());
        self.bins = 2 * (turns * size / 2.0).round() as i64;
        self.remainder = turns - self.bins as f64 / size;
    }

    /// Appends the next half window.
    pub fn advance(&mut self, output: &mut Vec<Complex32>) {
        self.read_hop();
        let mut narrow: Vec<_> = self.input.iter().zip(&self.window).map(|(sample, weight)| sample * weight).collect();
        self.forward.process(&mut narrow);
        let (half, wide_half) = (narrow.len() as i64 / 2, self.tail.len() as i64);
        let lowest = if self.signal.is_real { 0 } else { -half };
        let mut wide = vec![Complex32::ZERO; self.inverse.len()];
        for bin in (lowest..half).filter(|bin| (bin + self.bins).abs() < wide_half) {
            wide[(bin + self.bins).rem_euclid(2 * wide_half) as usize] = narrow[bin.rem_euclid(2 * half) as usize];
        }
        self.inverse.process(&mut wide);
        output.extend(self.tail.iter().zip(&wide).map(|(tail, head)| tail + head));
        self.tail.copy_from_slice(&wide[wide_half as usize..]);
    }

    fn read_hop(&mut self) {
        let hop = self.input.len() / 2;
        let turn = |index: u64| narrowed(Complex64::cis(TAU * (self.remainder * index as f64).fract()));
        self.input.drain(..hop);
        self.input.extend((self.index..).zip(self.samples.by_ref().take(hop)).map(|(at, sample)| sample * turn(at)));
        self.index += hop as u64;
    }
}

/// Closes its ring when it is dropped, which ends the source's thread.
struct OpenRecording(Reader);

impl Drop for OpenRecording {
    fn drop(&mut self) {
        self.0.ring().close();
    }
}

/// The first receiver of a source that plays in a loop.
pub fn read(source: &ReadySource) -> Result<Samples> {
    let layout = source.input.layout;
    let (writer, ring) = Ring::create(
        layout,
        source.input.rate,
        source.input.rate.as_f64() as u64 / 2 + 8 * READ_AT_ONCE,
        Pace::Lossless,
    )?;
    let (mut open, mut index) = (OpenRecording(Reader::new(ring)), 0);
    source.start("recording", writer, Speed::FlatOut)?;
    let next_piece = move || {
        let (OpenRecording(reader), end) = (&mut open, index + READ_AT_ONCE);
        reader.wait_for(end, PATIENCE);
        let piece: Vec<_> = match reader.read(index..end) {
            Piece::Zeros { samples } => vec![Complex32::ZERO; samples],
            Piece::Data { frames, skip, samples } => (skip..skip + samples)
                .map(|row| narrowed(layout.encoding.decode(&frames[layout.offset(row, 0)..])))
                .collect(),
        };
        index += piece.len() as u64;
        reader.release(index);
        piece
    };
    Ok(Box::new(std::iter::repeat_with(next_piece).flatten()))
}
