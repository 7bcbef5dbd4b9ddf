//! Whether the station is doing its job now. One monitor reaches the verdict, and everything that shows it reads that.

mod fault;
mod output;
mod source;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use fault::{Condition, Fault, Stage};
use output::{OutputHistory, Rises};
use ozyd_outputs::consumer::Consumer;
use ozyd_outputs::{RECURRING, STALLED_AFTER};
use source::{Reading, SourceHistory};
use tracing::{info, warn};

use crate::{Site, Station};

/// A loss counts against health for this long.
const MEMORY: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(500);
const RING_PATIENCE: Duration = Duration::from_millis(20);
/// Faults in one line of text.
const MOST_NAMED: usize = 4;

#[derive(Clone, Debug)]
pub struct Health {
    /// Those of sources come first, since they often cause the rest.
    pub faults: Vec<Fault>,
    judged_at: Instant,
}

impl Default for Health {
    fn default() -> Self {
        Self { faults: Vec::new(), judged_at: Instant::now() }
    }
}

impl Health {
    pub fn is_good(&self) -> bool {
        self.faults.is_empty()
    }

    /// Whether a restart may mend something, which includes a monitor that is itself stuck.
    pub fn has_hang(&self) -> bool {
        self.faults.iter().any(Fault::is_hang) || self.judged_at.elapsed() > STALLED_AFTER
    }

    fn identities(&self) -> HashSet<(&str, Stage, Condition)> {
        self.faults.iter().map(Fault::identity).collect()
    }
}

/// The verdict, in one line.
impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named: Vec<_> = self.faults.iter().take(MOST_NAMED).map(Fault::to_string).collect();
        match self.faults.len() - named.len() {
            _ if self.is_good() => write!(f, "healthy"),
            0 => write!(f, "unhealthy: {}", named.join("; ")),
            more => write!(f, "unhealthy: {}; and {more} more", named.join("; ")),
        }
    }
}

#[derive(Default)]
struct Monitor {
    sources: HashMap<String, SourceHistory>,
    outputs: OutputHistory,
    /// By the stream's name and the output's place in its list.
    unsent: Rises<(String, usize)>,
}

impl Station {
    /// Keeps [`Self::health`] current, and logs each change. It never ends.
    pub async fn monitor_health(self: Arc<Self>) {
        let mut monitor = Monitor::default();
        loop {
            let (health, earlier) = (Arc::new(monitor.judge(&self)), self.health());
            match health.identities() == earlier.identities() {
                true => {}
                false if health.is_good() => info!(target: RECURRING, "{health} again"),
                false => warn!("{health}"),
            }
            *self.health.lock() = health;
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

impl Monitor {
    fn judge(&mut self, station: &Station) -> Health {
        let (now, mut faults, mut earlier) = (Instant::now(), Vec::new(), std::mem::take(&mut self.sources));
        for site in station.sites() {
            let mut history = earlier.remove(&site.name).unwrap_or_default();
            faults.extend(history.judge(&format!("source.{}", site.name), read(&site, now)));
            self.sources.insert(site.name.clone(), history);
        }
        faults.extend(self.outputs.judge(&station.supervisor.counts(), now));
        for output in station.outputs.lock().clone().iter() {
            let sent = output.subscribers.progress().filter(|progress| progress.consumer == Consumer::Udp);
            if sent
                .is_some_and(|sent| self.unsent.is_recent((output.owner.clone(), output.position), sent.skipped, now))
            {
                let reason = "the network does not take all its datagrams";
                faults.push(Fault::new(&output.owner, Stage::Output, Condition::Losing, reason));
            }
        }
        self.unsent.forget_rest();
        for listener in station.listeners.lock().iter().filter(|listener| listener.is_waiting()) {
            let reason = "it cannot listen yet, for want of its address or its port";
            faults.push(Fault::new(listener.owner(), Stage::Server, Condition::Waiting, reason));
        }
        Health { faults, judged_at: now }
    }
}

fn read(site: &Site, time: Instant) -> Reading {
    let (gauges, status) = (site.gauges(), site.gauges().source_status());
    let [engine, dispatch] = gauges.vitals.stalled();
    Reading {
        time,
        state: gauges.source().state,
        silence: status.map_or(Duration::ZERO, |status| status.silence()),
        stalled: [status.is_some_and(|status| status.is_stalled()), engine, dispatch],
        totals: site.ring.totals_within(RING_PATIENCE),
        rate: site.geometry.rate,
        lag: gauges.load().lag,
        is_held_up: gauges.vitals.is_engine_held_up(),
    }
}
