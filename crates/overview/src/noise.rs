//! The noise floor of a band over a period, and over a second one to compare it with.

use std::fmt;

use ozyd_dsp::Hz;
use serde_json::json;

use crate::period::{Lines, SECOND, slot, timestamp};
use crate::row::{ZONE_BINS, lower_quartile};
use crate::selection::Selection;
use crate::store::Series;
use crate::{Error, NoiseFormat, NoiseQuery, Overview};

/// A day in the finest scale, or two years by the hour.
const MOST_LINES: usize = 20_000;

pub struct NoiseFloor {
    band: [Hz; 2],
    is_dbm: bool,
    period: Curve,
    compared: Option<Curve>,
}

struct Curve {
    lines: Lines,
    /// In a hertz.
    levels: Vec<Option<f32>>,
    median: f32,
}

impl Overview {
    pub fn noise_floor(&self, asked: &NoiseQuery) -> Result<NoiseFloor, Error> {
        let selection = Selection::new(self, &asked.query, MOST_LINES)?;
        let from = |start| Lines { start: slot(start, selection.lines.interval).start, ..selection.lines };
        Ok(NoiseFloor {
            band: selection.band,
            is_dbm: selection.is_dbm(),
            period: Curve::new(&selection, selection.lines)?,
            compared: asked.compare.map(|start| Curve::new(&selection, from(start))).transpose()?,
        })
    }
}

impl Curve {
    fn new(selection: &Selection, lines: Lines) -> Result<Self, Error> {
        let mut levels = vec![None; lines.count];
        for receiver in selection.by_receiver() {
            let mut sums = vec![[0.0; 2]; lines.count];
            receiver.iter().for_each(|series| add(selection, series, lines, &mut sums));
            for (level, [sum, weight]) in levels.iter_mut().zip(sums) {
                *level = level.or((weight > 0.0).then(|| (sum / weight) as f32));
            }
        }
        let mut sorted = Vec::from_iter(levels.iter().flatten().copied());
        sorted.sort_by(f32::total_cmp);
        let median = *sorted.get(sorted.len() / 2).ok_or_else(|| selection.nothing_in(&lines))?;
        Ok(Self { lines, levels, median })
    }
}

/// Adds to each line's weighted sum of decibels, and to its weight.
fn add(selection: &Selection, series: &Series, lines: Lines, sums: &mut [[f64; 2]]) {
    let count = series.tuning.bins / ZONE_BINS;
    let [low, high] = selection.band.map(|end| series.tuning.place_of(end.as_f64()) / ZONE_BINS as f64);
    // The zones whose middles lie in the band, or else the one that holds its own.
    let [first, end] = [low, high].map(|end| (end.round() as usize).min(count));
    let middle = (low.midpoint(high) as usize).min(count - 1);
    let (zones, mut floors) = (if first < end { first..end } else { middle..middle + 1 }, Vec::new());
    series.read(&lines, &mut |record, period| {
        floors.clear();
        floors.extend(record.floor.all().skip(zones.start).take(zones.len()));
        let level = f64::from(lower_quartile(&mut floors) + selection.offset_db(record));
        for (line, time) in lines.touched_by(period) {
            sums[line] = [sums[line][0] + f64::from(time) * level, sums[line][1] + f64::from(time)];
        }
    });
}

impl NoiseFloor {
    pub fn encode(&self, format: NoiseFormat) -> String {
        match format {
            NoiseFormat::Csv => self.csv(),
            NoiseFormat::Json => self.json(),
        }
    }

    fn unit(&self) -> &str {
        if self.is_dbm { "dBm" } else { "dBFS" }
    }

    /// From the first line that has a level to the last. A gap between them has empty cells.
    fn csv(&self) -> String {
        let (noise, curves) = (format!("noise_{}_per_hz", self.unit().to_lowercase()), self.curves());
        let more = self.compared.as_ref().map(|_| format!(",compared_utc,compared_{noise},difference_db"));
        let mut text = format!("utc,{noise}{}\n", more.unwrap_or_default());
        let cell = |level: Option<f32>| level.map(|level| format!("{level:.2}")).unwrap_or_default();
        let has_level = |&line: &usize| curves.clone().any(|curve| curve.levels[line].is_some());
        let mut filled = (0..self.period.lines.count).filter(has_level);
        let first = filled.next().unwrap_or_default();
        for line in first..=filled.next_back().unwrap_or(first) {
            let cells = |curve: &Curve| [timestamp(curve.lines.line(line).start).to_string(), cell(curve.levels[line])];
            let difference = |other: &Curve| cell(self.period.levels[line].zip(other.levels[line]).map(|(a, b)| a - b));
            let cells = curves.clone().flat_map(cells).chain(self.compared.iter().map(difference));
            text += &(Vec::from_iter(cells).join(",") + "\n");
        }
        text
    }

    fn json(&self) -> String {
        let hundredths = |level: f32| (f64::from(level) * 100.0).round() / 100.0;
        let curve = |curve: &Curve| {
            let levels = Vec::from_iter(curve.levels.iter().map(|level| level.map(hundredths)));
            json!({ "start": timestamp(curve.lines.start).to_string(), "median": hundredths(curve.median), "levels": levels })
        };
        let all = json!({
            "unit": format!("{}/Hz", self.unit()),
            "low": self.band[0].as_f64(),
            "high": self.band[1].as_f64(),
            "interval": self.period.lines.interval / SECOND,
            "periods": Vec::from_iter(self.curves().map(curve)),
        });
        format!("{all}\n")
    }

    fn curves(&self) -> impl Iterator<Item = &Curve> + Clone {
        std::iter::once(&self.period).chain(&self.compared)
    }
}

/// The medians, in one line.
impl fmt::Display for NoiseFloor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([low, high], median, unit) = (self.band, self.period.median, self.unit());
        write!(f, "the median from {low} to {high} is {median:.1} {unit}/Hz")?;
        let Some(Curve { lines, median: other, .. }) = &self.compared else { return Ok(()) };
        let (side, since) = (if median < *other { "below" } else { "above" }, timestamp(lines.start));
        write!(f, ", {:.1} dB {side} the {other:.1} {unit}/Hz of the period from {since}", (median - other).abs())
    }
}
