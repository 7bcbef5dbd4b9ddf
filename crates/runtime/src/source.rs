//! A source from one start to its end or its next restart: its ring, its pipeline and its receivers.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use ozyd_archive::{Archive, Recorder, Run};
use ozyd_config::{Receiver, SourceConfig};
use ozyd_dsp::{Geometry, Hz, Planner, SpectrumSpec};
use ozyd_outputs::file::raw;
use ozyd_pipeline::{Bandscope, Gauges, Handle, Job, Replayer, StreamGuard};
use ozyd_ring::{Gain, Ring};
use ozyd_sources::{FrontEnd, ReceiverId};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::Refusal;
use crate::overview::OverviewSpectra;
use crate::plan::client_planner;
use crate::spare::Spares;

/// The receiver, the bins, the interval, and the centre that the receiver must have.
type SpectrumKey = (usize, usize, Duration, Option<Hz>);

pub struct Source {
    pub name: String,
    pub geometry: Geometry,
    pub ring: Arc<Ring>,
    /// How far back a client may start.
    pub history: Duration,
    /// The same source before its latest restarts, the newest first, for as long as their rings hold history.
    pub(crate) earlier: Mutex<Vec<Arc<Source>>>,
    pub(crate) run: Run,
    /// The source's own, if it keeps its input on disk. Every run of the source has it, but only the present one writes.
    pub(crate) archive: Mutex<Option<Arc<Archive>>>,
    pub(crate) recorder: Mutex<Option<Recorder>>,
    pub(crate) handle: Handle,
    pub(crate) replayer: Replayer,
    pub(crate) front_end: Option<Arc<dyn FrontEnd>>,
    can_move_receivers: bool,
    pub(crate) spares: Option<Arc<Spares>>,
    /// If the radio was asked for it when it started.
    pub(crate) bandscope: Option<Bandscope>,
    pub(crate) recordings: Mutex<Vec<raw::RawRecording>>,
    pub(crate) overview: Mutex<Option<OverviewSpectra>>,
    /// Its clients share their filters through this.
    pub(crate) planner: Mutex<Planner>,
    /// Whether its pipeline has ended, and every sink has been given all of the stream.
    pub(crate) has_ended: watch::Sender<bool>,
    /// No restart will follow, so streams end when the pipeline does.
    is_final: AtomicBool,
    receivers: Mutex<Arc<[Receiver]>>,
    spectra: Mutex<HashMap<SpectrumKey, Weak<StreamGuard>>>,
}

impl Source {
    pub(crate) fn new(
        config: &SourceConfig,
        ring: Arc<Ring>,
        handle: Handle,
        front_end: Option<Arc<dyn FrontEnd>>,
    ) -> Arc<Self> {
        let with_spares = front_end.as_ref().filter(|front_end| !front_end.spares().is_empty());
        Arc::new(Self {
            history: config.history,
            spares: with_spares.map(|front_end| Spares::new(front_end, &ring)),
            bandscope: (!config.bandscopes.is_empty()).then(Bandscope::default),
            can_move_receivers: front_end.is_some() || !config.input.retunes.is_empty(),
            front_end,
            ..Self::of_run(&config.name, Run::fresh(), config.geometry, &config.receivers, ring, handle)
        })
    }

    /// With no history in memory, and no hardware.
    pub(crate) fn of_run(
        name: &str,
        run: Run,
        geometry: Geometry,
        receivers: &[Receiver],
        ring: Arc<Ring>,
        handle: Handle,
    ) -> Self {
        let programs = receivers.iter().filter_map(|receiver| receiver.program.clone()).collect();
        Self {
            name: name.into(),
            geometry,
            ring,
            history: Duration::ZERO,
            earlier: Mutex::default(),
            run,
            archive: Mutex::default(),
            recorder: Mutex::default(),
            handle,
            replayer: Replayer::new(geometry, programs),
            front_end: None,
            can_move_receivers: false,
            spares: None,
            bandscope: None,
            recordings: Mutex::default(),
            overview: Mutex::default(),
            planner: Mutex::new(client_planner(geometry)),
            has_ended: watch::Sender::new(false),
            is_final: AtomicBool::new(false),
            receivers: Mutex::new(receivers.into()),
            spectra: Mutex::default(),
        }
    }

    pub fn gauges(&self) -> &Gauges {
        self.handle.gauges()
    }

    /// As it is now. Frames from a calibrated source come in dBm already, each by the gain of its own time.
    pub fn gain(&self) -> Gain {
        self.ring.gain(self.ring.totals().samples).0
    }

    /// All but the spare ones, unless it has only a [window](Self::window). Each covers [`Geometry::coverage`] around its centre.
    pub fn receivers(&self) -> Arc<[Receiver]> {
        let receivers = self.receivers.lock().clone();
        self.window().map_or(receivers.clone(), |center| [Receiver { center, ..receivers[0].clone() }].into())
    }

    /// Where its only receiver is, if that follows a listener.
    pub(crate) fn window(&self) -> Option<Hz> {
        self.front_end.as_ref()?.window()
    }

    /// The centre that the pipeline must watch over, if a receiver can be moved away from it.
    pub(crate) fn guarded(&self, center: Hz) -> Option<Hz> {
        self.can_move_receivers.then_some(center)
    }

    /// Spare receivers have names too, though nobody can ask for one by it.
    pub fn receiver_name(&self, id: ReceiverId) -> String {
        self.receivers().iter().find(|receiver| receiver.id == id).map_or_else(|| id.to_string(), |it| it.name.clone())
    }

    /// How many spare receivers it has, and how many of them are free.
    pub fn spare_receivers(&self) -> (usize, usize) {
        self.spares.as_ref().map_or((0, 0), |spares| (spares.all.len(), spares.free()))
    }

    /// The lowest and the highest frequency of each stretch that a client can have.
    pub fn coverages(&self) -> Vec<[Hz; 2]> {
        let tunable = self.front_end.as_ref().filter(|_| self.spares.is_some()).map(|front_end| front_end.range());
        let fixed = |receiver: &Receiver| self.geometry.coverage().map(|end| receiver.center + end);
        self.receivers().iter().map(fixed).chain(tunable).collect()
    }

    /// Tunes the `moved` receivers as `config` has them.
    pub(crate) fn move_receivers(&self, config: &SourceConfig, moved: &[ReceiverId]) {
        *self.receivers.lock() = config.receivers.as_slice().into();
        let Some((front_end, asked)) = self.front_end.as_ref().zip(config.settings.centers()) else { return };
        for &receiver in moved {
            front_end.move_receiver(&self.ring, receiver, asked[receiver.0], config.input.centers[receiver.0]);
        }
    }

    /// The spectrum that all who ask for the same one get. `center` is that of a receiver that can move.
    pub(crate) fn shared_spectrum(&self, spec: SpectrumSpec, center: Option<Hz>) -> Result<Arc<StreamGuard>, Refusal> {
        let (key, mut spectra) = ((spec.receiver, spec.bins, spec.interval, center), self.spectra.lock());
        if let Some(running) = spectra.get(&key).and_then(Weak::upgrade) {
            return Ok(running);
        }
        let guard = Arc::new(self.handle.add(self.spectrum_job(&spec)?, center));
        spectra.retain(|_, guard| guard.strong_count() > 0);
        spectra.insert(key, Arc::downgrade(&guard));
        Ok(guard)
    }

    pub(crate) fn spectrum_job(&self, spec: &SpectrumSpec) -> Result<Job, Refusal> {
        Ok(Job::Spectrum(tokio::task::block_in_place(|| Planner::new(self.geometry).spectrum(spec))?))
    }

    pub(crate) fn is_final(&self) -> bool {
        self.is_final.load(Ordering::SeqCst)
    }

    pub(crate) fn make_final(&self) {
        self.is_final.store(true, Ordering::SeqCst);
    }
}
