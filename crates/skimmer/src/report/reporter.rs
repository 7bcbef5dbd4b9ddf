//! Empties one outbox at its collector's pace, and backs off while that fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use ozyd_config::ReportConfig;
use ozyd_diagnostics::RECURRING;
use ozyd_runtime::{Condition, Fault, Part};
use ozyd_spots::{Outbox, Waiting};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::{debug, info, warn};

use super::collector::{Collector, Pace};
use super::counts::ReportCounts;
use crate::alarms::{Alarms, UNTIL_CLEARED};
use crate::store::SharedStore;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// After a first failure, at a collector of one's own and at a public one. It doubles with each further one.
const FIRST_PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// Once the sources have ended, it gives up when nothing has got through for this long.
const LAST_TRIES: Duration = Duration::from_secs(30);
const PAUSE_IN_LAST_TRIES: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReporterPhase {
    Running,
    /// No more spots will come, so it sends what waits, and ends.
    Finishing,
    /// It ends once the report that is under way is recorded.
    Stopping,
}

pub struct Reporter {
    /// Such as `skimmer.all`.
    pub owner: String,
    pub config: ReportConfig,
    pub outbox: Arc<Outbox>,
    pub store: SharedStore,
    pub alarms: Alarms,
    pub counts: ReportCounts,
    pub phase: watch::Receiver<ReporterPhase>,
}

impl Reporter {
    pub async fn run(self, collector: impl Collector) -> Result<()> {
        if self.outbox.is_public && self.outbox.station.is_placeholder() {
            warn!("{}: {} gets nothing until [station] has your own `callsign`", self.owner, self.config);
        }
        let (reports, mut phase) = (watch::Sender::new(()), self.phase.clone());
        let no_progress = async {
            let mut reports = reports.subscribe();
            phase.wait_for(|&phase| phase != ReporterPhase::Running).await.ok();
            while timeout(LAST_TRIES, reports.changed()).await.is_ok() {}
        };
        let has_given_up = tokio::select! {
            () = self.send_all(collector, &reports) => false,
            () = no_progress => true,
        };
        self.alarms.clear(&self.outbox.name);
        self.counts.note(self.config.kind(), &self.outbox.name, 0, 0);
        if has_given_up {
            bail!("{}: {} has failed for {LAST_TRIES:?}; its spots wait in the store", self.owner, self.config);
        }
        Ok(())
    }

    /// `reports` is told of each that gets through.
    async fn send_all<C: Collector>(&self, mut collector: C, reports: &watch::Sender<()>) {
        let (mut phases, mut additions) = (self.phase.clone(), self.store.additions.subscribe());
        let (mut pace, mut waiting_since, mut pause) = (collector.pace(), None, Duration::ZERO);
        loop {
            let is_finishing = match *phases.borrow_and_update() {
                ReporterPhase::Running => false,
                // A public service's pace holds even then.
                ReporterPhase::Finishing if !self.outbox.is_public => true,
                ReporterPhase::Finishing | ReporterPhase::Stopping => return,
            };
            let pace_now = if is_finishing { Pace::default() } else { pace };
            match self.send_if_due(&mut collector, pace_now, &mut waiting_since).await {
                Ok(true) => {
                    if !std::mem::take(&mut pause).is_zero() {
                        info!(target: RECURRING, "{}: {} works again", self.owner, self.config);
                    }
                    self.alarms.clear(&self.outbox.name);
                    reports.send_replace(());
                    pace = collector.pace();
                }
                Ok(false) if is_finishing => return,
                Ok(false) => {
                    self.alarms.clear(&self.outbox.name);
                    collector.keep_alive().await;
                    tokio::select! {
                        _ = additions.changed() => {}
                        _ = timeout(LOOK_EVERY, phases.changed()) => {}
                    }
                }
                Err(error) => {
                    let longest = if is_finishing { PAUSE_IN_LAST_TRIES } else { C::LONGEST_PAUSE };
                    pause = (2 * pause).max(FIRST_PAUSES[usize::from(self.outbox.is_public)]).min(longest);
                    warn!("{}: {} fails, and is tried again in {pause:?}: {error:#}", self.owner, self.config);
                    let reason = format!("its {} report cannot be delivered", self.config.kind());
                    let fault = Fault::new(&self.owner, Part::Report, Condition::Failing, reason);
                    self.alarms.raise(&self.outbox.name, fault, UNTIL_CLEARED);
                    timeout(pause, phases.changed()).await.ok();
                }
            }
        }
    }

    /// Returns whether it has sent a report.
    async fn send_if_due<C: Collector>(
        &self,
        collector: &mut C,
        pace: Pace,
        since: &mut Option<Instant>,
    ) -> Result<bool> {
        let _only_sender = self.store.lock_outbox(&self.outbox.name).await;
        let (outbox, now) = (self.outbox.clone(), Timestamp::now());
        let Waiting { spots, count, last_sent } = self.store.with(move |it| it.waiting(&outbox, C::MOST, now)).await?;
        self.counts.note(self.config.kind(), &self.outbox.name, 0, count);
        *since = since.or(Some(Instant::now())).filter(|_| !spots.is_empty());
        let Some(first_seen) = *since else { return Ok(false) };
        let spots = &spots[..collector.fit(&spots)];
        let is_rested = last_sent.is_none_or(|last| now.duration_since(last).unsigned_abs() >= pace.apart);
        let is_full = spots.len() < count as usize;
        if !(is_full || is_rested && first_seen.elapsed() >= pace.gather) {
            return Ok(false);
        }
        collector.send(spots).await?;
        debug!("{}: {}: sent {} spots", self.owner, self.config, spots.len());
        // Until this is recorded, another look at the outbox would send them again.
        loop {
            let (outbox, ids) = (self.outbox.clone(), Vec::from_iter(spots.iter().map(|spot| spot.id)));
            match self.store.with(move |store| store.mark_sent(&outbox, &ids, Timestamp::now())).await {
                Ok(()) => break,
                Err(error) => warn!("{}: {error:#}", self.owner),
            }
            sleep(LOOK_EVERY).await;
        }
        self.counts.note(self.config.kind(), &self.outbox.name, spots.len(), count - spots.len() as u32);
        *since = None;
        Ok(true)
    }
}
