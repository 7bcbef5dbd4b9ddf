//! Floats to dithered integers, at a scale that follows the signal.

use std::ops::Range;
use std::sync::LazyLock;

use ozyd_protocols::Format;

/// A signal must stay small for this long before the scale follows it down. Raw readers hear each change as a step.
const HOLD_SECONDS: f64 = 10.0;
/// A strong signal outside the passband splatters into it at a start or a gap. So within a second of one, a scale
/// that was just raised comes back this soon.
const SPLATTER_SECONDS: f64 = 0.2;
/// Steps stop at -240 dBFS, far below any receiver's noise.
pub const FINEST_SCALE: f32 = 1.0 / (1u64 << 40) as f32;
const RUN: usize = 256;
/// Added to a float of up to 2²², it leaves the nearest integer in the sum's low bits. `round` is a call on x86-64.
const ROUNDER: f32 = 12_582_912.0;

static ARCH: LazyLock<pulp::Arch> = LazyLock::new(pulp::Arch::new);

pub struct Quantizer {
    format: Format,
    /// The size of one step: a power of two, so that scaling is exact, unless it must be stated `in_decibels`.
    scale: f32,
    in_decibels: bool,
    /// No step is smaller than this.
    finest: f32,
    follower: Option<PeakTracker>,
    /// The dither is a hash of this count, so it needs no state that would keep a loop from being vectorised.
    values_written: u32,
}

#[derive(Default)]
struct PeakTracker {
    /// Zero until the first signal.
    hold_values: usize,
    values_per_second: f64,
    quiet_values: usize,
    quiet_peak: f32,
    /// Values, not counting gaps.
    since_raised: usize,
    since_gap: usize,
}

impl Quantizer {
    /// `None` for a float format, or one for rows.
    pub fn new(format: Format, samples_per_second: f64, fixed_gain: bool) -> Option<Self> {
        if matches!(format, Format::Cf32 | Format::F32 | Format::U8) {
            return None;
        }
        let values_per_second = samples_per_second * format.parts() as f64;
        let follower = PeakTracker { values_per_second, ..PeakTracker::default() };
        let follower = (!fixed_gain).then_some(follower);
        Some(Self {
            format,
            scale: 1.0 / format.full_scale(),
            in_decibels: false,
            finest: FINEST_SCALE,
            follower,
            values_written: 0,
        })
    }

    /// For a protocol that states the scale as a gain in whole decibels, from 0 up.
    pub fn in_decibels(format: Format, samples_per_second: f64) -> Self {
        Self { in_decibels: true, ..Self::new(format, samples_per_second, false).expect("an integer format") }
    }

    /// Keeps the noise of 8 bits at 4 to 8 steps, as a dongle does. If it filled them, a burst would make the scale
    /// jump and be no louder than the noise before it, to a decoder that cannot see the scale.
    pub fn leave_room_above(&mut self, noise_dbfs_per_hz: f32) {
        if let (Format::Cu8, Some(follower)) = (self.format, &self.follower) {
            let rms = (10f32.powf(noise_dbfs_per_hz / 10.0) * follower.values_per_second as f32 / 4.0).sqrt();
            self.finest = (rms / 8.0).log2().ceil().exp2().max(FINEST_SCALE);
        }
    }

    /// The signal is another one from now on, so the scale follows it down at once.
    pub fn start_afresh(&mut self) {
        if let Some(follower) = &mut self.follower {
            *follower = PeakTracker { values_per_second: follower.values_per_second, ..PeakTracker::default() };
        }
    }

    /// In steps: the peaks that need no change of scale, and the most that a change makes of the peak.
    fn comfortable(&self) -> (Range<f32>, f32) {
        if self.format == Format::Cu8 { (16.0..126.0, 80.0) } else { (256.0..32766.0, 4096.0) }
    }

    pub fn scale(&self) -> f32 {
        self.scale
    }

    /// For one with a fixed gain, whose owner picks the scale.
    pub fn set_scale(&mut self, scale: f32) {
        self.scale = scale;
    }

    /// Picks a scale at which `values` cannot clip. In a gap it does not grow finer.
    pub fn follow(&mut self, values: &[f32], in_gap: bool) {
        let (comfortable, target) = self.comfortable();
        let Some(follower) = &mut self.follower else { return };
        let scale_for = |peak: f32| {
            let (least, full_scale) = ((peak / target).max(self.finest), self.format.full_scale());
            let gain_db = (-20.0 * (least * full_scale).log10()).floor().max(0.0);
            if self.in_decibels { 10f32.powf(-gain_db / 20.0) / full_scale } else { least.log2().ceil().exp2() }
        };
        let peak = peak(values);
        let steps = peak / self.scale;
        follower.since_gap = if in_gap { 0 } else { follower.since_gap + values.len() };
        follower.since_raised += if in_gap { 0 } else { values.len() };
        if steps >= comfortable.end || self.scale < self.finest / 2.0 {
            (self.scale, follower.since_raised) = (scale_for(peak), 0);
        } else if in_gap || peak == 0.0 {
            return;
        } else if steps < comfortable.start {
            follower.quiet_values += values.len();
            follower.quiet_peak = follower.quiet_peak.max(peak);
            let seconds = |values: usize| values as f64 / follower.values_per_second;
            let was_splatter = seconds(follower.since_raised.max(follower.since_gap)) < 1.0
                && seconds(follower.quiet_values) >= SPLATTER_SECONDS;
            if follower.quiet_values < follower.hold_values && !was_splatter {
                return;
            }
            // A smaller change would only follow the noise estimate to and fro.
            self.scale =
                Some(scale_for(follower.quiet_peak)).filter(|finer| 2.0 * finer < self.scale).unwrap_or(self.scale);
        }
        follower.hold_values = (HOLD_SECONDS * follower.values_per_second) as usize;
        (follower.quiet_values, follower.quiet_peak) = (0, 0.0);
    }

    /// Appends `values`, and returns how many of them clipped.
    pub fn write(&mut self, values: &[f32], out: &mut Vec<u8>) -> u64 {
        let (mut steps, mut clipped) = ([0; RUN], 0);
        for values in values.chunks(RUN) {
            let steps = &mut steps[..values.len()];
            clipped += u64::from(ARCH.dispatch(
                #[inline(always)]
                || self.round(values, steps),
            ));
            self.values_written = self.values_written.wrapping_add(values.len() as u32);
            match self.format {
                Format::Cu8 => out.extend(steps.iter().map(|&step| step as u8)),
                Format::Ulaw => out.extend(steps.iter().map(|&step| audio_codec_algorithms::encode_ulaw(step))),
                _ => out.extend_from_slice(little_endian(steps)),
            }
        }
        clipped
    }

    #[inline(always)]
    fn round(&self, values: &[f32], steps: &mut [i16]) -> u32 {
        let (gain, first, mut clipped) = (self.scale.recip(), self.values_written, 0);
        let (zero, low, high) = if self.format == Format::Cu8 { (127.5, 0.0, 255.0) } else { (0.0, -32768.0, 32767.0) };
        for (position, (&value, step)) in values.iter().zip(steps).enumerate() {
            let random = hash(first.wrapping_add(position as u32));
            // Triangular, ±1 step, which makes the error independent of the signal. Digital silence stays silent.
            let dither = if value == 0.0 { 0 } else { (random >> 16) as i32 - (random & 0xffff) as i32 };
            let exact = if value.is_nan() { 0.0 } else { value * gain + zero };
            clipped += u32::from((exact < low - 1.0) | (exact > high + 1.0));
            *step = ((exact + dither as f32 / 65536.0).clamp(low, high) + ROUNDER).to_bits() as i16;
        }
        clipped
    }
}

/// Makes bits that pass for random out of a count, by rounds of multiplying and folding.
#[inline(always)]
fn hash(count: u32) -> u32 {
    let round = |bits: u32, factor: u32| bits.wrapping_mul(factor) ^ (bits.wrapping_mul(factor) >> 15);
    round(round(round(count, 0x9e37_79b9), 0x85eb_ca6b), 0xc2b2_ae35)
}

pub fn little_endian<T: bytemuck::Pod>(values: &[T]) -> &[u8] {
    const { assert!(cfg!(target_endian = "little")) };
    bytemuck::cast_slice(values)
}

/// The largest magnitude, NaN aside.
pub fn peak(values: &[f32]) -> f32 {
    // Magnitudes are in the order of their bits, and a maximum of integers vectorises.
    let bits = values.iter().map(|value| if value.is_nan() { 0 } else { value.abs().to_bits() as i32 });
    f32::from_bits(bits.fold(0, i32::max) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone(dbfs: f32) -> Vec<f32> {
        (0..24_000).map(|n| 10f32.powf(dbfs / 20.0) * (n as f32 * 0.1).sin()).collect()
    }

    /// One second of a tone: the gain that it meets in dB, and how many values clipped.
    fn pass(quantizer: &mut Quantizer, dbfs: f32) -> (f32, u64) {
        let (values, mut bytes) = (tone(dbfs), Vec::new());
        quantizer.follow(&values, false);
        let clipped = quantizer.write(&values, &mut bytes);
        let back = quantizer.format.numbers(&bytes).map(|number| number * quantizer.scale());
        let gain = back.zip(&values).map(|(a, b)| a * b).sum::<f32>() / values.iter().map(|v| v * v).sum::<f32>();
        (20.0 * gain.log10(), clipped)
    }

    #[test]
    fn weak_and_strong_signals_keep_their_level() {
        for format in [Format::Cs16, Format::Cu8] {
            let mut quantizer = Quantizer::new(format, 12_000.0, false).unwrap();
            for dbfs in [-140.0, -90.0, -30.0, 0.0, 20.0] {
                let (gain, clipped) = pass(&mut quantizer, dbfs);
                assert!(gain.abs() < 0.01 && clipped == 0, "{format} at {dbfs} dBFS: {gain} dB, {clipped} clipped");
            }
        }
    }

    #[test]
    fn every_value_lands_within_the_dither_of_its_nearest_step() {
        for (format, zero, low, high) in [(Format::Cs16, 0.0, -32768.0, 32767.0), (Format::Cu8, 127.5, 0.0, 255.0)] {
            let (mut quantizer, mut bytes) = (Quantizer::new(format, 12_000.0, true).unwrap(), Vec::new());
            let values = [tone(3.0), vec![f32::INFINITY, f32::MIN, 1e-30]].concat();
            quantizer.write(&values, &mut bytes);
            let numbers: Vec<_> = format.numbers(&bytes).collect();
            assert_eq!(numbers.len(), values.len());
            for (number, value) in numbers.iter().zip(values) {
                let exact = (f64::from(value) / f64::from(quantizer.scale()) + zero).clamp(low, high) - zero;
                assert!((f64::from(*number) - exact).abs() <= 1.5, "{value} became {number}");
            }
        }
    }

    #[test]
    fn audio_keeps_its_level_and_its_silence() {
        for format in [Format::S16, Format::Ulaw] {
            let (mut quantizer, mut bytes) = (Quantizer::new(format, 12_000.0, true).unwrap(), Vec::new());
            for dbfs in [-50.0, -12.0, -1.0] {
                let (gain, clipped) = pass(&mut quantizer, dbfs);
                assert!(gain.abs() < 0.1 && clipped == 0, "{format} at {dbfs} dBFS: {gain} dB, {clipped} clipped");
            }
            assert!(pass(&mut quantizer, 6.0).1 > 15_000);
            quantizer.write(&[0.0], &mut bytes);
            assert_eq!(bytes, vec![format.silence(); format.sample_bytes()]);
        }
    }

    #[test]
    fn the_scale_holds_through_a_pause_and_a_gap_and_then_follows() {
        let mut quantizer = Quantizer::new(Format::Cu8, 12_000.0, false).unwrap();
        pass(&mut quantizer, -6.0);
        let loud = quantizer.scale();
        (0..9).for_each(|_| quantizer.follow(&tone(-90.0), false));
        (0..30).for_each(|_| quantizer.follow(&tone(-150.0), true));
        assert_eq!(quantizer.scale(), loud);
        assert!(pass(&mut quantizer, -90.0).0.abs() < 0.01);
    }

    #[test]
    fn splatter_at_a_gap_deafens_for_a_moment_only() {
        let mut quantizer = Quantizer::new(Format::Cu8, 12_000.0, false).unwrap();
        (0..3).for_each(|_| quantizer.follow(&tone(-90.0), false));
        let fine = quantizer.scale();
        quantizer.follow(&tone(-20.0)[..100], false);
        quantizer.follow(&[0.0; 100], true);
        quantizer.follow(&tone(-90.0)[..6000], false);
        assert_eq!(quantizer.scale(), fine);
    }

    #[test]
    fn a_burst_stands_out_from_the_noise_before_it_in_8_bits() {
        let mut quantizer = Quantizer::new(Format::Cu8, 12_000.0, false).unwrap();
        pass(&mut quantizer, -90.0);
        quantizer.leave_room_above(-90.0 - 10.0 * 12_000f32.log10());
        pass(&mut quantizer, -90.0);
        let quiet = quantizer.scale();
        assert!(pass(&mut quantizer, -70.0).0.abs() < 0.01 && quantizer.scale() == quiet);
    }

    #[test]
    fn at_a_fixed_gain_dither_carries_less_than_a_step_and_clipping_is_counted() {
        let mut quantizer = Quantizer::new(Format::Cs16, 12_000.0, true).unwrap();
        assert!(pass(&mut quantizer, -100.0).0.abs() < 0.5);
        assert_eq!(pass(&mut quantizer, 0.0).1, 0);
        assert!(pass(&mut quantizer, 6.0).1 > 15_000);
        assert_eq!(quantizer.scale(), 1.0 / 32768.0);
    }
}
