//! When what goes wrong. Every minute has every kind of fault, at times of its own, so they meet in ever new ways.

use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Reload,
    BadReload,
    Restart,
    /// The daemon is stopped for longer than its socket holds.
    Stall,
    FillDisk,
    FreeDisk,
    StuckRawClient,
}

pub struct Schedule {
    /// In order.
    pub faults: Vec<(Duration, Fault)>,
    /// The simulator's arguments.
    pub outages: Vec<String>,
}

impl Schedule {
    pub fn new(seed: u64, minutes: u64) -> Self {
        let (mut rng, mut faults, mut outages) = (SmallRng::seed_from_u64(seed), Vec::new(), Vec::new());
        for minute in 0..minutes {
            let (start, full) = (60.0 * minute as f64, rng.random_range(3.0..30.0));
            let mut add = |seconds, fault| faults.push((Duration::from_secs_f64(start + seconds), fault));
            add(full, Fault::FillDisk);
            add(full + rng.random_range(18.0..22.0), Fault::FreeDisk);
            add(rng.random_range(3.0..40.0), Fault::StuckRawClient);
            for (fault, times) in [(Fault::Reload, 4), (Fault::BadReload, 2), (Fault::Restart, 2), (Fault::Stall, 1)] {
                (0..times).for_each(|_| add(rng.random_range(3.0..53.0), fault));
            }
            // A reboot, and in every third minute an outage too.
            for lengths in [0.2..4.0, 11.0..14.0].into_iter().take(if minute % 3 == 0 { 2 } else { 1 }) {
                let (at, length) = (start + rng.random_range(5.0..40.0), rng.random_range::<f64, _>(lengths));
                outages.push(format!("--outage={at:.3}s,{length:.3}s"));
            }
        }
        faults.sort_by_key(|&(at, _)| at);
        Self { faults, outages }
    }
}
