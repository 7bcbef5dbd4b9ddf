//! The noise across one receiver, from a spectrum that looks at few of its samples.

use std::ops::Range;
use std::time::Duration;

use ozyd_dsp::{Geometry, Hz, Planner, SpectrumPlan, SpectrumSpec};

use crate::edges::Edges;

/// Narrow enough to see between signals.
const BIN_HZ: f64 = 400.0;
const BINS: (usize, usize) = (16, 16_384);
const INTERVAL: Duration = Duration::from_millis(250);
const FRAMES_A_ROW: u64 = 8;
/// The lower quartile of a bin that averages eight frames of noise, over its mean: χ² with 16 degrees of freedom.
const QUARTILE: f32 = 11.912 / 16.0;
/// The bins that share one estimate. Signals may fill most of them, since it comes from the quietest quarter.
const ZONE: usize = 64;
/// A new row's weight, which makes the estimate a mean over about 2 s.
const WEIGHT: f32 = 0.125;

pub struct Noise {
    plan: SpectrumPlan,
    bin_bandwidth: f32,
    /// Each zone's dBFS in a hertz.
    zones: Vec<f32>,
    edges: Edges,
    rows: u64,
    input_gain_db: f32,
}

impl Noise {
    pub fn new(geometry: &Geometry, receiver: usize) -> Self {
        let width = (geometry.span()[1] - geometry.span()[0]).as_f64();
        let bins = ((width / BIN_HZ) as usize).next_power_of_two().clamp(BINS.0, BINS.1);
        // Frames that are at least a transform apart are independent.
        let interval = INTERVAL.max(Duration::from_secs_f64(FRAMES_A_ROW as f64 * bins as f64 / width));
        let spec = SpectrumSpec { receiver, bins, interval };
        let mut plan = Planner::new(*geometry).spectrum(&spec).expect("it is within a spectrum's limits");
        plan.frames_a_row = FRAMES_A_ROW;
        let (zones, edges) = (vec![0.0; bins.div_ceil(ZONE)], Edges::new(bins));
        Self { bin_bandwidth: plan.noise_bandwidth() as f32, plan, zones, edges, rows: 0, input_gain_db: 0.0 }
    }

    /// The spectrum whose rows it needs.
    pub fn plan(&self) -> &SpectrumPlan {
        &self.plan
    }

    /// The source's samples that bear on a row. One with a gap among them is to be left out.
    pub fn samples_of(&self, row: u64) -> Range<u64> {
        let half = self.plan.window.len() as u64 / 2;
        self.plan.row_start(row).saturating_sub(half)..self.plan.row_start(row + 1) + half
    }

    /// The front end has this gain for the rows that follow.
    pub fn follow_input_gain(&mut self, gain_db: f32) {
        let step_db = gain_db - std::mem::replace(&mut self.input_gain_db, gain_db);
        if step_db != 0.0 {
            self.zones.iter_mut().for_each(|zone| *zone += step_db);
            self.edges.shift(step_db);
        }
    }

    pub(crate) fn input_gain_db(&self) -> f32 {
        self.input_gain_db
    }

    pub fn update(&mut self, row_dbfs: &[f32]) {
        if !row_dbfs.iter().all(|bin| bin.is_finite()) {
            return;
        }
        self.rows += 1;
        self.edges.update(row_dbfs, WEIGHT);
        let (weight, to_density) =
            (WEIGHT.max(1.0 / self.rows as f32), -10.0 * (QUARTILE * self.bin_bandwidth).log10());
        for (zone, bins) in self.zones.iter_mut().zip(row_dbfs.chunks(ZONE)) {
            let sorted = &mut [0.0; ZONE][..bins.len()];
            sorted.copy_from_slice(bins);
            let (_, quartile, _) = sorted.select_nth_unstable_by((bins.len() - 1) / 4, f32::total_cmp);
            *zone += weight * (*quartile + to_density - *zone);
        }
    }

    /// The power in a hertz around `band`, which is from the receiver's centre. A wide signal fills whole zones, so
    /// this is the quietest within half the band's width of it, unless that is an empty edge.
    pub(crate) fn density(&self, [low, high]: [Hz; 2]) -> Option<f32> {
        let ([bottom, top], margin) = (self.plan.geometry.coverage(), (high - low) / 2);
        let bins = self.plan.spec.bins;
        let bin = |offset: Hz| {
            let bin = (offset.clamp(bottom, top) - self.plan.first_offset()).as_f64() / self.plan.bin_width();
            (bin.round() as usize).min(bins - 1)
        };
        let zones = bin(low - margin) / ZONE..bin(high + margin) / ZONE + 1;
        let within_edges = self.edges.noise(bin(low)..bin(high) + 1, zones.start * ZONE..bins.min(zones.end * ZONE));
        let quietest = self.zones[zones].iter().copied().reduce(f32::min)?;
        let dbfs = within_edges.map_or(quietest, |bin| quietest.max(bin - 10.0 * self.bin_bandwidth.log10()));
        (self.rows > 0).then(|| 10f32.powf(dbfs / 10.0))
    }
}
