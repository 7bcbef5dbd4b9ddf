//! One running source, as its clients meet it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use ozyd_audio::{Mode, Settings, Stage, StagePlan};
use ozyd_config::{Chain, Receiver, Source, Start, View, Wanted};
use ozyd_dsp::{Geometry, Hz, PlanError, Planner, SpectrumSpec};
use ozyd_outputs::{Shape, Stream};
use ozyd_pipeline::view::{self, Pixels, Rows};
use ozyd_pipeline::{Gauges, Handle, History, Job, StreamGuard};
use ozyd_ring::Ring;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::spare::Spares;
use crate::{ConfiguredChain, Refusal};

/// Above the ids of configured streams.
const FIRST_ID: u32 = 1 << 20;
/// What the network may ask for.
const LONGEST_FILTER: Duration = Duration::from_secs(1);
const MOST_TAPS: u32 = 50_000;
const SLOWEST_IQ: u32 = 100;
const SLOWEST_AUDIO: u32 = 1000;
const PIXELS: std::ops::RangeInclusive<u32> = 16..=32_768;
const LONGEST_ROW: Duration = Duration::from_secs(3600);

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
    planner: Mutex<Planner>,
    spectra: Mutex<HashMap<SpectrumKey, Weak<StreamGuard>>>,
    next_id: AtomicU32,
}

/// A client's stream, as the one who may have to throw it out sees it.
pub(crate) struct Guest {
    pub rate: Hz,
    pub evicted: Notify,
}

/// A stream that is ready to be added.
pub(crate) struct Planned {
    pub stream: Stream,
    /// What it costs, as a sample rate.
    pub rate: Hz,
    pub work: Work,
}

pub(crate) enum Work {
    Chain { job: Job, stage: Box<StagePlan> },
    View(Rows, Pixels),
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
            planner: Mutex::new(Planner::new(geometry).limited(MOST_TAPS, LONGEST_FILTER)),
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
        tokio::task::block_in_place(|| match wanted {
            Wanted::Chain(settings) => self.plan_chain(receiver, center, frequency, settings),
            Wanted::View(view) => self.plan_view(receiver, center, frequency, view),
        })
        .map_err(Refusal::Invalid)
    }

    fn plan_chain(
        &self,
        receiver: usize,
        center: Hz,
        frequency: Hz,
        settings: &Settings,
    ) -> Result<Planned, PlanError> {
        let slowest = if settings.mode == Mode::Iq { SLOWEST_IQ } else { SLOWEST_AUDIO };
        if settings.rate() < slowest {
            let cause = format!("a client's chain cannot run at {} Hz", settings.rate());
            return Err(PlanError::new("sample_rate", cause, format!("use at least {slowest}")));
        }
        let plans = settings.plan(&mut self.planner.lock(), receiver, frequency - center)?;
        let Chain { stream, plan, stage, .. } = Chain::new(0, "client".into(), frequency, *settings, plans);
        let (rate, job) = (plan.rate(), Job::Chain { plan, stage: Box::new(Stage::new(stage.clone())) });
        Ok(Planned { stream, rate, work: Work::Chain { job, stage: Box::new(stage) } })
    }

    fn plan_view(&self, receiver: usize, center: Hz, frequency: Hz, view: &View) -> Result<Planned, PlanError> {
        let View { span, pixels: bins, interval } = *view;
        if !PIXELS.contains(&bins) {
            let fix = format!("use {} to {}", PIXELS.start(), PIXELS.end());
            return Err(PlanError::new("pixels", format!("a view cannot have {bins} pixels"), fix));
        } else if !(Hz::new(10)..=Geometry::MAX_RATE).contains(&span) {
            let fix = format!("use 10 Hz to {}", Geometry::MAX_RATE);
            return Err(PlanError::new("span", format!("a view cannot span {span}"), fix));
        } else if interval > LONGEST_ROW {
            return Err(PlanError::new(
                "interval",
                format!("a view's rows cannot last {interval:?}"),
                "use up to an hour",
            ));
        }
        let (rows, pixels) = view::plan(&mut self.planner.lock(), receiver, frequency - center, view)?;
        let rate = match &rows {
            Rows::Shared(_) => Hz::from_f64(f64::from(bins) / pixels.interval().as_secs_f64()),
            Rows::Own(zoom) => zoom.chain().rate(),
        };
        let frequency = frequency - span / 2 + span / i64::from(2 * bins);
        let shape = Shape::Spectrum { bins, interval: pixels.interval() };
        Ok(Planned {
            stream: Stream { id: 0, name: "client".into(), frequency, rate: span, shape },
            rate,
            work: Work::View(rows, pixels),
        })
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
