//! Where in a source's past a stream starts. After a restart, some of that past lies in the ring from before it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::{Refusal, Source, Start};

/// A start may miss the history by this much at either end, since a client's knowledge of it is always a little old.
const GRACE: Duration = Duration::from_secs(1);
/// Each keeps a whole ring in memory, so a run of reloads must not pile them up.
const MOST_EARLIER: usize = 3;

/// A sample of one ring.
#[derive(Clone)]
pub(crate) struct Moment {
    pub source: Arc<Source>,
    pub index: u64,
}

impl Source {
    /// The times of the oldest sample that a client may ask for, and of the next to come.
    pub fn history_times(self: &Arc<Self>) -> [Timestamp; 2] {
        let oldest = self.within(self.history).pop().expect("the present ring is always among them");
        let now = self.ring.utc(self.ring.totals().samples, self.ring.rate());
        [oldest.source.ring.utc(oldest.index, oldest.source.ring.rate()), now]
    }

    /// The first moment of the last `time` in each ring that holds some of it, the newest first.
    pub(crate) fn within(self: &Arc<Self>, time: Duration) -> Vec<Moment> {
        let parts = self.parts(time.min(self.history)).into_iter();
        parts.map(|(source, held)| Moment { source, index: held.start }).collect()
    }

    pub(crate) fn moment(self: &Arc<Self>, start: Start) -> Result<Moment, Refusal> {
        let mut parts = self.parts(self.history + GRACE).into_iter();
        let found = match start {
            Start::At(time) => parts.find_map(|(source, held)| {
                let index = source.ring.index_at(time, held.start..held.end + source.samples(GRACE))?;
                Some(Moment { source, index })
            }),
            Start::Ago(time) => parts.filter(|_| time <= self.history).find_map(|(source, held)| {
                let index = self.ago(time, &source).filter(|&index| index >= held.start)?;
                Some(Moment { source, index })
            }),
            Start::UpTo(time) => self.within(time).pop(),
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

    /// Where the timeline goes on after `earlier` has ended.
    pub(crate) fn after(self: &Arc<Self>, earlier: &Arc<Self>) -> Moment {
        let all = self.with_earlier();
        let source = all.into_iter().take_while(|source| !Arc::ptr_eq(source, earlier)).last().unwrap_or(self.clone());
        Moment { index: source.ring.origin(), source }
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

    fn with_earlier(self: &Arc<Self>) -> Vec<Arc<Self>> {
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
