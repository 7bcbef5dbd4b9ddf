//! The one kind of stream: a chain, a spectrum or a view, configured or a client's, live or replayed.
//!
//! A stream outlasts whatever computes it. Its outputs stay open while it is retuned, and while its source restarts.

use std::sync::{Arc, Weak};
use std::time::Instant;

use ozyd_audio::Settings;
use ozyd_dsp::Hz;
use ozyd_outputs::{Listener, Progress, Publisher, StreamInfo};
use ozyd_pipeline::view::{Pixels, Rows};
use ozyd_pipeline::{BandscopeGuard, Job, Replay, ReplayGuard, Sink, SinkGuard, StreamGuard};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::cost::Cost;
use crate::numbering::opening;
use crate::placement::Placement;
use crate::plan::{Plan, Work};
use crate::request::Tuning;
use crate::{ChainState, Client, Refusal, Source, Station};

pub struct Stream {
    pub(crate) station: Weak<Station>,
    /// `None` for a configured one.
    pub(crate) client: Option<Client>,
    pub(crate) state: Mutex<StreamState>,
    pub(crate) ending: watch::Sender<Option<Ending>>,
}

/// Why a stream is over before its source is.
#[derive(Clone)]
pub(crate) struct Ending {
    pub cause: Refusal,
    /// What is queued is dropped too.
    pub is_abrupt: bool,
}

pub(crate) struct StreamState {
    pub info: StreamInfo,
    /// They come before `running`, so that they are detached while their stream is easy to find.
    pub outputs: Vec<StreamOutput>,
    pub running: Option<Running>,
    /// A configured chain's frequency and settings, as its table has them.
    pub configured: Option<(Hz, Settings)>,
    /// A replay goes at the speed of the air.
    pub is_paced: bool,
    /// What it was admitted for, and since when.
    pub cost: (Cost, Instant),
}

pub(crate) struct Running {
    pub replay: Option<ReplayGuard>,
    feed: Feed,
    pub placement: Placement,
    /// `None` is what the configuration says.
    pub tuning: Option<Tuning>,
    pub chain: Option<ChainState>,
    pub rate: Hz,
}

enum Feed {
    Own(StreamGuard),
    /// A spectrum of which each view shows a part.
    Shared(Arc<StreamGuard>),
    Bandscope(BandscopeGuard),
}

#[derive(Default)]
pub(crate) struct StreamOutput {
    sink: Option<SinkGuard>,
    /// It publishes nothing itself, but keeps the output open between those that do.
    reserve: Option<Publisher>,
    pub listener: Option<Listener>,
}

/// How a plan takes the place of what runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    /// A chain goes on at the old frequency up to the first sample at the new one.
    Asked,
    /// Likewise, but those who read it did not ask, so whatever neither can deliver is a gap and the count goes on.
    Unasked,
    /// The outputs are new, and get nothing of what ran.
    Afresh,
}

impl StreamOutput {
    pub fn new(publisher: Publisher, listener: Option<Listener>) -> Self {
        Self { sink: None, reserve: Some(publisher), listener }
    }

    fn publisher(&self, info: &StreamInfo) -> Option<Publisher> {
        Some(self.reserve.as_ref()?.successor(info))
    }
}

/// The port is free at once, though its clients have yet to read the end of the stream.
impl Drop for StreamOutput {
    fn drop(&mut self) {
        self.listener.iter().for_each(Listener::close);
    }
}

impl Stream {
    /// With no outputs, and nothing to compute yet.
    pub(crate) fn new(station: &Arc<Station>, client: Option<Client>, info: &StreamInfo) -> Arc<Self> {
        let (info, cost) = (info.clone(), (Cost::default(), Instant::now()));
        let state = Mutex::new(StreamState {
            info,
            outputs: Vec::new(),
            running: None,
            configured: None,
            is_paced: false,
            cost,
        });
        Arc::new(Self { station: Arc::downgrade(station), client, state, ending: watch::Sender::new(None) })
    }

    /// What its frames say.
    pub fn info(&self) -> StreamInfo {
        self.state.lock().info.clone()
    }

    /// `None` for a spectrum or a view, and like the next, once it has been closed.
    pub fn chain(&self) -> Option<ChainState> {
        self.state.lock().running.as_ref()?.chain.clone()
    }

    pub fn source(&self) -> Option<Arc<Source>> {
        Some(self.placement()?.source)
    }

    /// A configured chain's settings as its table has them, wherever a client has tuned it since.
    pub fn configured_settings(&self) -> Option<Settings> {
        Some(self.state.lock().configured?.1)
    }

    pub(crate) fn placement(&self) -> Option<Placement> {
        Some(self.state.lock().running.as_ref()?.placement.clone())
    }

    /// Whether it was asked to start in the past, and to stay there.
    pub(crate) fn is_replaying(&self) -> bool {
        self.state.lock().is_paced
    }

    pub(crate) fn cost(&self) -> (Cost, Instant) {
        self.state.lock().cost
    }

    /// What it counts for against `max_rate`.
    pub(crate) fn rate(&self) -> Hz {
        self.state.lock().running.as_ref().map_or(Hz::ZERO, |running| running.rate)
    }

    pub(crate) fn progress(&self) -> Vec<Option<Progress>> {
        self.state.lock().outputs.iter().map(|output| output.reserve.as_ref()?.subscribers().progress()).collect()
    }

    pub(crate) fn listeners(&self) -> Vec<Listener> {
        self.state.lock().outputs.iter().filter_map(|output| output.listener.clone()).collect()
    }

    /// Computes `plan` from now on. The stream keeps its name and its id.
    pub(crate) fn run(self: &Arc<Self>, plan: Plan, change: Change) -> Result<(), Refusal> {
        let (Plan { placement, info, work, tuning }, state) = (plan, &mut *self.state.lock());
        if let Some(ending) = &*self.ending.borrow() {
            return Err(ending.cause.clone());
        }
        let (rate, center) = (work.rate(&info), placement.source.guarded(placement.center));
        state.info = StreamInfo { id: state.info.id, name: std::mem::take(&mut state.info.name), ..info };
        let is_seamless = |running: &&mut Running| {
            let is_live = running.replay.is_none() && placement.past.is_none();
            change != Change::Afresh && is_live && Arc::ptr_eq(&running.placement.source, &placement.source)
        };
        match (state.running.as_mut().filter(is_seamless), work) {
            (Some(running @ Running { feed: Feed::Own(_), .. }), Work::Chain(job, chain)) => {
                let Feed::Own(guard) = &mut running.feed else { unreachable!("the pattern has seen it") };
                guard.replace(job, center, chain.frequency, change == Change::Unasked);
                (running.placement, running.tuning, running.chain, running.rate) =
                    (placement, tuning, Some(*chain), rate);
                Ok(())
            }
            (_, work) => {
                state.outputs.iter_mut().for_each(|output| output.sink = None);
                let chain = if let Work::Chain(_, chain) = &work { Some(*chain.clone()) } else { None };
                let (feed, replay) = self.start(state, &placement, work)?;
                state.running = Some(Running { replay, feed, placement, tuning, chain, rate });
                state.feed_outputs();
                Ok(())
            }
        }
    }

    /// A replay or a view takes its one output here, since that needs more than the plain stream.
    fn start(
        self: &Arc<Self>,
        state: &mut StreamState,
        placement: &Placement,
        work: Work,
    ) -> Result<(Feed, Option<ReplayGuard>), Refusal> {
        let (source, center) = (&placement.source, placement.source.guarded(placement.center));
        let own = |job: Job| (placement.past.map(|_| job.clone()), Feed::Own(source.handle.add(job, center)));
        let ((replayed, feed), pixels): (_, Option<Pixels>) = match work {
            Work::Chain(job, _) | Work::Spectrum(job) => (own(job), None),
            Work::View(Rows::Own(zoom), pixels) => (own(Job::Zoom(zoom)), Some(pixels)),
            Work::View(Rows::Shared(spec), pixels) => {
                let replayed = placement.past.map(|_| source.spectrum_job(&spec)).transpose()?;
                ((replayed, Feed::Shared(source.shared_spectrum(spec, center)?)), Some(pixels))
            }
            Work::Bandscope(config) => {
                let bandscope = source.bandscope.as_ref().expect("a source restarts for its first bandscope");
                return Ok((Feed::Bandscope(bandscope.add(&config)), None));
            }
        };
        if replayed.is_none() && pixels.is_none() {
            return Ok((feed, None));
        }
        let (live, output) = (feed.guard().expect("it is no bandscope"), &mut state.outputs[0]);
        let reserve = output.reserve.as_mut().ok_or(Refusal::Ended)?;
        let Some((job, past)) = replayed.zip(placement.past) else {
            output.sink = Some(live.attach(Sink::new(reserve.successor(&state.info), pixels)));
            return Ok((feed, None));
        };
        let opening = opening(&past, source.geometry.rate, &state.info, past.after, *reserve.index_shift());
        let is_renumbered = std::mem::replace(reserve.index_shift(), opening.shift) != opening.shift;
        let (sink, stream) = (Sink::new(reserve.successor(&state.info), pixels), Arc::downgrade(self));
        let replay = Replay {
            job,
            cursor: source.cursor(),
            start: past.start,
            lead_in: (opening.utc, opening.lead_in),
            breaks_phase: is_renumbered,
            until: past.until,
            paced: state.is_paced,
            center: placement.center,
            ends_with_center: !placement.is_on_a_spare(),
            joins: placement.is_steady(),
            on_end: Box::new(move || stream.upgrade().iter().for_each(Self::continue_replay)),
        };
        let started = source.replayer.start(replay, sink, live);
        let (sink, replay) = started.map_err(|error| Refusal::Busy(format!("cannot start a replay: {error}")))?;
        output.sink = Some(sink);
        Ok((feed, Some(replay)))
    }

    /// No other pipeline will feed its outputs, so they end when the present one does.
    pub(crate) fn let_outputs_end(&self) {
        self.state.lock().outputs.iter_mut().for_each(|output| output.reserve = None);
    }

    /// Its reader gets what is queued, and then `cause`.
    pub(crate) fn close(&self, cause: Refusal) {
        self.end(Ending { cause, is_abrupt: false });
    }

    /// Its reader gets `cause` at once.
    pub(crate) fn abort(&self, cause: Refusal) {
        self.end(Ending { cause, is_abrupt: true });
    }

    /// The engine and the station's room are freed now, whatever the reader is doing.
    fn end(&self, ending: Ending) {
        let state = &mut *self.state.lock();
        self.ending.send_modify(|earlier| _ = earlier.get_or_insert(ending));
        state.outputs.clear();
        (state.running, state.cost.0) = (None, Cost::default());
    }
}

impl StreamState {
    /// Attaches the outputs that nothing feeds yet.
    pub fn feed_outputs(&mut self) {
        let Some(Running { feed, .. }) = &self.running else { return };
        let publisher = |output: &StreamOutput| output.publisher(&self.info);
        if let Feed::Bandscope(rows) = feed {
            return rows.set_sinks(self.outputs.iter().filter_map(publisher).collect());
        }
        for output in self.outputs.iter_mut().filter(|output| output.sink.is_none()) {
            output.sink = feed.guard().zip(publisher(output)).map(|(guard, it)| guard.attach(Sink::new(it, None)));
        }
    }
}

impl Feed {
    fn guard(&self) -> Option<&StreamGuard> {
        match self {
            Self::Own(guard) => Some(guard),
            Self::Shared(guard) => Some(guard),
            Self::Bandscope(_) => None,
        }
    }
}
