//! Logs what a source has lost, without flooding.

use std::time::Instant;

use ozyd_diagnostics::Tally;
use ozyd_ring::{Ring, Totals};
use tracing::warn;

type Count = fn(&Totals) -> u64;

const KINDS: [(Count, &str); 2] = [
    (|totals| totals.lost, "were missing from the input; zeros stand in for them"),
    (|totals| totals.overrun, "were lost because the engine fell behind; zeros stand in for them"),
];

pub struct Losses {
    source: String,
    seen: Totals,
    tallies: [Tally; KINDS.len()],
}

impl Losses {
    /// What is `seen` has been told already.
    pub fn new(source: &str, seen: Totals) -> Self {
        Self { source: source.into(), seen, tallies: Default::default() }
    }

    /// Logs what is due; with `last`, all that is left.
    pub fn report(&mut self, ring: &Ring, last: bool) {
        let (totals, now) = (ring.totals(), Instant::now());
        for ((count, what), tally) in KINDS.iter().zip(&mut self.tallies) {
            let due = tally.add(count(&totals) - count(&self.seen), now);
            if let Some(samples) = due.or_else(|| last.then(|| tally.rest())?) {
                let milliseconds = 1e3 * samples as f64 / ring.rate().as_f64();
                warn!("source.{}: {samples} samples ({milliseconds:.1} ms) {what}", self.source);
            }
        }
        self.seen = totals;
    }
}
