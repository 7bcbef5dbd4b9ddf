//! Moves a stream without its reader asking: when a reload takes its receiver away, or a replay comes to such a moment.

use std::sync::Arc;

use ozyd_sources::ReceiverId;

use crate::history::Moment;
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
        let (info, tuning) = (self.info(), self.state.lock().running.as_ref()?.tuning.clone()?);
        let held = self.client.as_ref().map(|client| client.leases()).unwrap_or_default();
        let search = Search { sources: std::slice::from_ref(source), tuning: &tuning, held, movable: None };
        Some(search.run(beginning, |plan| {
            self.client.as_ref().map_or(Ok(()), |client| client.check_receiver(plan))?;
            if plan.can_follow(&info) { Ok(()) } else { Err(Refusal::Ended) }
        }))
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
            self.run_again(source, Beginning::Now);
        }
    }

    /// Called on a replay's thread when that has come to the moment at which it was told to end.
    pub(crate) fn continue_replay(self: &Arc<Self>) {
        let Some(station) = self.station.upgrade() else { return };
        let _planning = station.planning.blocking_lock();
        // Its client may have retuned it meanwhile, or a reload have moved it on.
        let ended = self.state.lock().running.as_ref().and_then(|running| {
            running.replay.as_ref().filter(|replay| replay.has_reached_its_end())?;
            Some((running.placement.source.clone(), running.placement.past?.until?))
        });
        let Some((source, until)) = ended else { return };
        let Some(present) = station.entry(&source.name).map(|entry| entry.source) else {
            return self.close(Refusal::Ended);
        };
        let moment = if until == u64::MAX { present.after(&source) } else { Moment { source, index: until } };
        self.run_again(&present, Beginning::At(moment));
    }

    fn run_again(self: &Arc<Self>, source: &Arc<Source>, beginning: Beginning) {
        let outcome = self.plan_again(source, beginning).map(|plan| self.run(plan?, Change::Unasked));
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
