//! Any number of rows in a bounded grid. A cell keeps the strongest of its bins and rows, so no burst gets lost.

use std::time::Duration;

use jiff::Timestamp;
use ozyd_dsp::SpectrumPlan;

use ozyd_protocols::frame::{Flags, Frame, Header};

const MOST_COLUMNS: usize = 2048;
const MOST_LINES: u64 = 2048;
/// The darkest colour stands for the level that this part of all cells lies under, which is in the noise.
const DARKEST_QUANTILE: f64 = 0.15;
const CONTRAST_DB: (f32, f32) = (20.0, 100.0);

pub struct Waterfall {
    pub first: Header,
    pub columns: usize,
    /// Oldest first, and `None` where no row came.
    pub lines: Vec<Option<WaterfallRow>>,
    pub rows_a_line: u64,
}

#[derive(Clone)]
pub struct WaterfallRow {
    pub utc: Timestamp,
    pub flags: Flags,
    pub levels: Vec<f32>,
}

impl Waterfall {
    pub fn new(first: Header) -> Self {
        let bins = first.bins as usize;
        Self { first, columns: bins.div_ceil(bins.div_ceil(MOST_COLUMNS)), lines: Vec::new(), rows_a_line: 1 }
    }

    pub fn line_time(&self) -> Duration {
        self.first.interval.mul_f64(self.rows_a_line as f64)
    }

    /// The row `index`, which may be of another timeline than those so far, comes so many `rows` after the first.
    pub fn renumber(&mut self, index: u64, rows: u64) {
        self.first.index = index.wrapping_sub(rows);
    }

    pub fn add(&mut self, frame: &Frame) {
        let Header { index, utc, flags, first_bin, bins, .. } = frame.header;
        let row = index.wrapping_sub(self.first.index);
        while row / self.rows_a_line >= MOST_LINES {
            self.lines =
                self.lines.chunks(2).map(|pair| pair.iter().flatten().cloned().reduce(WaterfallRow::merge)).collect();
            self.rows_a_line *= 2;
        }
        let at = (row / self.rows_a_line) as usize;
        self.lines.resize(self.lines.len().max(at + 1), None);
        let line =
            self.lines[at].get_or_insert_with(|| WaterfallRow { utc, flags, levels: vec![f32::MIN; self.columns] });
        line.flags |= flags;
        for (bin, level) in (first_bin as usize..).zip(frame.values()) {
            let cell = &mut line.levels[bin * self.columns / bins as usize];
            *cell = cell.max(level);
        }
    }

    /// The levels of the darkest colour and the brightest.
    pub fn contrast(&self) -> [f32; 2] {
        let cells = self.lines.iter().flatten().flat_map(|line| line.levels.iter().copied());
        let mut levels = Vec::from_iter(cells.filter(|level| level.is_finite() && *level > SpectrumPlan::FLOOR_DB));
        let Some(top) = levels.iter().copied().reduce(f32::max) else { return [-CONTRAST_DB.1, 0.0] };
        let rank = (DARKEST_QUANTILE * levels.len() as f64) as usize;
        let bottom = levels.select_nth_unstable_by(rank, f32::total_cmp).1.max(top - CONTRAST_DB.1);
        [bottom, top.max(bottom + CONTRAST_DB.0)]
    }
}

impl WaterfallRow {
    fn merge(mut self, later: Self) -> Self {
        self.levels.iter_mut().zip(later.levels).for_each(|(level, other)| *level = level.max(other));
        Self { flags: self.flags | later.flags, ..self }
    }
}
