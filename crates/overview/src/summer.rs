//! Sums a receiver's spectrum into rows of a few seconds, and takes the gain out.

use std::time::Duration;

use ozyd_dsp::{Geometry, Planner, SpectrumPlan, SpectrumSpec};
use ozyd_protocols::frame::{Flags, Frame};
use ozyd_ring::Ring;

use crate::period::{DAY, hull, overlap, slot};
use crate::row::{Facts, Record, Row, ZONE_BINS, decibels, lower_quartile, power};
use crate::store::{SCALES, finest_scale};

/// A burst of 200 ms fills one whole spectrum, wherever it falls.
const INTERVAL: Duration = Duration::from_millis(100);
/// Narrower bins need more signal than such a burst has.
const NARROWEST_BIN_HZ: f64 = 40.0;
pub(crate) const USUAL_BINS: usize = 2048;
/// A receiver that is wider than this gets four times the bins, in a quarter of the rows.
const WIDEBAND_HZ: f64 = 4e6;
/// A wide receiver would otherwise spend more on its overview than on its forward transform.
const MOST_FRAMES: u64 = 64;
/// How far the fourth lowest of 16 normal values lies under their mean, in standard deviations.
const QUARTILE_DEVIATIONS: f32 = 0.763;

fn bins(geometry: &Geometry) -> usize {
    let width = (geometry.span()[1] - geometry.span()[0]).as_f64();
    let most = if width > WIDEBAND_HZ { 4 * USUAL_BINS } else { USUAL_BINS };
    1 << ((width / NARROWEST_BIN_HZ) as usize).clamp(ZONE_BINS, most).ilog2()
}

/// The spectrum that a receiver's overview is made from.
pub fn spectrum_plan(geometry: &Geometry, receiver: usize) -> SpectrumPlan {
    let interval = INTERVAL.max(Duration::from_millis((2e3 / geometry.rate.as_f64()).ceil() as u64));
    let spec = SpectrumSpec { receiver, bins: bins(geometry), interval };
    let plan = Planner::new(*geometry).spectrum(&spec).expect("it is within a spectrum's limits");
    SpectrumPlan { frames_a_row: plan.frames_a_row.min(MOST_FRAMES), ..plan }
}

/// What one receiver writes in a day, and the most that it takes when it is kept for `keep`.
pub fn bytes_a_day(geometry: &Geometry, keep: Duration) -> [u64; 2] {
    let bins = bins(geometry);
    SCALES[finest_scale(bins)..].iter().fold([0, 0], |[day, all], scale| {
        let bytes = |time: i64| (time / scale.step) as u64 * Record::size(bins) as u64;
        [day + bytes(DAY), all + bytes((scale.files_kept(keep) as i64 + 1) * scale.file_time)]
    })
}

pub struct Summer {
    plan: SpectrumPlan,
    noise_bandwidth: f32,
    /// Its `mean` is still a sum, and it has no floor yet.
    row: Option<Row>,
    /// For the next spectrum that counts.
    flags: Flags,
}

impl Summer {
    pub fn new(plan: SpectrumPlan) -> Self {
        Self { noise_bandwidth: plan.noise_bandwidth() as f32, plan, row: None, flags: Flags::empty() }
    }

    /// Returns the row before, if this spectrum is the first of another.
    pub fn add(&mut self, frame: &Frame, ring: &Ring) -> Option<Row> {
        let (start, step) = (frame.header.utc.as_millisecond(), SCALES[0].step);
        let period = start..start + self.plan.spec.interval.as_millis() as i64;
        let own_slot = slot(period.start.midpoint(period.end), step);
        let is_other = |row: &Row| !own_slot.contains(&row.facts.period.start);
        let finished = if self.row.as_ref().is_some_and(is_other) { self.finish() } else { None };

        // An edge in the signal splatters over every bin, and would stay as a peak that was never on the air.
        let (half, index) = (self.plan.window.len() as u64 / 2, frame.header.index);
        let first = self.plan.row_start(index).checked_sub(half).filter(|&first| first >= ring.origin());
        // A spectrum comes as soon as its last frame is in, so the ring may hold nothing beyond that yet.
        let samples = first.unwrap_or(0)..self.plan.frame_centre(index, self.plan.frames_a_row - 1).0 + half;
        let (gain, gain_until) = ring.gain(samples.start);
        let is_whole = first.is_some() && samples.end <= gain_until.min(ring.totals().samples);
        let flags = (frame.header.flags | ring.flags(samples).into()) & (Flags::GAP | Flags::OVERLOAD);
        self.flags |= flags;
        if is_whole && !flags.contains(Flags::GAP) && frame.values().all(f32::is_finite) {
            let period = overlap(&period, &own_slot);
            let (bins, calibration_db) = (self.plan.spec.bins, gain.calibration_db.map(|decibels| decibels as f32));
            let row = self.row.get_or_insert_with(|| Row {
                facts: Facts { period: period.clone(), seconds: 0.0, flags, calibration_db },
                mean: vec![0.0; bins],
                peak_db: vec![f32::MIN; bins],
                floor_db: Vec::new(),
            });
            row.facts.period = hull(row.facts.period.clone(), period);
            row.facts.seconds += self.plan.spec.interval.as_secs_f32();
            let gain_db = gain.db.unwrap_or_default() as f32;
            for ((sum, peak), dbfs) in row.mean.iter_mut().zip(&mut row.peak_db).zip(frame.values()) {
                (*sum, *peak) = (*sum + power(dbfs - gain_db), peak.max(dbfs - gain_db));
            }
        }
        if let Some(row) = &mut self.row {
            row.facts.flags |= std::mem::take(&mut self.flags);
        }
        finished
    }

    /// The row so far.
    pub fn finish(&mut self) -> Option<Row> {
        let (mut row, interval) = (self.row.take()?, self.plan.spec.interval.as_secs_f32());
        let spectra = row.facts.seconds / interval;
        row.mean.iter_mut().for_each(|sum| *sum /= spectra);
        // A bin of noise scatters by the root of the independent values in its mean, so its quartile reads low.
        let values = spectra * (self.noise_bandwidth * interval).min(self.plan.frames_a_row as f32);
        let divisor = self.noise_bandwidth * (1.0 - QUARTILE_DEVIATIONS / values.max(1.0).sqrt());
        let floor = |zone: &mut [f32]| decibels(lower_quartile(zone) / divisor);
        row.floor_db = row.mean.clone().chunks_mut(ZONE_BINS).map(floor).collect();
        Some(row)
    }
}
