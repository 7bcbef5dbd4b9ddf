//! Turns a chain's float I/Q into a file's integers, at a scale that seldom changes.
//!
//! Other programs take a change of scale for a change in the signal. So the scale comes from the noise floor, which
//! leaves all the rest as headroom, and changes only for a peak that would clip, and back after it.

use std::collections::VecDeque;

use crate::quantizer::{FINEST_SCALE, Quantizer, peak};
use crate::{Shape, StreamInfo};
use ozyd_protocols::Format;
use ozyd_protocols::frame::{self, Flags, Frame, Header};

/// The noise gets from half of this many steps to all, so rounding and dither add at most 0.12 dB to it.
const NOISE_STEPS: f32 = 6.0;
/// A strong signal outside the passband splatters into it for up to this long beside a gap and at a stream's ends.
/// That is no signal, so it is left to clip. Frames are held back this long, to see what follows them.
const SPLATTER_SECONDS: f64 = 0.05;
/// Clipping that lasts longer is no splatter, whatever is beside it.
const MOST_CLIPPED_SECONDS: f64 = 0.2;
/// How much of the signal the first scale is taken from, and how long it waits for the noise to be known.
const FIRST_SECONDS: (f64, f64) = (0.25, 2.0);
/// A scale that is four times too coarse comes back after this long. The wait doubles each time, since bursts recur.
const HOLD_SECONDS: (f64, f64) = (10.0, 600.0);

pub struct Scaler {
    format: Format,
    rate: f64,
    quantizer: Quantizer,
    held: VecDeque<HeldValues>,
    /// The last frame that was passed on, and the index that follows it.
    last: Option<(Header, u64)>,
    /// Of signal, since a gap or a start.
    settled_seconds: f64,
    clipped_seconds: f64,
    /// For how long a much finer scale would have done, and which.
    quiet: (f64, f32),
    hold_seconds: f64,
    inherited: Option<f32>,
}

struct HeldValues {
    header: Header,
    values: Vec<f32>,
    peak: f32,
    seconds: f64,
}

impl Scaler {
    /// `None` unless `format` is an integer one whose scale is not fixed. Its frames must come as `cf32`.
    pub fn new(stream: &StreamInfo, format: Format) -> Option<Self> {
        let rate = stream.rate.as_f64();
        let quantizer =
            Quantizer::new(format, rate, true).filter(|_| stream.shape == Shape::Iq { fixed_gain: false })?;
        let (held, last, settled_seconds, clipped_seconds, quiet) = Default::default();
        let (hold_seconds, inherited) = (HOLD_SECONDS.0, None);
        Some(Self {
            format,
            rate,
            quantizer,
            held,
            last,
            settled_seconds,
            clipped_seconds,
            quiet,
            hold_seconds,
            inherited,
        })
    }

    /// Whether it has yet to choose a scale.
    pub fn is_new(&self) -> bool {
        self.last.is_none()
    }

    /// It starts with the scale of the file that it may go on with, unless that would clip or is far too coarse.
    pub fn inherit(&mut self, full_scale: Option<f64>) {
        self.inherited = full_scale.map(|full_scale| full_scale as f32 / self.format.full_scale());
    }

    /// The frames that are ready, which at the stream's end are all.
    pub fn pass(&mut self, frames: &[u8], is_end: bool) -> Vec<u8> {
        let mut out = Vec::new();
        for (frame, _) in frame::split(frames) {
            let (values, seconds) = (Vec::from_iter(frame.values()), frame.samples() as f64 / self.rate);
            // An infinite value would leave no scale for the rest.
            self.held.push_back(HeldValues { header: frame.header, peak: peak(&values).min(1e30), values, seconds });
            while self.is_ready() {
                self.release(&mut out);
            }
        }
        while is_end && !self.held.is_empty() {
            self.release(&mut out);
        }
        out
    }

    fn is_ready(&self) -> bool {
        let Some(first) = self.held.front() else { return false };
        let seconds: f64 = self.held.iter().map(|held| held.seconds).sum();
        if self.starts_afresh(&first.header) {
            seconds >= if self.noise().is_some() { FIRST_SECONDS.0 } else { FIRST_SECONDS.1 }
        } else {
            seconds > SPLATTER_SECONDS
        }
    }

    /// A retune brings another signal, and another file.
    fn starts_afresh(&self, header: &Header) -> bool {
        self.last.is_none_or(|(last, _)| last.frequency != header.frequency)
    }

    fn noise(&self) -> Option<f32> {
        self.held.back()?.header.levels.noise_dbfs_per_hz
    }

    fn release(&mut self, out: &mut Vec<u8>) {
        let header = self.held[0].header;
        let is_fresh = self.starts_afresh(&header);
        if is_fresh || self.last.is_some_and(|(_, next)| next != header.index) {
            self.settled_seconds = 0.0;
        }
        self.choose_scale(is_fresh);

        let (HeldValues { values, seconds, .. }, mut payload) =
            (self.held.pop_front().expect("one is held"), Vec::new());
        let is_clipped = self.quantizer.write(&values, &mut payload) > 0;
        let flags = if is_clipped { header.flags | Flags::CLIPPED } else { header.flags };
        let header = Header { format: self.format, scale: self.quantizer.scale(), flags, ..header };
        Frame { header, payload: &payload }.encode(out);
        self.last = Some((header, header.index + values.len() as u64 / 2));
        self.settled_seconds = if flags.contains(Flags::GAP) { 0.0 } else { self.settled_seconds + seconds };
        self.clipped_seconds = if is_clipped { self.clipped_seconds + seconds } else { 0.0 };
    }

    /// For the first frame that is held.
    fn choose_scale(&mut self, is_fresh: bool) {
        let (scale, first, counted) = (self.quantizer.scale(), &self.held[0], self.counted_peaks());
        let own = counted[0].or(Some(first.peak).filter(|_| self.clipped_seconds > MOST_CLIPPED_SECONDS));
        let coming = counted.iter().flatten().copied().chain(own).reduce(f32::max);
        let fitting = self.scale_for(coming.unwrap_or(first.peak));
        let clips = |peak: f32, scale: f32| peak / scale > self.format.full_scale() - 2.0;
        let serves = |&scale: &f32| scale < 4.0 * fitting && !clips(coming.unwrap_or(first.peak), scale);
        if let Some(inherited) = self.inherited.take().filter(serves) {
            self.quantizer.set_scale(inherited);
        } else if is_fresh || own.is_some_and(|peak| clips(peak, scale)) {
            // A burst rises over several frames, and one change is to serve them all.
            let is_burst = !is_fresh && self.held.iter().all(|held| !held.header.flags.contains(Flags::GAP));
            let highest = self.held.iter().map(|held| held.peak).fold(0.0, f32::max);
            self.quantizer.set_scale(if is_burst { self.scale_for(highest) } else { fitting });
            self.quiet = Default::default();
        } else if own.is_some_and(|peak| peak > 0.0) {
            let (seconds, finer) = (self.quiet.0 + first.seconds, self.quiet.1.max(fitting));
            self.quiet = if 4.0 * finer <= scale { (seconds, finer) } else { Default::default() };
            if self.quiet.0 >= self.hold_seconds {
                self.quantizer.set_scale(finer);
                (self.quiet, self.hold_seconds) = (Default::default(), (2.0 * self.hold_seconds).min(HOLD_SECONDS.1));
            }
        }
    }

    /// The peak of each held frame, unless it may be splatter or is not yet known not to be.
    fn counted_peaks(&self) -> Vec<Option<f32>> {
        let mut peaks = Vec::from_iter(self.held.iter().map(|held| Some(held.peak)));
        let mut pass = |positions: &mut dyn Iterator<Item = usize>, mut clear_seconds: f64| {
            for position in positions {
                let held = &self.held[position];
                clear_seconds = if held.header.flags.contains(Flags::GAP) { 0.0 } else { clear_seconds + held.seconds };
                peaks[position].take_if(|_| clear_seconds <= SPLATTER_SECONDS);
            }
        };
        pass(&mut (0..self.held.len()), self.settled_seconds);
        pass(&mut (0..self.held.len()).rev(), 0.0);
        peaks
    }

    /// The finest power of two that the noise calls for, and that leaves `peak` 12 dB of room, or 6 dB in 8 bits.
    fn scale_for(&self, peak: f32) -> f32 {
        let noise_rms = self.noise().map_or(0.0, |dbfs| (10f32.powf(dbfs / 10.0) * self.rate as f32 / 2.0).sqrt());
        let peak_steps = self.format.full_scale() / if self.format == Format::Cu8 { 2.0 } else { 4.0 };
        (noise_rms / NOISE_STEPS).max(peak / peak_steps).max(FINEST_SCALE).log2().ceil().exp2()
    }
}
