//! All that servers offer, and the rule that configured chains come first.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ozyd_outputs::{Listener, Subscribers, Supervisor, Tally};
use parking_lot::Mutex;
use tracing::warn;

use crate::occupancy::Occupancy;
use crate::{ConfiguredChain, Health, Refusal, Site};

/// An engine that is busier than this takes on no more for clients.
const FULL: f64 = 0.85;
/// One that is this far behind, a quarter of the smallest ring, throws clients out.
const DROWNING: Duration = Duration::from_millis(500);
const LOOK_EVERY: Duration = Duration::from_millis(200);

pub struct Station {
    sites: Mutex<Vec<Arc<Site>>>,
    pub supervisor: Supervisor,
    pub started: Instant,
    pub reloads: Mutex<Reloads>,
    pub(crate) health: Mutex<Arc<Health>>,
    pub outputs: Mutex<Arc<[WatchedOutput]>>,
    /// Of outputs and servers.
    pub listeners: Mutex<Vec<Listener>>,
    /// By the server's name.
    pub(crate) occupancies: Mutex<Vec<(String, Arc<Mutex<Occupancy>>)>>,
    /// Clients wait here. At a planner's lock each would block a thread, until none was left for outputs.
    pub(crate) planning: tokio::sync::Mutex<()>,
}

pub struct WatchedOutput {
    pub owner: String,
    pub position: usize,
    pub subscribers: Subscribers,
}

#[derive(Clone, Copy, Default)]
pub struct Reloads {
    pub applied: u64,
    pub refused: u64,
}

impl Station {
    pub fn new(supervisor: Supervisor) -> Arc<Self> {
        Arc::new(Self {
            sites: Mutex::default(),
            supervisor,
            started: Instant::now(),
            reloads: Mutex::default(),
            health: Mutex::default(),
            outputs: Mutex::default(),
            listeners: Mutex::default(),
            occupancies: Mutex::default(),
            planning: Default::default(),
        })
    }

    pub fn health(&self) -> Arc<Health> {
        self.health.lock().clone()
    }

    /// Of all servers.
    pub fn clients(&self) -> usize {
        self.occupancies.lock().iter().map(|(_, occupancy)| occupancy.lock().clients).sum()
    }

    /// In the configuration's order.
    pub fn sites(&self) -> Vec<Arc<Site>> {
        self.sites.lock().clone()
    }

    pub fn set_sites(&self, sites: Vec<Arc<Site>>) {
        *self.sites.lock() = sites;
    }

    pub fn site(&self, name: &str) -> Option<Arc<Site>> {
        self.sites.lock().iter().find(|site| site.name == name).cloned()
    }

    pub fn chain(&self, name: &str) -> Option<(Arc<Site>, Arc<ConfiguredChain>)> {
        self.sites().into_iter().find_map(|site| {
            let chain = site.chains().iter().find(|chain| chain.stream.name == name)?.clone();
            Some((site, chain))
        })
    }

    /// Closes clients' streams, the dearest first, while an engine falls ever further behind. It never ends.
    pub async fn protect_configured(self: Arc<Self>) {
        let (mut lags, mut evictions) = (HashMap::new(), Tally::default());
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let last_lags = std::mem::take(&mut lags);
            for site in self.sites() {
                let (load, last_lag) = (site.gauges().load(), last_lags.get(&site.name).copied().unwrap_or_default());
                let is_drowning = load.lag > DROWNING.max(last_lag) && last_lag > DROWNING / 2;
                lags.insert(site.name.clone(), load.lag);
                if is_drowning && let Some(sum) = evictions.add(site.evict(), Instant::now()) {
                    warn!("source.{}: the engine cannot keep up, so {sum} streams of clients were closed", site.name);
                }
            }
        }
    }
}

impl Site {
    pub(crate) fn has_room(&self) -> Result<(), Refusal> {
        let busy = self.gauges().load().busy;
        let refusal =
            || Refusal::Busy(format!("the engine is {:.0}% busy, and configured chains come first", 100.0 * busy));
        if busy > FULL { Err(refusal()) } else { Ok(()) }
    }

    /// Closes a third of what clients cost, and returns the number of streams.
    fn evict(&self) -> u64 {
        let mut guests = self.guests();
        guests.reverse();
        guests.sort_by_key(|guest| Reverse(guest.rate));
        let mut excess = guests.iter().map(|guest| guest.rate.as_f64()).sum::<f64>() / 3.0;
        let mut count = 0;
        for guest in guests {
            if excess <= 0.0 {
                break;
            }
            guest.evicted.notify_one();
            (excess, count) = (excess - guest.rate.as_f64(), count + 1);
        }
        count
    }
}
