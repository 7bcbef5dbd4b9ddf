//! A chain of the configuration, which a server may be told to retune.

use std::sync::{Arc, Weak};

use ozyd_audio::{Meter, Settings};
use ozyd_config::{Chain, Wanted};
use ozyd_dsp::{Hz, PlanError};
use ozyd_outputs::{Publisher, Stream};
use ozyd_pipeline::{Job, SinkGuard, StreamGuard};
use parking_lot::Mutex;

use crate::planner::{Planned, Work};
use crate::seat::Search;
use crate::spare::Lease;
use crate::{Client, Refusal, Site};

pub struct ConfiguredChain {
    /// As it was first configured. Its rate and shape never change.
    pub stream: Stream,
    site: Weak<Site>,
    state: Mutex<State>,
}

#[derive(Clone, Debug)]
pub struct Tuning {
    pub frequency: Hz,
    pub settings: Settings,
    /// As the file has them.
    pub configured: Settings,
    /// In force, from the frequency.
    pub passband: [Hz; 2],
    pub meter: Arc<Meter>,
}

struct State {
    tuning: Tuning,
    guard: StreamGuard,
    receiver: usize,
    lease: Option<Arc<Lease>>,
}

impl Tuning {
    fn of(&Chain { ref stream, settings, ref stage, .. }: &Chain, guard: &StreamGuard) -> Self {
        let meter = guard.meter().cloned().unwrap_or_default();
        Self { frequency: stream.frequency, settings, configured: settings, passband: stage.passband, meter }
    }
}

impl ConfiguredChain {
    /// Starts it, with no outputs yet.
    pub fn start(site: &Arc<Site>, chain: &Chain, job: Job) -> Arc<Self> {
        let receiver = chain.plan.spec.receiver;
        let guard = site.handle.add(site.next_configured_id(), job, site.center_to_hold(receiver));
        let state = State { tuning: Tuning::of(chain, &guard), guard, receiver, lease: None };
        Arc::new(Self { stream: chain.stream.clone(), site: Arc::downgrade(site), state: Mutex::new(state) })
    }

    /// Puts `chain`, of the same rate and shape, in its place, as [`Self::retune`] would.
    pub fn reconfigure(&self, site: &Site, chain: &Chain, job: Job) {
        let (state, receiver) = (&mut *self.state.lock(), chain.plan.spec.receiver);
        state.guard.replace_unasked(
            site.next_configured_id(),
            job,
            site.center_to_hold(receiver),
            chain.stream.frequency,
        );
        (state.tuning, state.receiver, state.lease) = (Tuning::of(chain, &state.guard), receiver, None);
    }

    pub fn attach(&self, mut publisher: Publisher) -> SinkGuard {
        let state = self.state.lock();
        publisher.retune(state.tuning.frequency);
        state.guard.attach(publisher)
    }

    /// The one that it is on now.
    pub fn receiver(&self) -> usize {
        self.state.lock().receiver
    }

    pub fn tuning(&self) -> Tuning {
        self.state.lock().tuning.clone()
    }

    /// Its outputs go on without a break, at the same rate whatever `settings` says. It stays there when `client`
    /// leaves, and keeps any spare receiver that it took. If this is refused, nothing changes.
    pub async fn retune(&self, client: &Client, frequency: Hz, settings: Settings) -> Result<(), Refusal> {
        let _turn = client.take_turn().await;
        let (site, state) = (self.site.upgrade().ok_or(Refusal::Ended)?, &mut *self.state.lock());
        let settings = Settings { sample_rate: Some(self.stream.rate.as_f64() as u32), ..settings };
        let search = Search {
            start: None,
            sites: vec![&site],
            receiver: None,
            frequency,
            wanted: &Wanted::Chain(settings),
            held: state.lease.iter().cloned().collect(),
            movable: state.lease.clone(),
        };
        let (seat, Planned { work, .. }) = search.run(|_, planned| {
            let cause = format!("the outputs of {} cannot carry {}", self.stream, settings.mode);
            let refusal = PlanError::new("mode", cause, "keep to I/Q or to audio, as configured");
            if planned.stream.shape == self.stream.shape { Ok(()) } else { Err(refusal.into()) }
        })?;
        let Work::Chain { job, stage } = work else { unreachable!("a chain was planned") };
        state.guard.replace(site.next_configured_id(), job, seat.movable_center(), frequency);
        let meter = state.guard.meter().cloned().unwrap_or_default();
        state.tuning = Tuning { frequency, settings, passband: stage.passband, meter, ..state.tuning };
        (state.receiver, state.lease) = (seat.receiver, seat.lease);
        Ok(())
    }
}
