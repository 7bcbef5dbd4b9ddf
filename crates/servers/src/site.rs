//! One running source, as its clients meet it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use ozyd_config::{Receiver, Source, Start, Wanted};
use ozyd_dsp::{Geometry, Hz, Planner, SpectrumSpec};
use ozyd_pipeline::{Gauges, Handle, History, Job, StreamGuard};
use ozyd_ring::Ring;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::planner::{ClientPlanner, Planned};
use crate::spare::Spares;
use crate::{ConfiguredChain, Refusal};

/// Above the ids of configured streams.
const FIRST_ID: u32 = 1 << 20;

type SpectrumKey = (usize, usize, Duration, Option<Hz>);

pub struct Site {
    pub name: String,
    pub geometry: Geometry,
    /// All but the spare ones. Each covers [`Geometry::coverage`] around its centre.
    pub receivers: Vec<Receiver>,
    pub ring: Arc<Ring>,
    pub history: History,
    /// What to add to dBFS for dBm, if the radio is calibrated.
    pub dbm_offset: Option<f64>,
    pub chains: Vec<ConfiguredChain>,
    pub(crate) spares: Option<Arc<Spares>>,
    pub(crate) handle: Handle,
    /// The clients' streams.
    pub(crate) guests: Mutex<Vec<Weak<Guest>>>,
    planner: ClientPlanner,
    spectra: Mutex<HashMap<SpectrumKey, Weak<StreamGuard>>>,
    next_id: AtomicU32,
}

/// A client's stream, as the one who may have to throw it out sees it.
pub(crate) struct Guest {
    pub rate: Hz,
    pub evicted: Notify,
}

impl Site {
    /// `chains` are the guards of the source's configured chains, in their order.
    pub fn new(source: &Source, ring: Arc<Ring>, handle: Handle, chains: Vec<StreamGuard>) -> Arc<Self> {
        let (geometry, radio) = (*source.geometry(), source.input.radio());
        Arc::new_cyclic(|site| Self {
            name: source.name.clone(),
            geometry,
            receivers: source.receivers.clone(),
            dbm_offset: radio.and_then(|radio| radio.dbm_offset()),
            chains: source
                .chains
                .iter()
                .zip(chains)
                .map(|(chain, guard)| ConfiguredChain::new(site, chain, guard))
                .collect(),
            spares: radio.filter(|radio| !radio.spares().is_empty()).map(|radio| Spares::new(radio, &ring)),
            history: History::new(source, ring.clone()),
            ring,
            handle,
            guests: Mutex::default(),
            planner: ClientPlanner::new(geometry),
            spectra: Mutex::default(),
            next_id: FIRST_ID.into(),
        })
    }

    pub fn gauges(&self) -> &Gauges {
        self.handle.gauges()
    }

    /// The lowest and highest frequency of each receiver that is not spare.
    pub fn coverages(&self) -> impl Iterator<Item = [Hz; 2]> {
        self.receivers.iter().map(|receiver| self.geometry.coverage().map(|end| receiver.center + end))
    }

    /// Spare receivers have names too, though nobody can ask for one by it.
    pub fn receiver_name(&self, number: usize) -> String {
        let named = self.receivers.iter().find(|receiver| receiver.number == number);
        named.map_or_else(|| format!("rx{}", number + 1), |receiver| receiver.name.clone())
    }

    /// How many spare receivers it has, and how many of them are free.
    pub fn spare_receivers(&self) -> (usize, usize) {
        self.spares.as_ref().map_or((0, 0), |spares| (spares.all().len(), spares.free()))
    }

    pub fn chain_count(&self) -> usize {
        self.chains.len()
    }

    pub fn client_streams(&self) -> usize {
        self.guests.lock().iter().filter(|guest| guest.strong_count() > 0).count()
    }

    /// The source's index at `start`.
    pub(crate) fn index_of(&self, start: Start) -> Result<u64, Refusal> {
        self.history.index_of(start).ok_or_else(|| {
            let [oldest, newest] = self.history.times();
            let held = newest.duration_since(oldest).as_secs_f64();
            Refusal::NotHeld(format!(
                "`start` lies outside the history of source.{}: the oldest time held is {oldest:.3}, {held:.1} s before the newest",
                self.name
            ))
        })
    }

    /// Ids come round only after 2³¹ changes, and stay clear of the pipeline's own at the top.
    pub(crate) fn next_id(&self) -> u32 {
        FIRST_ID + self.next_id.fetch_add(1, Ordering::Relaxed) % (1 << 31)
    }

    pub(crate) fn admit(&self, rate: Hz) -> Arc<Guest> {
        let (guest, mut guests) = (Arc::new(Guest { rate, evicted: Notify::new() }), self.guests.lock());
        guests.retain(|guest| guest.strong_count() > 0);
        guests.push(Arc::downgrade(&guest));
        guest
    }

    /// Designs filters, which takes milliseconds.
    pub(crate) fn plan(&self, receiver: usize, center: Hz, frequency: Hz, wanted: &Wanted) -> Result<Planned, Refusal> {
        tokio::task::block_in_place(|| self.planner.plan(receiver, center, frequency, wanted)).map_err(Refusal::Invalid)
    }

    /// The spectrum that all who ask for the same one get. `center` is that of a spare receiver.
    pub(crate) fn shared_spectrum(&self, spec: SpectrumSpec, center: Option<Hz>) -> Result<Arc<StreamGuard>, Refusal> {
        let (key, mut spectra) = ((spec.receiver, spec.bins, spec.interval, center), self.spectra.lock());
        if let Some(running) = spectra.get(&key).and_then(Weak::upgrade) {
            return Ok(running);
        }
        let plan = tokio::task::block_in_place(|| Planner::new(self.geometry).spectrum(&spec))?;
        let guard = Arc::new(self.handle.add_while(self.next_id(), Job::Spectrum(plan), center));
        spectra.retain(|_, guard| guard.strong_count() > 0);
        spectra.insert(key, Arc::downgrade(&guard));
        Ok(guard)
    }
}
