//! Lays a waterfall out with its title, its axes and the scale of its colours. Time runs downwards.

use embedded_graphics::text::Alignment::{Center, Left, Right};
use jiff::Timestamp;

use super::canvas::{Canvas, Colour, INK};
use super::waterfall::Waterfall;
use ozyd_protocols::frame::Flags;

const LEFT: usize = 130;
const RIGHT: usize = 110;
const TOP: usize = 72;
const BOTTOM: usize = 36;
/// Cells are enlarged until the waterfall is this wide and high.
const LEAST: [usize; 2] = [900, 400];
const TICK: usize = 5;
/// The least distance between labels, across and down.
const SPACING: [f64; 2] = [130.0, 50.0];
/// Seconds between labels; shorter and longer steps are decimal.
const CLOCK_STEPS: [f64; 13] = [10., 15., 30., 60., 120., 300., 600., 900., 1800., 3600., 7200., 21_600., 43_200.];
const DAY: f64 = 86_400.0;
const MARKS: [(Flags, Colour, &str); 2] =
    [(Flags::GAP, [90, 170, 255], "gap"), (Flags::OVERLOAD, [255, 70, 70], "overload")];

pub fn draw(title: &str, waterfall: &Waterfall) -> Canvas {
    let cell = [LEAST[0].div_ceil(waterfall.columns), LEAST[1].div_ceil(waterfall.lines.len())];
    let [width, height] = [cell[0] * waterfall.columns, cell[1] * waterfall.lines.len()];
    let (mut canvas, contrast @ [bottom, top]) =
        (Canvas::new(LEFT + width + RIGHT, TOP + height + BOTTOM), waterfall.contrast());
    for (line, y) in waterfall.lines.iter().zip((TOP..).step_by(cell[1])) {
        for (level, x) in line.iter().flat_map(|line| &line.levels).zip((LEFT..).step_by(cell[0])) {
            canvas.fill([x, y], cell, colour((level - bottom) / (top - bottom)));
        }
    }
    let first = &waterfall.first;
    let (since, bin_hz) = (first.utc.strftime("%F %T"), first.rate.as_f64() / f64::from(first.bins));
    let heading = format!("{title}    from {since} UTC    bins of {bin_hz:.2} Hz, rows of {:?}", first.interval);
    canvas.write([LEFT, 20], Left, INK, &heading);
    frequencies(&mut canvas, first.frequency.as_f64() - bin_hz / 2.0, first.rate.as_f64(), width);
    times(&mut canvas, waterfall, cell[1]);
    marks(&mut canvas, waterfall, [width, height], cell[1]);
    scale(&mut canvas, contrast, if first.flags.contains(Flags::DBM) { "dBm" } else { "dBFS" }, LEFT + width + 24);
    canvas
}

fn colour(brightness: f32) -> Colour {
    colorous::INFERNO.eval_continuous(brightness.clamp(0.0, 1.0).into()).as_array()
}

/// The least 1, 2 or 5 times a power of ten that reaches `least`.
fn round_step(least: f64) -> f64 {
    let decade = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|factor| factor * decade).into_iter().find(|&step| step >= least).unwrap_or(10.0 * decade)
}

/// From `from`, up to but without `to`.
fn multiples(step: f64, from: f64, to: f64) -> impl Iterator<Item = f64> {
    ((from / step).ceil() as i64..(to / step).ceil() as i64).map(move |count| count as f64 * step)
}

fn decimals(step: f64) -> usize {
    (-step.log10() - 1e-9).ceil().max(0.0) as usize
}

fn frequencies(canvas: &mut Canvas, low: f64, span: f64, width: usize) {
    let step = round_step(span / width as f64 * SPACING[0]);
    let (unit, name) = if low.abs().max(low + span) >= 1e6 { (1e6, "MHz") } else { (1e3, "kHz") };
    for hertz in multiples(step, low, low + span) {
        let x = LEFT + ((hertz - low) / span * width as f64) as usize;
        canvas.fill([x, TOP - TICK], [1, TICK], INK);
        canvas.write([x, TOP - TICK - 11], Center, INK, &format!("{:.*} {name}", decimals(step / unit), hertz / unit));
    }
}

/// By each line's own time, since that of a recording can jump.
fn times(canvas: &mut Canvas, waterfall: &Waterfall, line_height: usize) {
    let line_seconds = waterfall.line_time().as_secs_f64();
    let least = line_seconds / line_height as f64 * SPACING[1];
    let on_the_clock = CLOCK_STEPS.into_iter().find(|&step| step >= least);
    let step = if least <= 5.0 {
        round_step(least)
    } else {
        on_the_clock.unwrap_or_else(|| DAY * round_step((least / DAY).max(1.0)))
    };
    let format = match step {
        ..1.0 => "%T%.3f",
        ..60.0 => "%T",
        ..3600.0 => "%R",
        _ => "%d %b %R",
    };
    let (mut start, mut free_from) = (0.0, 0);
    for (line, top) in waterfall.lines.iter().zip((TOP..).step_by(line_height)) {
        // A hair early, so that rounding hides no label between two lines.
        start = line.as_ref().map_or(start + line_seconds, |line| line.utc.as_duration().as_secs_f64() - 1e-6);
        for seconds in multiples(step, start, start + line_seconds + 2e-6) {
            let y = top + ((seconds - start) / line_seconds * line_height as f64).round() as usize;
            if y >= free_from
                && let Ok(time) = Timestamp::from_microsecond((seconds * 1e6).round() as i64)
            {
                canvas.fill([LEFT - TICK, y], [TICK, 1], INK);
                canvas.write([LEFT - 2 * TICK, y], Right, INK, &time.strftime(format).to_string());
                free_from = y + SPACING[1] as usize / 2;
            }
        }
    }
}

/// Bars along the right edge, and a key below for those that occur.
fn marks(canvas: &mut Canvas, waterfall: &Waterfall, [width, height]: [usize; 2], line_height: usize) {
    for (number, (flag, colour, name)) in MARKS.into_iter().enumerate() {
        let flags = waterfall.lines.iter().map(|line| line.as_ref().map_or(Flags::GAP, |line| line.flags));
        for (_, y) in flags.clone().zip((TOP..).step_by(line_height)).filter(|(flags, _)| flags.contains(flag)) {
            canvas.fill([LEFT + width + 2 + 6 * number, y], [5, line_height], colour);
        }
        if flags.collect::<Flags>().contains(flag) {
            canvas.write([LEFT + width - 80 * (1 - number), TOP + height + BOTTOM / 2], Right, colour, name);
        }
    }
}

fn scale(canvas: &mut Canvas, [bottom, top]: [f32; 2], unit: &str, x: usize) {
    let (width, height) = (16, LEAST[1]);
    (0..height).for_each(|y| canvas.fill([x, TOP + y], [width, 1], colour(1.0 - y as f32 / height as f32)));
    canvas.write([x + width + TICK, TOP - TICK - 11], Left, INK, unit);
    let (bottom, top) = (f64::from(bottom), f64::from(top));
    for level in multiples(round_step((top - bottom) / height as f64 * SPACING[1]), bottom, top) {
        let y = TOP + ((top - level) / (top - bottom) * height as f64) as usize;
        canvas.fill([x + width, y], [TICK, 1], INK);
        canvas.write([x + width + 2 * TICK, y], Left, INK, &format!("{level:.0}"));
    }
}
