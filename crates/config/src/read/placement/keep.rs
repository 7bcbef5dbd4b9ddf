//! Placement in a reload, which starts from where the receivers are.

use ozyd_dsp::Hz;

use super::fit::{Placed, fitted, place};

/// `running` has each receiver's centre, and `held` the receiver that each band must stay on, if any. Receivers keep
/// their numbers, and as few move or are added as will do. The result has more than `free` if nothing will do.
pub fn replace(bands: &[[Hz; 2]], held: &[Option<usize>], running: &[Hz], reach: Hz, free: usize) -> Vec<Placed> {
    let covers = |center: Hz, band: usize| {
        let [low, high] = fitted(bands[band], reach);
        center - reach <= low && high <= center + reach
    };
    let held: Vec<_> = (0..bands.len()).map(|band| held[band].filter(|&at| covers(running[at], band))).collect();
    let around = |may_stay: &dyn Fn(usize) -> bool| {
        let mut receivers: Vec<_> = running.iter().map(|&center| Placed { center, bands: Vec::new() }).collect();
        let mut rest = Vec::new();
        for (band, held) in held.iter().enumerate() {
            match held.or_else(|| (0..running.len()).find(|&at| may_stay(at) && covers(running[at], band))) {
                Some(at) => receivers[at].bands.push(band),
                None => rest.push(band),
            }
        }
        for Placed { center, bands } in place(&Vec::from_iter(rest.iter().map(|&band| bands[band])), reach) {
            let placed = Placed { center, bands: bands.into_iter().map(|position| rest[position]).collect() };
            match receivers.iter_mut().find(|receiver| receiver.bands.is_empty()) {
                Some(idle) => *idle = placed,
                None => receivers.push(placed),
            }
        }
        while receivers.len() > free
            && let Some(idle) = receivers.iter().rposition(|receiver| receiver.bands.is_empty())
        {
            receivers.remove(idle);
        }
        receivers
    };
    // Another receiver means a restart, so moving all that may move is better if it saves one.
    let (gentle, thorough) = (around(&|_| true), around(&|at| held.contains(&Some(at))));
    if thorough.len() < gentle.len() { thorough } else { gentle }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In kilohertz.
    fn centers(frequencies: &[(i64, Option<usize>)], running: &[i64], free: usize) -> Vec<i64> {
        let bands: Vec<_> = frequencies.iter().map(|(at, _)| [at * 1000, at * 1000 + 3000].map(Hz::new)).collect();
        let held: Vec<_> = frequencies.iter().map(|&(_, held)| held).collect();
        let running: Vec<_> = running.iter().map(|at| Hz::new(at * 1000)).collect();
        let placed = replace(&bands, &held, &running, Hz::new(180_000), free);
        placed.iter().map(|placed| placed.center.as_f64() as i64 / 1000).collect()
    }

    #[test]
    fn a_receiver_with_an_unchanged_chain_stays_though_moving_it_would_save_another() {
        // A centre reaches 180 kHz to either side.
        assert!(matches!(centers(&[(7074, Some(0)), (7350, None)], &[7000], 4)[..], [7000, 7173..=7530]));
        assert!(matches!(centers(&[(7074, None), (7350, None)], &[7000], 4)[..], [7173..=7254]));
    }

    #[test]
    fn an_idle_receiver_stays_until_it_is_needed_and_keeps_its_number() {
        assert_eq!(centers(&[(14_074, Some(1))], &[7125, 14_025], 4), [7125, 14_025]);
        let taken = centers(&[(14_074, Some(1)), (21_074, None)], &[7125, 14_025], 4);
        assert!(matches!(taken[..], [20_897..=21_254, 14_025]));
        assert_eq!(centers(&[(14_074, Some(1))], &[7125, 14_025], 1), [14_025]);
    }
}
