//! Rows of a view, at a steady bit rate. Signals keep their exact level; the noise is rounded as far as it must be.
//!
//! Each pixel is guessed from its own mean, the pixel above and the one to its left, and only the error is sent. As in
//! the frame, a smaller byte is a stronger level. Means and deviations are in 16ths of a step of that byte.

use ozyd_dsp::Hz;

use super::arithmetic::{Coder, Model};
use crate::frame::Header;

/// What 110 kbit/s leaves beside 12 kS/s of audio, and what a row's headers take of it, down to Ethernet's.
const BYTES_PER_SECOND: f64 = 6200.0;
const ROW_OVERHEAD_BYTES: f64 = 110.0;
/// Where even this is too fine for the rate, the rate gives way. No pixel is then more than 3 dB off.
const COARSEST_STEP: u8 = 9;
/// One pixel in so many is sent exactly, the strongest first, if it stands 6 dB over the row's median.
const EXACT_ONE_IN: usize = 16;
const EXACT_OVER_MEDIAN: u8 = 8;
/// What lies outside the receiver, or in a gap. It stays exact.
const NOTHING: i32 = 255;
/// A keyed signal's deviations count only this far, or they would set the weights for all the noise.
const WEIGHED_DEVIATION: f32 = 16.0 * 16.0;
/// For errors, by the size of their neighbours', and then for the rest of a strong pixel and of an empty one.
const MODELS: usize = 7;

#[derive(Default)]
pub struct RowPacker {
    /// The frequency and width of the rows that `columns` has followed.
    shape: (Hz, Hz),
    columns: Vec<Column>,
    models: [Model; MODELS],
    step: u8,
    /// The bytes by which the rows so far have exceeded their rate.
    excess: f64,
}

#[derive(Clone, Copy)]
struct Column {
    mean: i32,
    /// Of the last row: from the mean, and from the guess in steps.
    deviation: i32,
    error: i32,
}

impl RowPacker {
    pub fn pack(&mut self, header: &Header, row: &[u8], out: &mut Vec<u8>) {
        let (start, (median, exact_to)) = (out.len(), survey(row));
        let is_fresh = self.shape != (header.frequency, header.rate) || self.columns.len() != row.len();
        if is_fresh {
            let columns = vec![Column { mean: 16 * i32::from(median), deviation: 0, error: 0 }; row.len()];
            *self = Self { shape: (header.frequency, header.rate), columns, step: 2, ..Self::default() };
        }
        let [above, left] = self.weights(row);
        out.extend([u8::from(is_fresh) << 7 | self.step, above << 4 | left, median, exact_to]);
        self.put(row, [self.step, above, left, exact_to].map(i32::from), Coder::new(out));

        let allowed = BYTES_PER_SECOND * header.interval.as_secs_f64() - ROW_OVERHEAD_BYTES;
        let over = (out.len() - start) as f64 - allowed;
        self.excess = (self.excess + over).clamp(-allowed.abs(), BYTES_PER_SECOND);
        if self.excess > 0.0 && over > 0.0 {
            self.step = COARSEST_STEP.min(self.step + 1);
        } else if self.excess < 0.0 && over < 0.0 {
            self.step = 1.max(self.step - 1);
        }
    }

    fn put(&mut self, row: &[u8], [step, above, left, exact_to]: [i32; 4], mut coder: Coder) {
        // What the pixel to the left had that the one above it did not foretell, and its error.
        let (mut news, mut error) = (0, 0_i32);
        for (column, byte) in self.columns.iter_mut().zip(row.iter().map(|&byte| i32::from(byte))) {
            let expected = column.mean + ((above * column.deviation) >> 4);
            let guess = ((expected + ((left * news) >> 4) + 8) >> 4).clamp(0, NOTHING);
            let model = ((error.abs() + column.error.abs()) as usize).min(MODELS - 3);
            // A tie goes towards the guess from either side, or even steps would shift the mean level.
            error = (byte - guess + (byte - guess).signum() * ((step - 1) / 2)) / step;
            coder.put(&mut self.models[model], error);
            let mut sent = guess + error * step;
            let is_empty = sent + step / 2 >= NOTHING;
            if step > 1 && (sent <= exact_to || is_empty) {
                coder.put(&mut self.models[MODELS - 2 + usize::from(is_empty)], byte - sent);
                sent = byte;
            }
            let deviation = 16 * sent - column.mean;
            news = 16 * sent - expected;
            *column = Column { mean: column.mean + ((deviation + 4) >> 3), deviation, error };
        }
        coder.finish();
    }

    /// In 16ths, by least squares: how much of the deviation above goes on in a pixel, and of the news to its left.
    fn weights(&self, row: &[u8]) -> [u8; 2] {
        let limited = |deviation: i32| (deviation as f32).clamp(-WEIGHED_DEVIATION, WEIGHED_DEVIATION);
        let deviations = self.columns.iter().zip(row);
        let deviations = deviations.map(|(it, &byte)| (limited(16 * i32::from(byte) - it.mean), limited(it.deviation)));
        let above = slope(deviations.clone());
        let news = deviations.map(|(now, before)| now - above * before);
        [above, slope(news.clone().skip(1).zip(news))].map(|weight| (16.0 * weight).round().min(15.0) as u8)
    }
}

/// Of the first of each pair against the second, from 0 to 1.
fn slope(pairs: impl Iterator<Item = (f32, f32)>) -> f32 {
    let (product, square) = pairs.fold((0.0, 1.0), |(product, square), (y, x)| (product + x * y, square + x * x));
    (product / square).clamp(0.0, 1.0)
}

/// The row's median, and the weakest byte that is sent exactly.
fn survey(row: &[u8]) -> (u8, u8) {
    let mut levels = Vec::from_iter(row.iter().copied().filter(|&byte| i32::from(byte) != NOTHING));
    if levels.is_empty() {
        return (u8::MAX, 0);
    }
    let ranks = [levels.len() / 2, levels.len() / EXACT_ONE_IN];
    let [median, strong] = ranks.map(|rank| *levels.select_nth_unstable(rank).1);
    (median, strong.min(median.saturating_sub(EXACT_OVER_MEDIAN)))
}
