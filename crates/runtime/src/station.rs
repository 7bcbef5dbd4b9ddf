//! What the servers, the monitors and the reloads share.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use ozyd_config::Config;
use ozyd_outputs::{Progress, Supervisor};
use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::access::WrongPasswords;
use crate::{Bans, Health, Server, Skimming, Source, Stream};

/// A listener that is further behind misses some, and should look at the station afresh.
const EVENTS_KEPT: usize = 64;

pub struct Station {
    pub supervisor: Supervisor,
    pub started: Instant,
    /// It is set before a configuration with a skimmer is prepared.
    pub skimming: OnceLock<Arc<dyn Skimming>>,
    pub bans: Bans,
    pub(crate) wrong_passwords: Mutex<WrongPasswords>,
    /// How many clients have joined any server.
    pub(crate) joins: AtomicU64,
    pub(crate) config: Mutex<Option<Arc<Config>>>,
    /// In the configuration's order.
    pub(crate) entries: Mutex<Vec<Entry>>,
    /// Those of clients, the oldest first.
    opened: Mutex<Vec<Weak<Stream>>>,
    pub(crate) servers: Mutex<Vec<Weak<Server>>>,
    pub(crate) health: Mutex<Arc<Health>>,
    pub(crate) reloads: Mutex<Reloads>,
    /// The bytes that all clients' streams may take.
    pub(crate) client_memory: Mutex<f64>,
    /// The processor time that the whole process has lately taken in a second.
    pub(crate) cores_in_use: Mutex<f64>,
    /// Whoever plans or moves a stream holds this, so no plan is overtaken by a reload or by another's admission.
    pub(crate) planning: tokio::sync::Mutex<()>,
    events: broadcast::Sender<Event>,
}

/// A source with its configured streams, in the order of the configuration's.
#[derive(Clone)]
pub(crate) struct Entry {
    pub source: Arc<Source>,
    pub streams: Arc<[Arc<Stream>]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A start or a reload has been applied.
    Configured,
    /// A fault has come or gone.
    HealthChanged,
}

#[derive(Clone, Copy, Default)]
pub struct Reloads {
    pub applied: u64,
    pub refused: u64,
}

impl Station {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            supervisor: Supervisor::new(0),
            started: Instant::now(),
            skimming: OnceLock::new(),
            bans: Bans::default(),
            wrong_passwords: Mutex::default(),
            joins: AtomicU64::default(),
            config: Mutex::default(),
            entries: Mutex::default(),
            opened: Mutex::default(),
            servers: Mutex::default(),
            health: Mutex::default(),
            reloads: Mutex::default(),
            client_memory: Mutex::default(),
            cores_in_use: Mutex::default(),
            planning: Default::default(),
            events: broadcast::Sender::new(EVENTS_KEPT),
        })
    }

    /// What happens from now on.
    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.events.subscribe()
    }

    pub(crate) fn announce(&self, event: Event) {
        self.events.send(event).ok();
    }

    /// The one in force. No server runs before there is one.
    pub fn config(&self) -> Arc<Config> {
        self.config.lock().clone().expect("a configuration has been committed")
    }

    pub fn health(&self) -> Arc<Health> {
        self.health.lock().clone()
    }

    pub fn reloads(&self) -> Reloads {
        *self.reloads.lock()
    }

    /// In the configuration's order.
    pub fn sources(&self) -> Vec<Arc<Source>> {
        self.entries.lock().iter().map(|entry| entry.source.clone()).collect()
    }

    pub(crate) fn entry(&self, name: &str) -> Option<Entry> {
        self.entries.lock().iter().find(|entry| entry.source.name == name).cloned()
    }

    /// Whether the source of this name is free of any suspicion of being a simulator, unless it has been removed. Another
    /// thing may answer at its address after any outage.
    pub(crate) fn may_be_on_air(&self, source: &str) -> Option<bool> {
        Some(!self.entry(source)?.source.gauges().source().may_be_simulated)
    }

    /// The configured chains of a source.
    pub fn chains(&self, source: &Source) -> Vec<Arc<Stream>> {
        let streams = self.entry(&source.name).map(|entry| entry.streams).unwrap_or_default();
        streams.iter().filter(|stream| stream.chain().is_some()).cloned().collect()
    }

    /// The configured chain of this name.
    pub fn chain(&self, name: &str) -> Option<Arc<Stream>> {
        self.configured().find(|stream| stream.chain().is_some() && stream.info().name == name)
    }

    pub(crate) fn configured(&self) -> impl Iterator<Item = Arc<Stream>> + use<> {
        self.entries.lock().clone().into_iter().flat_map(|entry| entry.streams.to_vec())
    }

    /// How each configured output is keeping up.
    pub fn outputs(&self) -> Vec<Progress> {
        self.configured().flat_map(|stream| stream.progress()).flatten().collect()
    }

    /// The streams that clients have, the oldest first.
    pub(crate) fn opened(&self) -> Vec<Arc<Stream>> {
        self.opened.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Those that run on `source`, or on its history from before a restart.
    pub fn opened_on(&self, source: &Source) -> Vec<Arc<Stream>> {
        let is_on_it = |stream: &Arc<Stream>| stream.source().is_some_and(|own| own.name == source.name);
        self.opened().into_iter().filter(is_on_it).collect()
    }

    pub(crate) fn add_opened(&self, stream: &Arc<Stream>) {
        let mut opened = self.opened.lock();
        opened.retain(|stream| stream.strong_count() > 0);
        opened.push(Arc::downgrade(stream));
    }

    pub fn servers(&self) -> Vec<Arc<Server>> {
        self.servers.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
