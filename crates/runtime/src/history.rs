//! Where in a source's past a stream starts. After a restart, some of that past lies in the ring from before it, and
//! what memory no longer holds may be in [the archive](crate::archived).

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_dsp::Hz;

use crate::{Refusal, Source, Start};

/// A start may miss the history by this much at either end, since a client's knowledge of it is always a little old.
pub(crate) const GRACE: Duration = Duration::from_secs(1);
/// Each keeps a whole ring in memory, so a run of reloads must not pile them up.
const MOST_EARLIER: usize = 3;

/// A sample of one run of a source.
#[derive(Clone)]
pub(crate) struct Moment {
    pub source: Arc<Source>,
    pub index: u64,
    pub utc: Timestamp,
    /// Where each receiver of the layout was tuned.
    pub centers: Vec<Option<Hz>>,
    pub is_on_disk: bool,
    /// The stream starts this much earlier, in a stretch of which nothing is held.
    pub lead_in: Duration,
}

impl Source {
    /// The times of the oldest sample that a client may ask for, and of the next to come.
    pub fn history_times(self: &Arc<Self>) -> [Timestamp; 2] {
        [self.held()[0][0], self.times_in_memory()[1]]
    }

    /// The stretches that can be heard again, in ascending order. There is always one.
    pub fn held(self: &Arc<Self>) -> Vec<[Timestamp; 2]> {
        let memory = self.times_in_memory();
        self.archive.lock().as_ref().map_or(vec![memory], |archive| archive.held_with(memory))
    }

    /// Whether its input goes on to disk.
    pub fn has_archive(&self) -> bool {
        self.archive.lock().is_some()
    }

    pub(crate) fn times_in_memory(self: &Arc<Self>) -> [Timestamp; 2] {
        let oldest = self.within(self.history).pop().expect("the present ring is always among them");
        [oldest.utc, self.ring.utc(self.ring.totals().samples, self.ring.rate())]
    }

    /// The first moment of the last `time` in each ring that holds some of it, the newest first.
    pub(crate) fn within(self: &Arc<Self>, time: Duration) -> Vec<Moment> {
        self.parts(time.min(self.history)).into_iter().map(|(source, held)| source.in_ring(held.start)).collect()
    }

    /// Where a stream starts that a client has asked for. It may wait for the archive's disk.
    pub(crate) async fn moment(self: &Arc<Self>, start: Start) -> Result<Moment, Refusal> {
        let parts = self.parts(self.history + GRACE);
        let at = |time| {
            parts.iter().find_map(|(source, held)| {
                Some(source.in_ring(source.ring.index_at(time, held.start..held.end + source.samples(GRACE))?))
            })
        };
        let (in_memory, time) = match start {
            Start::At(time) => (at(time), Some(time)),
            Start::Ago(time) => {
                let holding = |(source, held): &(Arc<Self>, Range<u64>)| {
                    Some(source.in_ring(self.ago(time, source).filter(|&index| index >= held.start)?))
                };
                let is_offered = time <= self.history || self.has_archive();
                (
                    parts.iter().filter(|_| is_offered).find_map(holding),
                    self.times_in_memory()[1].checked_sub(time).ok(),
                )
            }
            Start::UpTo(time) => (self.within(time).pop(), None),
        };
        // A ring that a restart has replaced is not kept while the disk is waited for.
        drop(parts);
        let found = match (in_memory, time) {
            (None, Some(time)) => self.in_archive(time).await?,
            (in_memory, _) => in_memory,
        };
        found.ok_or_else(|| {
            let [oldest, newest] = self.history_times();
            let held = newest.duration_since(oldest).as_secs_f64();
            Refusal::NotHeld(format!(
                "`start` lies outside the history of source.{}: the oldest time held is {oldest:.3}, {held:.1} s before the newest",
                self.name
            ))
        })
    }

    /// The sample `index`, as far as its own ring remembers that.
    pub(crate) fn in_ring(self: &Arc<Self>, index: u64) -> Moment {
        let (conditions, _) = self.ring.conditions(index);
        let (utc, centers) = (conditions.anchor.utc_at(index, 0.0), conditions.centers);
        Moment { source: self.clone(), index, utc, centers, is_on_disk: false, lead_in: Duration::ZERO }
    }

    /// Whether the ring of `run` still holds its sample `index`.
    pub(crate) fn remembers(self: &Arc<Self>, run: &Arc<Self>, index: u64) -> bool {
        self.parts(self.history + GRACE).iter().any(|(source, held)| Arc::ptr_eq(source, run) && held.start <= index)
    }

    /// Where the timeline goes on in memory after `earlier` has ended.
    pub(crate) fn after(self: &Arc<Self>, earlier: &Arc<Self>) -> Moment {
        let all = self.with_earlier();
        let source = all.into_iter().take_while(|source| !Arc::ptr_eq(source, earlier)).last().unwrap_or(self.clone());
        source.in_ring(source.ring.origin())
    }

    /// Takes over the history of the source that it replaces, as far as that fits into `bytes`.
    pub(crate) fn inherit_history(&self, replaced: &Arc<Self>, mut bytes: f64) {
        let all = [vec![replaced.clone()], std::mem::take(&mut *replaced.earlier.lock())].concat();
        let has_samples = |source: &Arc<Self>| source.ring.totals().samples > source.ring.origin();
        let fits = |source: &Arc<Self>| {
            let memory = source.ring.address_range();
            bytes -= (memory.end.addr() - memory.start.addr()) as f64;
            bytes >= 0.0
        };
        *self.earlier.lock() = all.into_iter().filter(has_samples).take_while(fits).take(MOST_EARLIER).collect();
    }

    /// Frees the rings whose samples have all become too old.
    pub(crate) fn forget_old_history(self: &Arc<Self>) {
        if !self.earlier.lock().is_empty() {
            let needed = self.parts(self.history + GRACE).len() - 1;
            self.earlier.lock().truncate(needed);
        }
    }

    pub(crate) fn with_earlier(self: &Arc<Self>) -> Vec<Arc<Self>> {
        std::iter::once(self.clone()).chain(self.earlier.lock().iter().cloned()).collect()
    }

    /// The samples of the last `time` in each ring, the newest first. Only the present ring's may be none.
    fn parts(self: &Arc<Self>, time: Duration) -> Vec<(Arc<Self>, Range<u64>)> {
        let parts = self.with_earlier().into_iter().map(|source| {
            let end = source.ring.totals().samples;
            let kept = end.saturating_sub(source.samples(source.history + GRACE)).max(source.ring.origin());
            let held = self.ago(time, &source).unwrap_or(0).max(kept).min(end)..end;
            (source, held)
        });
        parts.take_while(|(source, held)| Arc::ptr_eq(source, self) || !held.is_empty()).collect()
    }

    /// The index, by the count of `other`, of the sample that came `time` before the newest.
    fn ago(&self, time: Duration, other: &Self) -> Option<u64> {
        let index = self.ring.totals().samples.checked_sub(self.samples(time))?;
        Some(self.ring.rate().rescale(index, other.ring.rate()))
    }

    fn samples(&self, time: Duration) -> u64 {
        (time.as_secs_f64() * self.geometry.rate.as_f64()).round() as u64
    }
}
