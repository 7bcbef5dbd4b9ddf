//! A source's overview: mean and peak spectra and the noise floor, at several time scales. `docs/overview.md` has the format.
//!
//! [`record`] sums a receiver's spectrum into rows, and writes each into every scale. A [`Query`] then gets a
//! [`Waterfall`] or a [`NoiseFloor`] from the [`Overview`], in the daemon or without it.

mod feed;
mod noise;
mod period;
mod query;
mod row;
mod selection;
mod store;
mod summer;
#[cfg(test)]
mod tests;
mod waterfall;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use feed::{Feed, record};
pub use noise::NoiseFloor;
use ozyd_diagnostics::{Heartbeat, STALLED_AFTER};
use parking_lot::Mutex;
pub use query::{Level, NoiseFormat, NoiseQuery, Query, WaterfallFormat, WaterfallQuery};
pub use selection::Error;
pub use summer::{bytes_a_day, spectrum_plan};
use tracing::warn;
pub use waterfall::Waterfall;

/// A loss or a damaged row counts against health for this long.
const MEMORY: Duration = Duration::from_secs(10);

/// What a source's writer and its readers share.
pub struct Overview {
    source: String,
    folder: PathBuf,
    /// The source's present one. It also serves for rows from before it was set.
    calibration_db: Option<f32>,
    is_failing: AtomicBool,
    writing: Heartbeat,
    lost_at: Mutex<Option<Instant>>,
    damage_met_at: Mutex<Option<Instant>>,
    /// The log has named these.
    damaged: Mutex<HashSet<PathBuf>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Stalled,
    Failing,
    Losing,
    Damaged,
}

impl Overview {
    /// `archive` is the source's own folder. Nothing is read or written yet.
    pub fn new(source: &str, archive: &Path, calibration_db: Option<f64>) -> Self {
        Self {
            source: source.into(),
            folder: archive.join("overview"),
            calibration_db: calibration_db.map(|decibels| decibels as f32),
            is_failing: false.into(),
            writing: Heartbeat::default(),
            lost_at: Mutex::default(),
            damage_met_at: Mutex::default(),
            damaged: Mutex::default(),
        }
    }

    /// The one that explains any others. It never waits for the disk.
    pub fn trouble(&self) -> Option<Trouble> {
        let is_recent = |time: &Mutex<Option<Instant>>| time.lock().is_some_and(|time| time.elapsed() < MEMORY);
        let troubles = [
            (self.writing.silence() > STALLED_AFTER, Trouble::Stalled),
            (self.is_failing.load(Ordering::Relaxed), Trouble::Failing),
            (is_recent(&self.lost_at), Trouble::Losing),
            (is_recent(&self.damage_met_at), Trouble::Damaged),
        ];
        troubles.into_iter().find_map(|(applies, trouble)| applies.then_some(trouble))
    }

    fn note_loss(&self) {
        if self.lost_at.lock().replace(Instant::now()).is_none_or(|before| before.elapsed() > MEMORY) {
            warn!("source.{}: the overview has a gap, since its disk or this computer is too slow", self.source);
        }
    }

    fn note_damage(&self, file: &Path, cause: &dyn std::fmt::Display) {
        *self.damage_met_at.lock() = Some(Instant::now());
        if self.damaged.lock().insert(file.into()) {
            warn!("source.{}: the overview does without part of {}: {cause}", self.source, file.display());
        }
    }
}
