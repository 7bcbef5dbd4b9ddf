//! Any band over any period, as rows of pixels. A pixel shows the strongest of its bins, as in a view.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use ozyd_dsp::{Hz, PlanError, SpectrumPlan};
use ozyd_outputs::file::Picture;
use ozyd_protocols::Format;
use ozyd_protocols::frame::{Flags, Frame, Header, Kind, Levels};

use crate::period::{Lines, Period, SECOND, length, overlap, timestamp};
use crate::row::{decibels, power};
use crate::selection::Selection;
use crate::store::{Series, Tuning};
use crate::{Error, Level, Overview, WaterfallFormat, WaterfallQuery};

const PIXELS: RangeInclusive<usize> = 16..=8192;
const USUAL_PIXELS: usize = 2048;
const MOST_LINES: usize = 4096;
const MOST_CELLS: usize = 1 << 22;
/// A change of gain costs a spectrum or two, and is no gap. So a line may lack a second, and this share of its time.
const LEAST_SHARE: f32 = 0.99;

pub struct Waterfall {
    title: String,
    band: [Hz; 2],
    lines: Lines,
    pixels: usize,
    /// Line by line, and NaN where nothing was recorded.
    levels: Vec<f32>,
    flags: Vec<Flags>,
    extent: Period,
}

impl Overview {
    /// Only a picture fails for being empty.
    pub fn waterfall(&self, asked: &WaterfallQuery) -> Result<Waterfall, Error> {
        let selection = Selection::new(self, &asked.query, MOST_LINES)?;
        let (Selection { band: band @ [low, high], lines, .. }, level) = (&selection, asked.level);
        let bins = (*high - *low).as_f64() / selection.bin_hz;
        let pixels = asked.pixels.unwrap_or((bins.round() as usize).clamp(*PIXELS.start(), USUAL_PIXELS));
        if !PIXELS.contains(&pixels) || pixels * lines.count > MOST_CELLS {
            let (cause, most) = (format!("{} rows cannot have {pixels} pixels", lines.count), MOST_CELLS / lines.count);
            let fix = format!("use {} to {}", PIXELS.start(), most.min(*PIXELS.end()));
            return Err(PlanError::new("pixels", cause, fix).into());
        }
        let mut waterfall = Waterfall {
            title: format!("{}, {}", self.source, if level == Level::Peak { "peak" } else { "mean" }),
            band: *band,
            lines: *lines,
            pixels,
            levels: vec![f32::NAN; pixels * lines.count],
            flags: vec![if selection.is_dbm() { Flags::DBM } else { Flags::empty() }; lines.count],
            extent: selection.extent.clone(),
        };
        let mut heard = vec![0.0; lines.count];
        selection.by_receiver().for_each(|series| waterfall.fill(&selection, series, level, &mut heard));
        if asked.format == WaterfallFormat::Png && heard.iter().all(|&time| time == 0.0) {
            return Err(selection.nothing_in(lines));
        }
        for (line, (flags, &heard)) in waterfall.flags.iter_mut().zip(&heard).enumerate() {
            let due = length(&overlap(&lines.line(line), &selection.extent));
            if heard == 0.0 || heard < LEAST_SHARE * (due - SECOND) as f32 {
                *flags |= Flags::GAP;
            }
        }
        Ok(waterfall)
    }
}

impl Waterfall {
    /// Fills the cells that are still empty from one receiver. `heard` is the most milliseconds that any had of a line.
    fn fill(&mut self, selection: &Selection, receiver: &[Series], level: Level, heard: &mut [f32]) {
        // Each cell has its level so far, which for a mean is a weighted sum of powers, and its weight.
        let mut cells = vec![[0.0f32; 2]; self.levels.len()];
        let (mut times, mut row) = (vec![0.0; self.lines.count], Vec::new());
        for series in receiver {
            let (first_pixel, bins) = self.bins_of_pixels(&series.tuning);
            series.read(&self.lines, &mut |record, period| {
                let (levels, offset) =
                    (if level == Level::Peak { record.peak } else { record.mean }, selection.offset_db(record));
                let powers: [f32; 256] = std::array::from_fn(|byte| power(levels.decibels(byte as u8) + offset));
                let strongest = |bins: &Range<usize>| levels.bytes[bins.clone()].iter().copied().fold(0, u8::max);
                row.clear();
                row.extend(bins.iter().map(|bins| powers[usize::from(strongest(bins))]));
                let share = (record.facts.seconds * SECOND as f32 / length(&record.facts.period) as f32).min(1.0);
                for (line, time) in self.lines.touched_by(period) {
                    let (cells, weight) =
                        (cells[line * self.pixels + first_pixel..].iter_mut().zip(&row), share * time);
                    match level {
                        Level::Peak => cells.for_each(|(cell, &power)| *cell = [cell[0].max(power), 1.0]),
                        Level::Mean => {
                            cells.for_each(|(cell, power)| *cell = [cell[0] + weight * power, cell[1] + weight])
                        }
                    }
                    times[line] += weight;
                    self.flags[line] |= record.facts.flags;
                }
            });
        }
        heard.iter_mut().zip(times).for_each(|(heard, time)| *heard = heard.max(time));
        for (level, [sum, weight]) in self.levels.iter_mut().zip(cells) {
            if level.is_nan() && weight > 0.0 {
                *level = decibels(sum / weight);
            }
        }
    }

    /// The first pixel that a tuning has bins for, and the bins of each from there on.
    fn bins_of_pixels(&self, tuning: &Tuning) -> (usize, Vec<Range<usize>>) {
        let [low, high] = self.band.map(|end| tuning.place_of(end.as_f64()));
        let (step, last) = ((high - low) / self.pixels as f64, tuning.bins as f64);
        let bins = (0..self.pixels).map(|pixel| {
            // A pixel has the bins whose middles it holds, or else the one that holds its own.
            let [left, middle, right] = [0.0, 0.5, 1.0].map(|part| low + step * (pixel as f64 + part));
            let ends = if step < 1.0 {
                [middle.floor(), middle.floor() + 1.0]
            } else {
                [left, right].map(|end| (end - 0.5 - 1e-6).ceil())
            };
            let [start, end] = ends.map(|end| end.clamp(0.0, last) as usize);
            start..end
        });
        let first = bins.clone().position(|bins| !bins.is_empty()).unwrap_or(0);
        (first, bins.skip(first).take_while(|bins| !bins.is_empty()).collect())
    }

    /// A file, or the body of an answer.
    pub fn encode(&self, format: WaterfallFormat) -> std::io::Result<Vec<u8>> {
        let all = 0..self.lines.count;
        match format {
            WaterfallFormat::Png => Picture::of_first(&self.title, &self.frames(Format::F32, all)),
            WaterfallFormat::Frames(format) => {
                Ok(self.frames(format, all.filter(|&line| !overlap(&self.lines.line(line), &self.extent).is_empty())))
            }
        }
    }

    /// For a download.
    pub fn file_name(&self) -> String {
        format!("overview_{}.png", timestamp(self.lines.start).strftime("%Y%m%dT%H%M%SZ"))
    }

    fn frames(&self, format: Format, lines: impl Iterator<Item = usize>) -> Vec<u8> {
        let ([low, high], mut frames) = (self.band, Vec::new());
        for line in lines {
            let levels =
                self.levels[line * self.pixels..][..self.pixels].iter().map(|level| level.max(SpectrumPlan::FLOOR_DB));
            let (scale, payload): (_, Vec<u8>) = match format {
                Format::U8 => {
                    (Format::U8_STEP_DB, levels.map(|level| (level / Format::U8_STEP_DB + 0.5) as u8).collect())
                }
                _ => (1.0, levels.flat_map(f32::to_le_bytes).collect()),
            };
            let header = Header {
                kind: Kind::Spectrum,
                format,
                stream: 0,
                index: line as u64,
                utc: timestamp(self.lines.line(line).start),
                frequency: low + (high - low) / (2 * self.pixels as i64),
                rate: high - low,
                scale,
                flags: self.flags[line],
                first_bin: 0,
                bins: self.pixels as u32,
                interval: Duration::from_millis(self.lines.interval as u64),
                levels: Levels::default(),
            };
            Frame { header, payload: &payload }.encode(&mut frames);
        }
        frames
    }
}
