//! A chain of the configuration, which a server may be told to retune.

use std::sync::{Arc, Weak};

use ozyd_audio::{Meter, Settings};
use ozyd_config::{Chain, Wanted};
use ozyd_dsp::{Hz, PlanError};
use ozyd_outputs::Stream;
use ozyd_pipeline::StreamGuard;
use parking_lot::Mutex;

use crate::planner::{Planned, Work};
use crate::seat::Search;
use crate::spare::Lease;
use crate::{Client, Refusal, Site};

pub struct ConfiguredChain {
    /// As configured. Its rate and shape never change.
    pub stream: Stream,
    site: Weak<Site>,
    state: Mutex<State>,
}

#[derive(Clone, Debug)]
pub struct Tuning {
    pub frequency: Hz,
    pub settings: Settings,
    /// In force, from the frequency.
    pub passband: [Hz; 2],
    pub meter: Arc<Meter>,
}

struct State {
    tuning: Tuning,
    guard: StreamGuard,
    lease: Option<Arc<Lease>>,
}

impl ConfiguredChain {
    pub(crate) fn new(site: &Weak<Site>, chain: &Chain, guard: StreamGuard) -> Self {
        let Chain { stream, settings, stage, .. } = chain;
        let meter = guard.meter().cloned().unwrap_or_default();
        let tuning = Tuning { frequency: stream.frequency, settings: *settings, passband: stage.passband, meter };
        Self { stream: stream.clone(), site: site.clone(), state: Mutex::new(State { tuning, guard, lease: None }) }
    }

    pub fn tuning(&self) -> Tuning {
        self.state.lock().tuning.clone()
    }

    /// Its outputs go on without a break, at the same rate whatever `settings` says. It stays there when `client`
    /// leaves, and keeps any spare receiver that it took. If this is refused, nothing changes.
    pub async fn retune(&self, client: &Client, frequency: Hz, settings: Settings) -> Result<(), Refusal> {
        client.take_turn().await;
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
        state.guard.replace(site.next_id(), job, seat.movable_center(), frequency);
        let meter = state.guard.meter().cloned().unwrap_or_default();
        (state.tuning, state.lease) = (Tuning { frequency, settings, passband: stage.passband, meter }, seat.lease);
        Ok(())
    }
}
