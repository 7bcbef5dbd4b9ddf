//! Where to put receivers so that the fewest cover a set of bands.

use std::cmp::Reverse;

use ozyd_dsp::Hz;

/// Centres are sought in these steps, roundest first. The first two leave no tuning remainder on any OpenHPSDR
/// board, and the last none on most.
const GRIDS: [Hz; 3] = [Hz::new(75_000), Hz::new(9375), Hz::new(1875)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    pub center: Hz,
    /// Indices of the bands that it covers.
    pub bands: Vec<usize>,
}

/// Receivers that cover `reach` on either side, in ascending order. A band too wide for one is covered in its middle.
pub fn place(bands: &[[Hz; 2]], reach: Hz) -> Vec<Placed> {
    let bands: Vec<_> = bands.iter().map(|&band| fitted(band, reach)).collect();
    let mut waiting: Vec<_> = (0..bands.len()).collect();
    waiting.sort_by_key(|&band| bands[band]);
    let mut receivers = Vec::new();
    // Some receiver must cover the lowest band, and none can do better than to start there.
    while let Some(&lowest) = waiting.first() {
        let members: Vec<_> =
            waiting.extract_if(.., |&mut band| bands[band][1] <= bands[lowest][0] + reach * 2).collect();
        let covered: Vec<_> = members.iter().map(|&band| bands[band]).collect();
        receivers.push(Placed { center: best_center(&covered, reach), bands: members });
    }
    receivers
}

/// The middle of a band that is too wide for a receiver.
pub fn fitted([low, high]: [Hz; 2], reach: Hz) -> [Hz; 2] {
    let excess = ((high - low) / 2 - reach).max(Hz::ZERO);
    [low + excess, (high - excess).min(low + excess + reach * 2)]
}

/// Keeps the bands off DC, and as far from it and from the edges as is of any use. `bands` is in ascending order.
fn best_center(bands: &[[Hz; 2]], reach: Hz) -> Hz {
    let (low, high) = (bands[0][0], bands.iter().map(|band| band[1]).max().unwrap_or_default());
    let steps = |end: Hz| end.max(Hz::ZERO).microhertz() / GRIDS[2].microhertz();
    let on_grid = (steps(high - reach)..=steps(low + reach)).map(|step| GRIDS[2] * step);
    let candidates = on_grid.filter(|&center| high - reach <= center && center <= low + reach);
    let merit = |&center: &Hz| {
        let to_edge = (low - center + reach).min(center + reach - high);
        let to_dc = bands.iter().map(|&[low, high]| (low - center).max(center - high)).min().unwrap_or_default();
        let clearance = if to_dc > Hz::ZERO { to_edge.min(to_dc).min(reach / 4) } else { to_edge };
        let roundness = GRIDS.iter().position(|grid| center.microhertz() % grid.microhertz() == 0);
        (to_dc > Hz::ZERO, clearance, Reverse(roundness), to_edge)
    };
    candidates.max_by_key(merit).unwrap_or((low + high) / 2)
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    const REACH: Hz = Hz::new(180_000);

    fn usb(kilohertz: i64) -> [Hz; 2] {
        [Hz::new(kilohertz * 1000), Hz::new(kilohertz * 1000 + 3000)]
    }

    #[test]
    fn bands_share_a_receiver_where_they_can_and_stay_off_its_centre_and_edges() {
        let placed = place(&[usb(14_074), usb(7074), usb(7038), usb(60), usb(14_095)], REACH);
        let summary: Vec<_> = placed.iter().map(|placed| (placed.center.as_f64(), &placed.bands[..])).collect();
        assert_eq!(summary, [(0.0, &[3][..]), (7_125_000.0, &[2, 1]), (14_025_000.0, &[0, 4])]);
    }

    #[test]
    fn every_band_is_covered_and_no_receiver_could_be_saved() {
        let mut rng = SmallRng::seed_from_u64(8);
        for _ in 0..300 {
            let band = |_| [Hz::new(rng.random_range(1..3_000_000)), Hz::new(rng.random_range(0..300_000))];
            let bands: Vec<_> = (0..12).map(band).map(|[low, width]| [low, low + width]).collect();
            let placed = place(&bands, REACH);
            for &[low, high] in &bands {
                assert!(placed.iter().any(|placed| placed.center - REACH <= low && high <= placed.center + REACH));
            }
            // No receiver could cover two of these, so there must be one for each.
            let witnesses: Vec<_> = placed.iter().map(|placed| bands[placed.bands[0]]).collect();
            for (n, first) in witnesses.iter().enumerate() {
                assert!(witnesses[n + 1..].iter().all(|later| later[1] - first[0] > REACH * 2));
            }
        }
    }
}
