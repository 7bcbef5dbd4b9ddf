//! Moves a stream without its reader asking: when a reload takes its receiver away, or a replay comes to such a moment.

use std::sync::Arc;

use ozyd_pipeline::ReplayEnd;
use ozyd_sources::ReceiverId;

use crate::numbering::count_before;
use crate::placement::{Beginning, Search};
use crate::plan::Plan;
use crate::stream::Change;
use crate::{Refusal, Source, Stream};

impl Stream {
    /// Whether it no longer has its receiver, now that `source` runs and has just `moved` these.
    pub(crate) fn is_displaced(&self, source: &Arc<Source>, moved: &[ReceiverId]) -> bool {
        self.placement().is_some_and(|own| !Arc::ptr_eq(&own.source, source) || moved.contains(&own.receiver))
    }

    /// A plan for what a client last asked of it, which its outputs can carry. `None` if no client has asked.
    pub(crate) fn plan_again(&self, source: &Arc<Source>, beginning: Beginning) -> Option<Result<Plan, Refusal>> {
        let info = self.info();
        let fits = |plan: &Plan| {
            self.client.as_ref().map_or(Ok(()), |client| client.check_receiver(plan))?;
            if plan.can_follow(&info) { Ok(()) } else { Err(Refusal::Ended) }
        };
        self.search(source, |search| search.run(&beginning, fits))
    }

    fn search<T>(&self, source: &Arc<Source>, act: impl FnOnce(Search) -> T) -> Option<T> {
        let tuning = self.state.lock().running.as_ref()?.tuning.clone()?;
        let held = self.client.as_ref().map(|client| client.leases()).unwrap_or_default();
        Some(act(Search { sources: std::slice::from_ref(source), tuning: &tuning, held, movable: None }))
    }

    /// Puts a client's displaced stream on `source`, or closes it. A replay first goes on up to the reload's moment.
    pub(crate) fn relocate(self: &Arc<Self>, source: &Arc<Source>) {
        let is_replaying = self.state.lock().running.as_mut().is_some_and(|running| {
            let placement = &mut running.placement;
            let end = if Arc::ptr_eq(&placement.source, source) { source.ring.totals().samples } else { u64::MAX };
            let (Some(replay), Some(past)) = (&running.replay, &mut placement.past) else { return false };
            let goes_on = replay.end_at(*past.until.get_or_insert(end));
            // One that has joined the live stream is handed over like any other, so that no sample goes missing.
            if !goes_on {
                (running.replay, placement.past) = (None, None);
            }
            goes_on
        });
        if !is_replaying {
            self.run_again(source, Beginning::Now, None);
        }
    }

    /// Called on a replay's thread when that has come to the end of its run, or of its receiver's stay on one centre.
    pub(crate) fn continue_replay(self: &Arc<Self>) {
        let Some(((ended, end), station)) = self.replay_end().zip(self.station.upgrade()) else { return };
        let present = || station.entry(&ended.name).map(|entry| entry.source);
        let next = present().and_then(|present| {
            self.search(&present, |search| present.moment_after(&ended, end, |moment| search.at(moment).is_ok()))
        });
        let _planning = station.planning.blocking_lock();
        // Its client may have retuned it meanwhile, or a reload have moved it on.
        if self.replay_end().is_none_or(|(_, still)| still != end) {
            return;
        }
        let Some((present, next)) = present().zip(next) else { return self.close(Refusal::Ended) };
        let count = count_before(end.index, ended.geometry.rate, &self.info());
        self.run_again(&present, Beginning::At(next), Some(count));
    }

    /// With the run that it was in.
    fn replay_end(&self) -> Option<(Arc<Source>, ReplayEnd)> {
        let state = self.state.lock();
        let running = state.running.as_ref()?;
        Some((running.placement.source.clone(), running.replay.as_ref()?.end()?))
    }

    /// `after` is for [`crate::placement::Past::after`].
    fn run_again(self: &Arc<Self>, source: &Arc<Source>, beginning: Beginning, after: Option<u64>) {
        let outcome = self.plan_again(source, beginning).map(|plan| {
            let mut plan = plan?;
            plan.placement.past.iter_mut().for_each(|past| past.after = after);
            self.run(plan, Change::Unasked)
        });
        match outcome {
            Some(Err(Refusal::Uncovered(cause))) => {
                self.close(Refusal::Uncovered(format!(
                    "a reload has moved the receiver that this stream was on: {cause}"
                )));
            }
            Some(Err(refusal)) => self.close(refusal),
            Some(Ok(())) | None => {}
        }
    }
}
