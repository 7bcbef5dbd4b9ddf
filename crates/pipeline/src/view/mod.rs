//! Views: rows of any span and centre, one value a pixel.
//!
//! A wide view is cut from one of a few spectra of the whole receiver, which any number of views can share. A narrow
//! one has a chain of its own, and a small transform at that chain's rate.

mod pixels;
mod zoom;

use std::time::Duration;

use ozyd_dsp::{Hz, PlanError, Planner, SpectrumSpec};
pub use pixels::{Pixels, View};
pub use zoom::Zoom;

/// A slower view keeps the peaks of rows this long, so that a short burst stays as bright.
const ROW: Duration = Duration::from_millis(100);
const SHARED_BINS: (usize, usize) = (1 << 10, 1 << 16);
/// Finer bins take so long to fill that a chain of their own is cheaper.
const FINEST_SHARED_HZ: f64 = 5.0;
const FINEST_HZ: f64 = 1.0;

/// Where a view's rows come from.
pub enum Rows {
    Shared(SpectrumSpec),
    Own(Box<Zoom>),
}

/// Plans `view` around `offset` from the centre of `receiver`.
pub fn plan(planner: &mut Planner, receiver: usize, offset: Hz, view: &View) -> Result<(Rows, Pixels), PlanError> {
    let [low, high] = planner.geometry().span();
    let (whole, pixel_hz) = ((high - low).as_f64(), view.span.as_f64() / f64::from(view.pixels));
    let interval = if view.interval < ROW { ROW / 2 } else { ROW };
    let bins = ((whole / pixel_hz.max(FINEST_HZ)).ceil() as usize).next_power_of_two();
    let (rows, first_hz, bin_hz) = if bins <= SHARED_BINS.1 && whole / bins as f64 >= FINEST_SHARED_HZ {
        let bins = bins.max(SHARED_BINS.0.min(((whole / FINEST_SHARED_HZ) as usize).next_power_of_two() / 2));
        (Rows::Shared(SpectrumSpec { receiver, bins, interval }), low.as_f64(), whole / bins as f64)
    } else {
        let zoom = Zoom::new(planner, receiver, offset, view.span, pixel_hz.max(FINEST_HZ), interval)?;
        let (first_hz, bin_hz) = zoom.bins();
        (Rows::Own(Box::new(zoom)), first_hz, bin_hz)
    };
    let left = ((offset - view.span / 2).as_f64() - first_hz) / bin_hz;
    Ok((rows, Pixels::new(view, left, pixel_hz / bin_hz, interval)))
}
