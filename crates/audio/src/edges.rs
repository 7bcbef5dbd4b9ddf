//! Finds the part of a receiver's band that its noise fills, where a filter has left the edges empty.
//!
//! Empty edges around noise look much like noise around a signal. Noise is told by being flat, by wandering as noise
//! does, by not having been as quiet as the band's ends, and by being too wide or too far above them for a signal.

use std::ops::Range;

use ozyd_dsp::SpectrumPlan;

/// Bins this close to a level are at it. Those twice as far below it are holes.
const FLAT_DB: f32 = 3.0;
/// So many bins in a row at one level are no signal's skirt.
const RUN: usize = 3;
/// A flat stretch of fewer bins than this may be a few carriers.
const LEAST_BINS: usize = 6;
/// No transmitter and receiver leave the band this far under a signal, but a digital filter does.
const STOPBAND_DB: f32 = 70.0;
/// A bin of noise lies 1.25 dB or more from its mean, on average. One of steady tones lies closer than this.
const STEADY_DB: f32 = 0.5;
/// For ten minutes after bins were as quiet as the ends, whatever fills them is a signal.
const MEMORY_ROWS: u64 = 2400;
/// How far the mean of a bin's decibels lies under its mean power: χ² with 16 degrees of freedom.
const MEAN_BIAS_DB: f32 = 0.277;

struct Plateau {
    bins: Range<usize>,
    level: f32,
}

pub(crate) struct Edges {
    /// Each bin's mean dBFS.
    levels: Vec<f32>,
    /// Each bin's mean distance from that level, from the second row on.
    wander: Vec<f32>,
    /// For each bin, the row until which it counts as lately quiet.
    quiet_until: Vec<u64>,
    /// The bins that the noise fills, or none if it reaches the ends.
    filled: Range<usize>,
    /// They lie far enough above the ends to be noise at any width.
    is_deep: bool,
    /// The most dBFS of noise in each bin: the plateau's level, which only falls from there outwards.
    limits: Vec<f32>,
    rows: u64,
}

impl Edges {
    pub fn new(bins: usize) -> Self {
        let [levels, wander, limits] = [(); 3].map(|()| vec![0.0; bins]);
        Self { levels, wander, quiet_until: vec![0; bins], filled: 0..0, is_deep: false, limits, rows: 0 }
    }

    /// The rows so far would have been stronger by this much.
    pub fn shift(&mut self, step_db: f32) {
        if self.rows > 0 {
            self.levels.iter_mut().chain(&mut self.limits).for_each(|level| *level += step_db);
        }
    }

    /// `weight` is a new row's, once there are enough of them.
    pub fn update(&mut self, row_dbfs: &[f32], weight: f32) {
        if row_dbfs.iter().all(|&bin| bin <= SpectrumPlan::FLOOR_DB) {
            return;
        }
        self.rows += 1;
        let [wander_weight, weight] = [self.rows - 1, self.rows].map(|rows| weight.max(1.0 / rows.max(1) as f32));
        for ((level, wander), bin) in self.levels.iter_mut().zip(&mut self.wander).zip(row_dbfs) {
            *wander += wander_weight * ((bin - *level).abs() - *wander);
            // A signal that has ended is forgotten at once.
            *level = (*level + weight * (bin - *level)).min(bin + 2.0 * FLAT_DB);
        }
        let [first, second, .., last_but_one, last] = self.levels[..] else { return };
        let ends = (first + second).min(last_but_one + last) / 2.0;
        for (until, _) in self.quiet_until.iter_mut().zip(&self.levels).filter(|(_, level)| **level < ends + FLAT_DB) {
            *until = self.rows + MEMORY_ROWS;
        }

        self.filled = 0..0;
        let Some(Plateau { bins, level }) = self.lowest_plateau(ends) else { return };
        self.limits[bins.clone()].fill(level);
        for bin in (0..bins.start).rev() {
            self.limits[bin] = self.limits[bin + 1].min(self.levels[bin]);
        }
        for bin in bins.end..self.levels.len() {
            self.limits[bin] = self.limits[bin - 1].min(self.levels[bin]);
        }
        (self.filled, self.is_deep) = (bins, level - ends > STOPBAND_DB);
    }

    /// A bin's dBFS of noise in `passband`, if a look at the bins in `searched` would find an empty edge instead.
    pub fn noise(&self, passband: Range<usize>, searched: Range<usize>) -> Option<f32> {
        let Range { start, end } = self.filled;
        let width = self.filled.len();
        let is_noise =
            2 * width >= self.levels.len() || width >= LEAST_BINS && (self.is_deep || 2 * width >= 3 * passband.len());
        (is_noise && (searched.start < start || searched.end > end))
            .then(|| self.limits[start.clamp(passband.start, passband.end - 1)] + MEAN_BIAS_DB)
    }

    /// Tries, from `ends` upwards, each level at which bins gather. A filter's stop band may be flat too.
    fn lowest_plateau(&self, ends: f32) -> Option<Plateau> {
        let mut sorted: Vec<f32> = self.levels.iter().copied().filter(|&level| level > ends - FLAT_DB).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        let around = |level: f32| {
            let rank = |limit: f32| sorted.partition_point(|&level| level < limit);
            &sorted[rank(level - FLAT_DB)..rank(level + FLAT_DB)]
        };
        let median = |level: f32| around(level).get(around(level).len() / 2).copied().unwrap_or(level);
        let steps = FLAT_DB as u16..=(sorted.last()? - ends) as u16;
        let plateaus = steps.map(|step| ends + f32::from(step)).filter_map(|level| {
            let [count, above, under] = [0.0, 1.0, -2.0 * FLAT_DB].map(|offset| around(level + offset).len());
            let gathers = count >= RUN && count >= above && count >= 2 * under;
            gathers.then(|| self.plateau_at(median(median(level)))).flatten()
        });
        plateaus.reduce(|lowest, higher| if higher.level - lowest.level > STOPBAND_DB { higher } else { lowest })
    }

    fn plateau_at(&self, level: f32) -> Option<Plateau> {
        let is_flat = |bin: &f32| (bin - level).abs() < FLAT_DB;
        let is_run = |run: &[f32]| run.iter().all(is_flat);
        let (first, last) = (self.levels.windows(RUN).position(is_run)?, self.levels.windows(RUN).rposition(is_run)?);
        // Signals may stand at its ends.
        let is_lower = |&bin: &f32| bin < level - FLAT_DB;
        let start = self.levels[..first].iter().rposition(is_lower).map_or(0, |bin| bin + 1);
        let end = self.levels[last..].iter().position(is_lower).map_or(self.levels.len(), |bin| last + bin);

        let within = &self.levels[start..end];
        let flat = within.iter().filter(|bin| is_flat(bin)).count();
        let holes = within.iter().filter(|&&bin| bin < level - 2.0 * FLAT_DB).count();
        let was_quiet = self.quiet_until[start..end].iter().filter(|&&until| until > self.rows).count();
        let wander = within.iter().zip(&self.wander[start..end]).filter(|(bin, _)| is_flat(bin));
        let wanders = self.rows == 1 || wander.map(|(_, wander)| wander).sum::<f32>() > STEADY_DB * flat as f32;
        (wanders && 4 * flat >= within.len() && 8 * holes <= within.len() && 4 * was_quiet <= within.len())
            .then_some(Plateau { bins: start..end, level })
    }
}
