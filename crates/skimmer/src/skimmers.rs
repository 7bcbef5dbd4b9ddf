//! The skimmers of a configuration, from start to stop. A start and a reload take the same two steps as the runtime's.

use std::future::pending;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, ensure};
use ozyd_config::{LeftOut, SkimmingConfig};
use ozyd_outputs::{Listener, Supervisor};
use ozyd_runtime::{SlotResult, Station};
use tokio::task::{AbortHandle, JoinSet, spawn_blocking};
use tracing::{info, warn};

use crate::decoder::{find_decoders, remove_abandoned_folders};
use crate::dispatcher::{Decoders, Dispatcher};
use crate::farm::Farm;
use crate::intake::Intake;
use crate::report::{PreparedReports, Reports};
use crate::store::SharedStore;
use crate::storer::Storer;

pub struct Skimmers {
    is_live: bool,
    supervisor: Supervisor,
    intake: Arc<Intake>,
    reports: Reports,
    farm: Option<(Arc<Farm>, AbortHandle)>,
    /// They end only by failing.
    tasks: JoinSet<Result<()>>,
}

pub struct PreparedSkimmers {
    config: Arc<SkimmingConfig>,
    /// If this is the first configuration with a skimmer.
    store: Option<SharedStore>,
    has_decoders: bool,
    reports: PreparedReports,
}

impl Skimmers {
    /// With nothing running yet. Unless it `is_live`, no slot is ever hurried or skipped.
    pub fn new(station: &Station, is_live: bool) -> Self {
        let intake = Arc::new(Intake::default());
        assert!(station.skimming.set(intake.clone()).is_ok(), "a station has one set of skimmers");
        let reports = Reports::new(intake.monitor.alarms.clone(), intake.report_counts.clone(), is_live);
        Self { is_live, supervisor: station.supervisor.clone(), intake, reports, farm: None, tasks: JoinSet::new() }
    }

    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.reports.listeners()
    }

    pub async fn prepare(&self, config: &Arc<SkimmingConfig>) -> Result<PreparedSkimmers> {
        let has_decoders = match find_decoders(config.modes()) {
            Err(missing) if config.farm.is_none() => return Err(missing.into()),
            found => found.is_ok(),
        };
        let is_first = self.intake.dispatcher.get().is_none() && !config.skimmers.is_empty();
        let store = if is_first { Some(SharedStore::open(&config.store).await?) } else { None };
        Ok(PreparedSkimmers { config: config.clone(), store, has_decoders, reports: self.reports.prepare(config) })
    }

    /// This comes before the runtime's commit, which starts their chains.
    pub fn commit(&mut self, PreparedSkimmers { config, store, has_decoders, reports }: PreparedSkimmers) {
        *self.intake.config.lock() = Some(config.clone());
        store.into_iter().for_each(|store| self.start(store, &config));
        let Some(dispatcher) = self.intake.dispatcher.get() else { return };
        let recipients = self.reports.commit(reports, &config, &dispatcher.storer.store);
        // Without a skimmer, nothing says how long its spots were to be kept.
        dispatcher.storer.configure(recipients, (!config.skimmers.is_empty()).then_some(config.keep));

        if let Some((farm, task)) = self.farm.take_if(|(farm, _)| Some(&farm.address) != config.farm.as_ref()) {
            task.abort();
            farm.close();
        }
        if let Some(address) = config.farm.as_ref().filter(|_| self.farm.is_none()) {
            let farm = Arc::new(Farm::new(address.clone(), self.intake.monitor.alarms.clone()));
            self.farm = Some((farm.clone(), self.tasks.spawn(async move { farm.run().await })));
        }
        let farm = self.farm.as_ref().map(|(farm, _)| farm.clone());
        dispatcher.decoders.send_replace(Decoders { farm, are_installed: has_decoders });
        for skimmer in &config.skimmers {
            for LeftOut { band, mode, why, .. } in skimmer.left_out.iter().filter(|left| left.is_named) {
                warn!("skimmer.{}: leaving out {mode} on {band}, since {why}", skimmer.name);
            }
        }
    }

    fn start(&mut self, store: SharedStore, config: &SkimmingConfig) {
        spawn_blocking(remove_abandoned_folders);
        let (storer, finished) = Storer::new(store, self.intake.monitor.clone(), config.keep);
        let dispatcher = Arc::new(Dispatcher::new(storer, self.supervisor.clone(), self.is_live));
        let shared = self.intake.dispatcher.get_or_init(|| dispatcher).clone();
        self.tasks.spawn(async move {
            let storing = shared.storer.run(finished, shared.is_live);
            tokio::try_join!(shared.run(), storing, shared.storer.remove_old_regularly()).map(drop)
        });
    }

    /// Returns once a batch cannot go on. Nothing is lost if the future is dropped.
    pub async fn failed(&mut self) -> Error {
        while let Some(ended) = self.tasks.join_next().await {
            match ended {
                Ok(Err(error)) => return error,
                Err(panic) if panic.is_panic() => return anyhow!(panic),
                _ => {}
            }
        }
        pending().await
    }

    /// Once every chain has ended: decodes and stores what is left, and sends the reports.
    pub async fn finish(&mut self) -> Result<()> {
        let Some(dispatcher) = self.intake.dispatcher.get().cloned() else { return Ok(()) };
        tokio::select! {
            () = dispatcher.backlog.at_most(0) => {}
            error = self.failed() => return Err(error),
        }
        let (mut spots, mut slots, mut failed) = (0, 0, 0);
        for band in self.intake.monitor.figures() {
            (spots, slots) = (spots + band.spots, slots + band.slots.iter().sum::<u64>());
            failed += band.slots[SlotResult::Failed as usize];
        }
        info!("stored {spots} new spots from {slots} slots");
        self.reports.finish().await?;
        ensure!(self.is_live || failed == 0, "the decoders failed on {failed} of {slots} slots; the others are stored");
        Ok(())
    }

    /// Ends the decoders at once. A report that is under way gets a moment, so that it is not sent again.
    pub async fn stop(mut self) {
        if let Some(dispatcher) = self.intake.dispatcher.get() {
            if !dispatcher.backlog.is_empty() {
                warn!("the stop drops the slots that have not been decoded and stored yet");
            }
            dispatcher.stop();
        }
        self.tasks.shutdown().await;
        self.reports.stop().await;
    }
}

impl PreparedSkimmers {
    /// They are still closed, and must be opened before the commit.
    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.reports.listeners()
    }
}
