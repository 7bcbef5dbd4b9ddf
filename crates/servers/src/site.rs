//! One running source, as its clients meet it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use ozyd_config::{Receiver, Source, Spectrum, Start, Wanted};
use ozyd_dsp::{Geometry, Hz, Planner, SpectrumSpec};
use ozyd_pipeline::{Gauges, Handle, History, Job, StreamGuard};
use ozyd_ring::Ring;
use ozyd_sources::Radio;
use parking_lot::Mutex;

use crate::guest::Guests;
use crate::planner::{ClientPlanner, Planned};
use crate::spare::Spares;
use crate::{ConfiguredChain, Refusal};

type SpectrumKey = (usize, usize, Duration, Option<Hz>);

pub struct Site {
    pub name: String,
    pub geometry: Geometry,
    pub ring: Arc<Ring>,
    pub handle: Handle,
    pub history: History,
    pub radio: Option<Arc<Radio>>,
    /// What to add to dBFS for dBm, if the radio is calibrated.
    pub dbm_offset: Option<f64>,
    pub(crate) spares: Option<Arc<Spares>>,
    pub(crate) guests: Mutex<Guests>,
    receivers: Mutex<Arc<[Receiver]>>,
    chains: Mutex<Arc<[Arc<ConfiguredChain>]>>,
    planner: ClientPlanner,
    spectra: Mutex<HashMap<SpectrumKey, Weak<StreamGuard>>>,
    client_ids: AtomicU32,
    configured_ids: AtomicU32,
}

impl Site {
    /// With no chains yet.
    pub fn new(source: &Source, ring: Arc<Ring>, handle: Handle) -> Arc<Self> {
        let (geometry, radio) = (*source.geometry(), source.input.radio());
        Arc::new(Self {
            name: source.name.clone(),
            geometry,
            receivers: Mutex::new(source.receivers.as_slice().into()),
            radio: radio.cloned(),
            dbm_offset: radio.and_then(|radio| radio.dbm_offset()),
            chains: Mutex::default(),
            spares: radio.filter(|radio| !radio.spares().is_empty()).map(|radio| Spares::new(radio, &ring)),
            history: History::new(source, ring.clone()),
            ring,
            handle,
            guests: Mutex::default(),
            planner: ClientPlanner::new(geometry),
            spectra: Mutex::default(),
            client_ids: AtomicU32::default(),
            configured_ids: AtomicU32::default(),
        })
    }

    /// The configured ones, in the file's order.
    pub fn chains(&self) -> Arc<[Arc<ConfiguredChain>]> {
        self.chains.lock().clone()
    }

    pub fn set_chains(&self, chains: Arc<[Arc<ConfiguredChain>]>) {
        *self.chains.lock() = chains;
    }

    pub fn add_spectrum(&self, spectrum: &Spectrum, job: Job) -> StreamGuard {
        self.handle.add(self.next_configured_id(), job, self.center_to_hold(spectrum.plan.spec.receiver))
    }

    /// All but the spare ones. Each covers [`Geometry::coverage`] around its centre.
    pub fn receivers(&self) -> Arc<[Receiver]> {
        self.receivers.lock().clone()
    }

    /// Tunes the radio's `moved` receivers as `source` has them. Clients lose their streams on those.
    pub fn move_receivers(&self, source: &Source, moved: &[usize]) {
        let Some((radio, settings)) = self.radio.as_ref().zip(source.settings.radio()) else { return };
        *self.receivers.lock() = source.receivers.as_slice().into();
        for &receiver in moved {
            radio.move_receiver(&self.ring, receiver, settings.center[receiver], source.input.centers[receiver]);
            self.turn_out(receiver);
        }
    }

    /// A reload can move any of a radio's receivers, and a stream must pass nothing from its new place.
    pub(crate) fn center_to_hold(&self, receiver: usize) -> Option<Hz> {
        self.radio.as_ref()?;
        self.receivers.lock().iter().find(|one| one.number == receiver).map(|one| one.center)
    }

    pub fn gauges(&self) -> &Gauges {
        self.handle.gauges()
    }

    /// The lowest and highest frequency of each receiver that is not spare.
    pub fn coverages(&self) -> Vec<[Hz; 2]> {
        self.receivers().iter().map(|receiver| self.geometry.coverage().map(|end| receiver.center + end)).collect()
    }

    /// Spare receivers have names too, though nobody can ask for one by it.
    pub fn receiver_name(&self, number: usize) -> String {
        let receivers = self.receivers();
        let named = receivers.iter().find(|receiver| receiver.number == number);
        named.map_or_else(|| format!("rx{}", number + 1), |receiver| receiver.name.clone())
    }

    /// How many spare receivers it has, and how many of them are free.
    pub fn spare_receivers(&self) -> (usize, usize) {
        self.spares.as_ref().map_or((0, 0), |spares| (spares.all().len(), spares.free()))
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

    /// Ids come round only after 2³¹ changes.
    pub(crate) fn next_id(&self) -> u32 {
        self.client_ids.fetch_add(1, Ordering::Relaxed) % (1 << 31)
    }

    /// Clear of the clients' ids, and of the pipeline's own at the top.
    pub(crate) fn next_configured_id(&self) -> u32 {
        (1 << 31) + self.configured_ids.fetch_add(1, Ordering::Relaxed) % (1 << 30)
    }

    /// Designs filters, which takes milliseconds.
    pub(crate) fn plan(&self, receiver: usize, center: Hz, frequency: Hz, wanted: &Wanted) -> Result<Planned, Refusal> {
        tokio::task::block_in_place(|| self.planner.plan(receiver, center, frequency, wanted)).map_err(Refusal::Invalid)
    }

    /// The spectrum that all who ask for the same one get. `center` is that of a receiver that can move.
    pub(crate) fn shared_spectrum(&self, spec: SpectrumSpec, center: Option<Hz>) -> Result<Arc<StreamGuard>, Refusal> {
        let (key, mut spectra) = ((spec.receiver, spec.bins, spec.interval, center), self.spectra.lock());
        if let Some(running) = spectra.get(&key).and_then(Weak::upgrade) {
            return Ok(running);
        }
        let plan = tokio::task::block_in_place(|| Planner::new(self.geometry).spectrum(&spec))?;
        let guard = Arc::new(self.handle.add(self.next_id(), Job::Spectrum(plan), center));
        spectra.retain(|_, guard| guard.strong_count() > 0);
        spectra.insert(key, Arc::downgrade(&guard));
        Ok(guard)
    }
}
