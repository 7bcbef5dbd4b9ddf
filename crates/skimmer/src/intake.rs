//! What the runtime sees of the skimmers: it hands them their chains, and asks how they are doing.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_config::SkimmingConfig;
use ozyd_outputs::Task;
use ozyd_protocols::frame;
use ozyd_runtime::{Fault, SkimmedChain, Skimming, SkimmingFigures};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use crate::cutter::Cutter;
use crate::dispatcher::Dispatcher;
use crate::monitor::Monitor;
use crate::report::ReportCounts;
use crate::slot::Slot;

/// A batch reads on only while its slots that wait take less than this.
const BATCH_BACKLOG_BYTES: usize = 128 << 20;
/// Samples with a time further from the host's are not live, whatever their source is said to be.
const LIVE_WITHIN: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Intake {
    pub config: Mutex<Option<Arc<SkimmingConfig>>>,
    /// From the first configuration that has a skimmer.
    pub dispatcher: OnceLock<Arc<Dispatcher>>,
    pub monitor: Arc<Monitor>,
    pub report_counts: ReportCounts,
}

impl Skimming for Intake {
    fn read(self: Arc<Self>, chain: SkimmedChain) -> Task {
        Box::pin(async move { read(&chain, self.dispatcher.get().expect("skimmers are committed first")).await })
    }

    fn config(&self) -> Option<Arc<SkimmingConfig>> {
        self.config.lock().clone()
    }

    fn faults(&self) -> Vec<Fault> {
        self.monitor.alarms.faults()
    }

    fn figures(&self) -> SkimmingFigures {
        SkimmingFigures { bands: self.monitor.figures(), reports: self.report_counts.figures() }
    }
}

async fn read(chain: &SkimmedChain, dispatcher: &Dispatcher) -> io::Result<()> {
    let (mut cutter, mut frames, mut goes_on) = (Cutter::new(chain.config.clone()), Vec::new(), true);
    while goes_on {
        goes_on = chain.subscription.next(&mut frames).await;
        let (is_on_air, now, mut cut) = (chain.is_on_air(), Timestamp::now(), Vec::new());
        for (frame, _) in frame::split(&frames) {
            let is_live = now.duration_since(frame.header.utc).unsigned_abs() < LIVE_WITHIN;
            cutter.push(&frame, is_on_air && is_live, &mut cut);
        }
        cut.extend((!goes_on).then(|| cutter.finish()).flatten());
        for slot in cut {
            let (info, audio) = spawn_blocking(|| slot.scaled()).await?;
            if !dispatcher.is_live {
                dispatcher.backlog.at_most(BATCH_BACKLOG_BYTES).await;
            }
            let (share, config) = (dispatcher.backlog.add(2 * info.mode.slot_samples()), &chain.config);
            let (skimmer, timeout) = (config.skimmer.clone(), config.timeout);
            dispatcher.add(Slot { info, skimmer, audio, timeout, cut_at: Instant::now(), share });
        }
    }
    Ok(())
}
