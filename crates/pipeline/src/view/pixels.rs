//! Cuts a view out of rows, keeping the peak wherever several bins or rows fall on one pixel.

use std::time::Duration;

use ozyd_dsp::{Hz, SpectrumPlan};
use ozyd_outputs::Chunk;

/// Rows of a spectrum, cut to the size of a screen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub span: Hz,
    pub pixels: u32,
    pub interval: Duration,
}

pub struct Pixels {
    /// For each pixel, the bin that holds its left edge; then the same for the last one's right edge.
    edges: Vec<i32>,
    peaks: Vec<f32>,
    interval: Duration,
    rows_in_one: u64,
    /// The row being put together, without its values.
    started: Option<Chunk<'static>>,
    dbm_offset: f32,
}

impl Pixels {
    /// `left` is the view's left edge and `step` a pixel's width, in bins; bin *k* is centred on *k*.
    pub(super) fn new(view: &View, left: f64, step: f64, row: Duration) -> Self {
        let edges = (0..=view.pixels).map(|pixel| (left + step * f64::from(pixel) + 0.5).floor() as i32).collect();
        let rows_in_one = (view.interval.div_duration_f64(row).round() as u32).max(1);
        let peaks = vec![0.0; view.pixels as usize];
        Self {
            edges,
            peaks,
            interval: row * rows_in_one,
            rows_in_one: rows_in_one.into(),
            started: None,
            dbm_offset: 0.0,
        }
    }

    /// The nearest to the one asked for that whole rows make.
    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// For the rows that follow. The peaks so far keep their dBm.
    pub(crate) fn calibrate(&mut self, dbm_offset: f32) {
        let step = std::mem::replace(&mut self.dbm_offset, dbm_offset) - dbm_offset;
        if step != 0.0 {
            self.peaks.iter_mut().filter(|peak| **peak > SpectrumPlan::FLOOR_DB).for_each(|peak| *peak += step);
        }
    }

    /// The view's row, if this one finishes it.
    pub(crate) fn add(&mut self, row: &Chunk) -> Option<Chunk<'_>> {
        let index = row.index / self.rows_in_one;
        self.started.take_if(|started| started.index != index);
        let started = self.started.get_or_insert_with(|| {
            self.peaks.fill(SpectrumPlan::FLOOR_DB);
            let late = self.interval.mul_f64((row.index % self.rows_in_one) as f64 / self.rows_in_one as f64);
            Chunk { index, utc: row.utc - late, flags: row.flags, values: &[] }
        });
        started.flags |= row.flags;
        let within = |bin: i32| (bin.max(0) as usize).min(row.values.len());
        for (peak, edges) in self.peaks.iter_mut().zip(self.edges.windows(2)) {
            let bins = &row.values[within(edges[0])..within(edges[1].max(edges[0].saturating_add(1)))];
            *peak = bins.iter().fold(*peak, |peak, &bin| if bin > peak { bin } else { peak });
        }
        let finished = self.started.take_if(|_| (row.index + 1).is_multiple_of(self.rows_in_one))?;
        Some(Chunk { values: &self.peaks, ..finished })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peak_in_one_bin_of_one_row_survives_and_what_lies_outside_is_the_floor() {
        let view = View { span: Hz::new(1), pixels: 3, interval: Duration::from_millis(200) };
        let mut pixels = Pixels::new(&view, -3.5, 3.0, Duration::from_millis(100));
        let row = |index, values| Chunk { index, utc: Default::default(), flags: Default::default(), values };
        assert!(pixels.add(&row(6, &[-90.0, -20.0, -90.0, -90.0, -80.0])).is_none());
        let finished = pixels.add(&row(7, &[-90.0, -90.0, -90.0, -70.0, -90.0])).unwrap();
        assert_eq!((finished.index, finished.values), (3, &[SpectrumPlan::FLOOR_DB, -20.0, -70.0][..]));
    }
}
