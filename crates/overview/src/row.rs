//! What was heard in one stretch of time, and its record on the disk.

use ozyd_protocols::frame::Flags;

use crate::period::{Period, hull};

/// The bins that share one value of the noise floor.
pub const ZONE_BINS: usize = 16;

const MAGIC: [u8; 4] = *b"OZOV";
const VERSION: u8 = 1;
const SCALES_AT: usize = 32;
const HEADER_BYTES: usize = 56;
const CHECKSUM_BYTES: usize = 4;
/// Whatever lies further under the strongest bin is no radio's noise, and would only make the steps coarse.
const WIDEST_RANGE_DB: f32 = 160.0;

/// Levels are in dBFS at a gain of 0 dB.
#[derive(Clone, Debug)]
pub struct Row {
    pub facts: Facts,
    /// As powers, since those are what is averaged.
    pub mean: Vec<f32>,
    pub peak_db: Vec<f32>,
    /// In a hertz, for each zone.
    pub floor_db: Vec<f32>,
}

#[derive(Clone, Debug)]
pub struct Facts {
    /// From the first signal in it to the last.
    pub period: Period,
    /// Of signal, without any gaps.
    pub seconds: f32,
    /// Only the gap and the overload.
    pub flags: Flags,
    pub calibration_db: Option<f32>,
}

/// A row as it is stored.
pub struct Record<'a> {
    pub facts: Facts,
    pub mean: Levels<'a>,
    pub peak: Levels<'a>,
    pub floor: Levels<'a>,
}

#[derive(Clone, Copy)]
pub struct Levels<'a> {
    least_db: f32,
    step_db: f32,
    pub bytes: &'a [u8],
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it is damaged")]
    Damaged,
    #[error("it has version {0} of the format, from a later ozyd")]
    Version(u8),
}

pub fn power(decibels: f32) -> f32 {
    (decibels * (std::f32::consts::LN_10 / 10.0)).exp()
}

pub fn decibels(power: f32) -> f32 {
    10.0 * power.max(f32::MIN_POSITIVE).log10()
}

/// It sorts part of `values`, which must not be empty.
pub fn lower_quartile(values: &mut [f32]) -> f32 {
    *values.select_nth_unstable_by((values.len() - 1) / 4, f32::total_cmp).1
}

impl Row {
    /// Takes in another stretch of the same tuning. What it has is converted to the other's calibration.
    pub fn merge(&mut self, other: &Self) {
        let (own, others) = (&mut self.facts, &other.facts);
        let shift_db = own.calibration_db.zip(others.calibration_db).map_or(0.0, |(old, new)| old - new);
        own.period = hull(own.period.clone(), others.period.clone());
        own.seconds += others.seconds;
        own.flags |= others.flags;
        own.calibration_db = others.calibration_db.or(own.calibration_db);
        let (share, shift) = (others.seconds / own.seconds, power(shift_db));
        let blend = |own: f32, other: f32| own + share * (other - own);
        self.mean.iter_mut().zip(&other.mean).for_each(|(own, &other)| *own = blend(*own * shift, other));
        self.peak_db.iter_mut().zip(&other.peak_db).for_each(|(own, &other)| *own = other.max(*own + shift_db));
        self.floor_db.iter_mut().zip(&other.floor_db).for_each(|(own, &other)| *own = blend(*own + shift_db, other));
    }

    pub fn encode(&self) -> Vec<u8> {
        let Facts { period, seconds, flags, calibration_db } = &self.facts;
        let mut bytes = Vec::with_capacity(Record::size(self.mean.len()));
        bytes.extend(MAGIC.into_iter().chain([VERSION, flags.bits() as u8, 0, 0]));
        bytes.extend([period.start, period.end].into_iter().flat_map(i64::to_le_bytes));
        bytes.extend([*seconds, calibration_db.unwrap_or(f32::NAN)].into_iter().flat_map(f32::to_le_bytes));
        bytes.resize(HEADER_BYTES, 0);
        let mean_db = Vec::from_iter(self.mean.iter().copied().map(decibels));
        for (levels, at) in [&mean_db, &self.peak_db, &self.floor_db].into_iter().zip((SCALES_AT..).step_by(8)) {
            let most = levels.iter().copied().fold(f32::MIN, f32::max);
            let least = levels.iter().copied().fold(most, f32::min).max(most - WIDEST_RANGE_DB);
            let step = (most - least) / 255.0;
            bytes[at..at + 8].copy_from_slice([least, step].map(f32::to_le_bytes).as_flattened());
            bytes.extend(levels.iter().map(|level| ((level - least) / step + 0.5) as u8));
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }
}

impl<'a> Record<'a> {
    pub fn size(bins: usize) -> usize {
        HEADER_BYTES + 2 * bins + bins / ZONE_BINS + CHECKSUM_BYTES
    }

    /// `None` where nothing has been written.
    pub fn decode(bytes: &'a [u8], bins: usize) -> Result<Option<Self>, Unreadable> {
        if bytes.iter().all(|&byte| byte == 0) {
            return Ok(None);
        }
        let is_whole = |(body, checksum): &(&[u8], &[u8; CHECKSUM_BYTES])| {
            bytes.len() == Self::size(bins) && crc32fast::hash(body).to_le_bytes() == **checksum
        };
        let (body, _) = bytes.split_last_chunk().filter(is_whole).ok_or(Unreadable::Damaged)?;
        if body[4] != VERSION {
            return Err(Unreadable::Version(body[4]));
        }
        let time = |at: usize| i64::from_le_bytes(std::array::from_fn(|i| body[at + i]));
        let number = |at: usize| f32::from_le_bytes(std::array::from_fn(|i| body[at + i]));
        let levels = |nth: usize, count: usize| Levels {
            least_db: number(SCALES_AT + 8 * nth),
            step_db: number(SCALES_AT + 8 * nth + 4),
            bytes: &body[HEADER_BYTES + nth * bins..][..count],
        };
        let facts = Facts {
            period: time(8)..time(16),
            seconds: number(24),
            flags: Flags::from_bits_truncate(body[5].into()),
            calibration_db: Some(number(28)).filter(|decibels| !decibels.is_nan()),
        };
        Ok(Some(Self { facts, mean: levels(0, bins), peak: levels(1, bins), floor: levels(2, bins / ZONE_BINS) }))
    }

    pub fn to_row(&self) -> Row {
        Row {
            facts: self.facts.clone(),
            mean: self.mean.all().map(power).collect(),
            peak_db: self.peak.all().collect(),
            floor_db: self.floor.all().collect(),
        }
    }
}

impl Levels<'_> {
    pub fn decibels(&self, byte: u8) -> f32 {
        self.least_db + self.step_db * f32::from(byte)
    }

    pub fn all(self) -> impl Iterator<Item = f32> {
        self.bytes.iter().map(move |&byte| self.decibels(byte))
    }
}
