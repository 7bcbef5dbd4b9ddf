//! The reporters and cluster ports of a configuration. Skimmers that name the same one share it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use ozyd_config::{ReportConfig, SkimmerConfig, SkimmingConfig};
use ozyd_outputs::Listener;
use ozyd_spots::{Outbox, Selection, Spot};
use tokio::sync::{broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tracing::{info, warn};

use super::cluster::Cluster;
use super::collector::Spotter;
use super::counts::ReportCounts;
use super::pskreporter::PskReporter;
use super::reporter::{Reporter, ReporterPhase};
use super::wsjtx::Wsjtx;
use super::wsprnet::Wsprnet;
use crate::alarms::Alarms;
use crate::store::SharedStore;

/// What a stop can spare for a report that is under way.
const GRACE: Duration = Duration::from_millis(1200);
const OUTAGE: Duration = Duration::from_secs(3 * 86_400);
/// WSJT-X's messages have no date, so their readers take each for news.
const NEWS: Duration = Duration::from_secs(300);

pub struct Reports {
    alarms: Alarms,
    counts: ReportCounts,
    is_live: bool,
    reporters: Vec<RunningReporter>,
    clusters: Vec<Cluster>,
}

/// The listeners of the cluster ports that are new.
pub struct PreparedReports(Vec<Listener>);

/// Who gets one skimmer's spots.
#[derive(Clone, Default)]
pub struct Recipients {
    pub outboxes: Vec<Arc<Outbox>>,
    clusters: Vec<broadcast::Sender<Arc<Spot>>>,
}

/// Dropping it stops the reporter.
struct RunningReporter {
    config: ReportConfig,
    spotter: Spotter,
    outbox: Arc<Outbox>,
    phase: watch::Sender<ReporterPhase>,
    task: Option<JoinHandle<Result<()>>>,
}

impl Reports {
    pub fn new(alarms: Alarms, counts: ReportCounts, is_live: bool) -> Self {
        Self { alarms, counts, is_live, reporters: Vec::new(), clusters: Vec::new() }
    }

    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.clusters.iter().map(|cluster| &cluster.listener)
    }

    pub fn prepare(&self, config: &SkimmingConfig) -> PreparedReports {
        let mut new: Vec<Listener> = Vec::new();
        for (skimmer, report) in all(config) {
            let &ReportConfig::Cluster { listen } = report else { continue };
            if !self.is_live {
                warn!("skimmer.{}: leaving out {report}, since `process` takes no clients", skimmer.name);
            } else if self.listeners().chain(&new).all(|listener| listener.asked() != listen) {
                new.push(Listener::new(format!("skimmer.{}", skimmer.name), listen));
            }
        }
        PreparedReports(new)
    }

    /// Returns the recipients of each skimmer.
    pub fn commit(
        &mut self,
        new: PreparedReports,
        config: &SkimmingConfig,
        store: &SharedStore,
    ) -> HashMap<String, Recipients> {
        let is_named = |report: &ReportConfig| all(config).any(|(_, named)| named == report);
        let (station, mut recipients) = (config.station.clone(), HashMap::<_, Recipients>::new());
        let spotter = station.callsign.zip(station.locator);
        let spotter = spotter.map(|(callsign, locator)| Spotter { callsign, locator, antenna: station.antenna });
        self.reporters.retain(|running| is_named(&running.config) && Some(&running.spotter) == spotter.as_ref());
        self.clusters.retain(|cluster| is_named(&ReportConfig::Cluster { listen: cluster.listener.asked() }));
        let Some(spotter) = spotter else { return recipients };
        self.clusters.extend(new.0.into_iter().map(|listener| Cluster::start(listener, spotter.callsign.clone())));

        for (skimmer, report) in all(config) {
            let own = recipients.entry(skimmer.name.clone()).or_default();
            if let &ReportConfig::Cluster { listen } = report {
                let cluster = self.clusters.iter().find(|cluster| cluster.listener.asked() == listen);
                own.clusters.extend(cluster.map(|cluster| cluster.feed(&spotter.callsign)));
                continue;
            }
            let outbox = outbox(report, &spotter);
            if self.reporters.iter().all(|running| running.outbox != outbox) {
                self.reporters.push(self.start(skimmer, report, &spotter, &outbox, store));
            }
            own.outboxes.push(outbox);
        }
        recipients
    }

    fn start(
        &self,
        skimmer: &SkimmerConfig,
        config: &ReportConfig,
        spotter: &Spotter,
        outbox: &Arc<Outbox>,
        store: &SharedStore,
    ) -> RunningReporter {
        let (owner, phase) = (format!("skimmer.{}", skimmer.name), watch::Sender::new(ReporterPhase::Running));
        info!("{owner}: {config}");
        let (alarms, counts, store) = (self.alarms.clone(), self.counts.clone(), store.clone());
        let reporter = Reporter {
            owner,
            config: config.clone(),
            outbox: outbox.clone(),
            store,
            alarms,
            counts,
            phase: phase.subscribe(),
        };
        let task = match config {
            ReportConfig::PskReporter(to) => tokio::spawn(reporter.run(PskReporter::new(to, spotter))),
            ReportConfig::Wsprnet(to) => tokio::spawn(reporter.run(Wsprnet::new(to, spotter))),
            ReportConfig::Wsjtx { to } => tokio::spawn(reporter.run(Wsjtx::new(*to, spotter))),
            ReportConfig::Cluster { .. } => unreachable!("it has no outbox"),
        };
        RunningReporter {
            config: config.clone(),
            spotter: spotter.clone(),
            outbox: outbox.clone(),
            phase,
            task: Some(task),
        }
    }

    /// Sends all that waits.
    pub async fn finish(&mut self) -> Result<()> {
        self.end(ReporterPhase::Finishing).await
    }

    pub async fn stop(mut self) {
        timeout(GRACE, self.end(ReporterPhase::Stopping)).await.ok();
    }

    async fn end(&mut self, phase: ReporterPhase) -> Result<()> {
        let endings = self.reporters.iter_mut().map(|running| async move {
            running.phase.send_replace(phase);
            let Some(task) = &mut running.task else { return Ok(()) };
            let ended = task.await;
            running.task = None;
            ended?
        });
        join_all(endings).await.into_iter().collect()
    }
}

impl PreparedReports {
    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.0.iter()
    }
}

impl Recipients {
    /// To the cluster ports, once they are stored.
    pub fn announce(&self, spots: &[Spot]) {
        for cluster in self.clusters.iter().filter(|cluster| cluster.receiver_count() > 0) {
            spots.iter().for_each(|spot| _ = cluster.send(Arc::new(spot.clone())));
        }
    }
}

impl Drop for RunningReporter {
    fn drop(&mut self) {
        self.phase.send_replace(ReporterPhase::Stopping);
    }
}

fn all(config: &SkimmingConfig) -> impl Iterator<Item = (&SkimmerConfig, &ReportConfig)> {
    config.skimmers.iter().flat_map(|skimmer| skimmer.reports.iter().map(move |report| (skimmer, report)))
}

/// Its name holds the station's, so that spots which wait are never sent under another call or from another place.
fn outbox(report: &ReportConfig, spotter: &Spotter) -> Arc<Outbox> {
    let (selection, repeat_after, expires_after) = match report {
        // As in the client library of the service's operator.
        ReportConfig::PskReporter(_) => (Selection::Located, Some(Duration::from_secs(1200)), OUTAGE),
        // Once a slot, though two antennas may have heard it.
        ReportConfig::Wsprnet(_) => (Selection::Beacons, Some(Duration::from_secs(1)), OUTAGE),
        ReportConfig::Wsjtx { .. } | ReportConfig::Cluster { .. } => (Selection::Everything, None, NEWS),
    };
    let (name, station) =
        (format!("{report} from {} in {}", spotter.callsign, spotter.locator), spotter.callsign.clone());
    Arc::new(Outbox { name, station, is_public: report.is_public(), selection, repeat_after, expires_after })
}
