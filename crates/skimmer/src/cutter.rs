//! Cuts a chain's frames into slots of UTC, and scales each as a whole. It does no I/O.

use bytes::Bytes;
use jiff::Timestamp;
use ozyd_config::SlotsConfig;
use ozyd_protocols::frame::{Flags, Frame};
use ozyd_spots::{DigitalMode, SlotInfo};

const RATE: i128 = DigitalMode::SAMPLE_RATE as i128;
const SECOND: i128 = 1_000_000_000;
/// Times are rounded, so a sample that is meant for an edge may seem this many nanoseconds early.
const ROUNDING: i128 = 100;
/// In steps of 16 bits: far above their rounding, with room for peaks.
const LEVEL: f64 = 2000.0;

pub struct Cutter {
    config: SlotsConfig,
    filling: Option<CutSlot>,
}

pub struct CutSlot {
    info: SlotInfo,
    /// The index of its first sample. Others are placed by their index, since the clock's steering would slip them.
    origin: i128,
    samples: Vec<f32>,
    /// The samples that were not missing.
    heard: usize,
    noise: Vec<f32>,
}

impl Cutter {
    pub fn new(config: SlotsConfig) -> Self {
        Self { config, filling: None }
    }

    /// Adds the slots that `frame` ends to `cut`.
    pub fn push(&mut self, frame: &Frame, is_on_air: bool, cut: &mut Vec<CutSlot>) {
        let (header, length) = (&frame.header, self.config.mode.slot().as_nanos() as i128);
        let (mut values, mut done, all) = (frame.values(), 0, frame.samples() as i128);
        while done < all {
            let (index, time) = (i128::from(header.index) + done, header.utc.as_nanosecond() + done * SECOND / RATE);
            let into = (time + ROUNDING).rem_euclid(length);
            let (start, left) = (time + ROUNDING - into, ((length - into) * RATE + SECOND - 1) / SECOND);
            let (count, origin) = (left.min(all - done), index - into * RATE / SECOND);
            if self.filling.as_ref().is_some_and(|slot| slot.info.time.as_nanosecond() != start) {
                cut.extend(self.finish());
            }
            let slot = self.filling.get_or_insert_with(|| CutSlot::new(&self.config, start, origin));
            if header.flags.contains(Flags::TIME_STEP) || (slot.origin - origin).abs() > RATE {
                slot.origin = origin;
            }
            for (at, value) in (index - slot.origin..).zip(values.by_ref().take(count as usize)) {
                let place = usize::try_from(at).ok().and_then(|at| slot.samples.get_mut(at));
                place.filter(|_| value.is_finite()).into_iter().for_each(|place| *place = value);
            }
            slot.info.is_overloaded |= header.flags.contains(Flags::OVERLOAD);
            if !header.flags.contains(Flags::GAP) {
                slot.heard += count as usize;
                slot.info.is_on_air &= is_on_air;
                slot.noise.extend(header.levels.noise_dbfs_per_hz.filter(|noise| noise.is_finite()));
            }
            if count == left {
                cut.extend(self.finish());
            }
            done += count;
        }
    }

    /// Ends the slot that is being filled. Half of it is enough to decode, with zeros for the rest.
    pub fn finish(&mut self) -> Option<CutSlot> {
        let is_due = |slot: &CutSlot| self.config.only_by.is_none_or(|(sun, by)| sun.daylight(slot.info.time) == by);
        self.filling.take().filter(|slot| 2 * slot.heard >= slot.samples.len()).filter(is_due)
    }
}

impl CutSlot {
    fn new(config: &SlotsConfig, start: i128, origin: i128) -> Self {
        let &SlotsConfig { band, mode, dial, .. } = config;
        let time = Timestamp::from_nanosecond(start).expect("a frame's time is far from the ends of the range");
        let source = config.source.clone();
        let info =
            SlotInfo { time, source, band, mode, dial, noise_dbfs_per_hz: None, is_overloaded: false, is_on_air: true };
        Self { info, origin, samples: vec![0.0; mode.slot_samples()], heard: 0, noise: Vec::new() }
    }

    /// With its audio in 16 bits, of which none clips.
    pub fn scaled(mut self) -> (SlotInfo, Bytes) {
        self.noise.sort_by(f32::total_cmp);
        let info = SlotInfo { noise_dbfs_per_hz: self.noise.get(self.noise.len() / 2).copied(), ..self.info };
        let values = || self.samples.iter().map(|&sample| f64::from(sample));
        let peak = values().map(f64::abs).fold(0.0, f64::max);
        if peak == 0.0 {
            return (info, Bytes::new());
        }
        let level = (values().map(|value| value * value).sum::<f64>() / self.heard as f64).sqrt();
        let (gain, mut audio) = ((LEVEL / level).min(f64::from(i16::MAX) / peak), vec![0; 2 * self.samples.len()]);
        for (bytes, value) in audio.as_chunks_mut().0.iter_mut().zip(values()) {
            *bytes = ((value * gain + 0.5f64.copysign(value)) as i16).to_le_bytes();
        }
        (info, audio.into())
    }
}
