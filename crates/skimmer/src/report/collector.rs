//! What a reporter needs of a collector's protocol.

use std::time::Duration;

use anyhow::Result;
use ozyd_spots::{Callsign, Locator, Spot};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Who reports.
#[derive(Clone, Debug, PartialEq)]
pub struct Spotter {
    pub callsign: Callsign,
    pub locator: Locator,
    pub antenna: String,
}

/// When a report that is not full may go.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// After its first spot, for the other bands' to join it.
    pub gather: Duration,
    /// After the report before.
    pub apart: Duration,
}

pub trait Collector: Send + Sync + 'static {
    /// The most spots that it is offered at once.
    const MOST: u32;
    /// Between two tries while it fails.
    const LONGEST_PAUSE: Duration = Duration::from_secs(300);

    /// For the next report.
    fn pace(&self) -> Pace;

    /// How many of `spots`, from the first, one report holds.
    fn fit(&self, spots: &[Spot]) -> usize {
        spots.len()
    }

    fn send(&mut self, spots: &[Spot]) -> impl Future<Output = Result<()>> + Send;

    /// Called at least once a second while all is well.
    fn keep_alive(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }
}
