//! Whether the station is doing its job now. One monitor reaches the verdict, and everything that shows it reads that.

mod fault;
mod output;
mod source;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use fault::{Condition, Fault, Part};
use output::{OutputHistory, Rises};
use ozyd_diagnostics::{RECURRING, STALLED_AFTER};
use ozyd_outputs::consumer::Consumer;
use source::{Reading, SourceHistory};
use tracing::{info, warn};

use crate::{Event, Source, Station};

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

    fn identities(&self) -> HashSet<(&str, Part, Condition)> {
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
    pub(crate) async fn monitor_health(self: Arc<Self>) {
        let mut monitor = Monitor::default();
        loop {
            let (health, earlier) = (Arc::new(monitor.judge(&self)), self.health());
            *self.health.lock() = health.clone();
            if health.identities() != earlier.identities() {
                if health.is_good() {
                    info!(target: RECURRING, "{health} again")
                } else {
                    warn!("{health}")
                }
                self.announce(Event::HealthChanged);
            }
            self.sources().iter().for_each(Source::forget_old_history);
            let asleep_since = Instant::now();
            tokio::time::sleep(LOOK_EVERY).await;
            // The whole process was paused, as with a virtual machine, so every thread would look stuck until it has run.
            if asleep_since.elapsed() > 2 * LOOK_EVERY {
                tokio::time::sleep(LOOK_EVERY / 2).await;
            }
        }
    }
}

impl Monitor {
    fn judge(&mut self, station: &Station) -> Health {
        let (now, mut faults, mut earlier) = (Instant::now(), Vec::new(), std::mem::take(&mut self.sources));
        for source in station.sources() {
            let mut history = earlier.remove(&source.name).unwrap_or_default();
            faults.extend(history.judge(&format!("source.{}", source.name), read(&source, now)));
            self.sources.insert(source.name.clone(), history);
        }
        faults.extend(self.outputs.judge(&station.supervisor.counts(), now));
        faults.extend(station.sources().iter().filter_map(|source| source.overview_fault()));
        let mut listeners: Vec<_> = station.servers().iter().map(|server| server.listener.clone()).collect();
        for stream in station.configured() {
            listeners.extend(stream.listeners());
            for (position, sent) in stream.progress().into_iter().enumerate() {
                let Some(sent) = sent.filter(|sent| sent.consumer == Consumer::Udp) else { continue };
                let owner = stream.info().to_string();
                if self.unsent.is_recent((owner.clone(), position), sent.skipped, now) {
                    let reason = "the network does not take all its datagrams";
                    faults.push(Fault::new(&owner, Part::Output, Condition::Losing, reason));
                }
            }
        }
        self.unsent.forget_rest();
        for listener in listeners.iter().filter(|listener| listener.is_waiting()) {
            let reason = "it cannot listen yet, for want of its address or its port";
            faults.push(Fault::new(listener.owner(), Part::Server, Condition::Waiting, reason));
        }
        faults.extend(station.skimming.get().into_iter().flat_map(|skimming| skimming.faults()));
        Health { faults, judged_at: now }
    }
}

fn read(source: &Source, time: Instant) -> Reading {
    let (gauges, status) = (source.gauges(), source.gauges().source_status());
    let [engine, dispatch] = gauges.stalled();
    Reading {
        time,
        state: gauges.source().state,
        silence: status.map_or(Duration::ZERO, |status| status.silence()),
        stalled: [status.is_some_and(|status| status.is_stalled()), engine, dispatch],
        totals: source.ring.totals_within(RING_PATIENCE),
        rate: source.geometry.rate,
        lag: gauges.lag(),
        is_held_up: gauges.is_engine_held_up(),
    }
}
