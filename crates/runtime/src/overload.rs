//! Configured work comes first. A client's stream is let in only if it fits, and is closed if it proves not to.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use ozyd_diagnostics::Tally;
use ozyd_dsp::Latency;
use ozyd_pipeline::CHAINS_AT_ONCE;
use tracing::warn;

use crate::cost::Cost;
use crate::{Client, Refusal, Source, Station, Stream};

/// The share of one thread's time, and of all the cores', that clients may fill up to.
const THREAD_FULL: f64 = 0.85;
const MACHINE_FULL: f64 = 0.75;
/// Until a stream is this old, the measured load does not show all of it, so its estimate is added.
const UNMEASURED: Duration = Duration::from_secs(3);
/// Clients are shed from this lag on while it grows, so that a configured chain is never half a second late. Where
/// they are too light to be the cause, or nothing is configured, the second applies.
const SHED_FROM: [Duration; 2] = [Duration::from_millis(150), Duration::from_millis(500)];
const LIGHT: f64 = 0.02;
const MEASURE_EVERY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(50);

static CORES: LazyLock<f64> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from) as f64);

impl Station {
    /// Whether there is room on `source` for `cost`, perhaps in the place of a stream that runs.
    pub(crate) fn check_room(
        &self,
        source: &Source,
        cost: Cost,
        replacing: Option<&Arc<Stream>>,
    ) -> Result<(), Refusal> {
        let is_here = |stream: &Stream| stream.source().is_some_and(|own| own.name == source.name);
        let freed = replacing.filter(|stream| is_here(stream)).map(|stream| stream.cost().0).unwrap_or_default();
        if cost.time() <= freed.time() && cost.bytes <= freed.bytes {
            return Ok(());
        }
        let (mut all, mut unmeasured, mut unmeasured_here) = (cost, cost, cost);
        for stream in self.opened().iter().filter(|&stream| replacing.is_none_or(|own| !Arc::ptr_eq(own, stream))) {
            let (cost, since) = stream.cost();
            all = all + cost;
            if since.elapsed() < UNMEASURED {
                unmeasured = unmeasured + cost;
                unmeasured_here = if is_here(stream) { unmeasured_here + cost } else { unmeasured_here };
            }
        }
        let (load, machine) = (source.gauges().load(), (*self.cores_in_use.lock() + unmeasured.time()) / *CORES);
        // Chains that are alike lie side by side, and one worker takes so many of them at once.
        let on_one_worker =
            unmeasured_here.dispatch.min(CHAINS_AT_ONCE as f64 * cost.dispatch).max(unmeasured_here.dispatch / *CORES);
        let shares = [
            ("the engine's time", load.engine + unmeasured_here.engine, THREAD_FULL),
            ("the demodulators' time", load.dispatch + on_one_worker, THREAD_FULL),
            ("the processor's time", machine, MACHINE_FULL),
            ("the memory for clients", all.bytes / *self.client_memory.lock(), 1.0),
        ];
        match shares.into_iter().find(|&(_, share, most)| share > most) {
            Some((what, share, _)) => Err(Refusal::Busy(format!(
                "with this stream, {:.0}% of {what} would be taken, and configured chains come first",
                100.0 * share
            ))),
            None => Ok(()),
        }
    }

    /// Keeps the measure of the processor time that the whole process takes. It never ends.
    pub(crate) async fn measure_cores_in_use(self: Arc<Self>) {
        loop {
            let (started, used) = (Instant::now(), ProcessTime::now());
            tokio::time::sleep(MEASURE_EVERY).await;
            // An engine that spins while it waits for input would give that time up for work.
            let spinning = self.sources().into_iter().filter(|source| source.geometry.latency == Latency::Lowest);
            let spare: f64 = spinning.map(|source| 1.0 - source.gauges().load().engine).sum();
            *self.cores_in_use.lock() = used.elapsed().div_duration_f64(started.elapsed()) - spare;
        }
    }

    /// Closes clients' streams, the dearest first, while a source's pipeline falls further behind. It never ends.
    pub(crate) async fn shed_when_late(self: Arc<Self>) {
        let (mut lags, mut closings) = (HashMap::<String, [Duration; 2]>::new(), Tally::default());
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let (mut earlier, entries) = (std::mem::take(&mut lags), self.entries.lock().clone());
            for entry in entries {
                let (source, lag) = (&entry.source, entry.source.gauges().delay());
                let [before_last, last] = earlier.remove(&source.name).unwrap_or_default();
                lags.insert(source.name.clone(), [last, lag]);
                // One look can meet a burst of input. Only a lag that has grown twice is the pipeline's own.
                if lag > SHED_FROM[0] && lag > last && last > before_last {
                    let is_recorded = !source.recordings.lock().is_empty() || source.recorder.lock().is_some();
                    let has_configured = !entry.streams.is_empty() || is_recorded;
                    let closed = shed(self.opened_on(source), lag, has_configured);
                    if let Some(sum) = closings.add(closed, Instant::now()) {
                        warn!(
                            "source.{}: the engine cannot keep up, so {sum} streams of clients were closed",
                            source.name
                        );
                    }
                }
            }
        }
    }
}

/// Closes half of what `streams` cost, guests' first, and returns how many that took.
fn shed(streams: Vec<Arc<Stream>>, lag: Duration, has_configured: bool) -> u64 {
    let mut costs: Vec<_> = streams.into_iter().rev().map(|stream| (stream.cost().0.time(), stream)).collect();
    let role = |stream: &Stream| stream.client.as_ref().map(Client::role);
    costs.sort_by(|a, b| role(&a.1).cmp(&role(&b.1)).then(b.0.total_cmp(&a.0)));
    let total: f64 = costs.iter().map(|(time, _)| time).sum();
    if lag <= SHED_FROM[1] && (total < LIGHT || !has_configured) {
        return 0;
    }
    let (mut excess, mut count) = (total / 2.0, 0);
    for (time, stream) in costs {
        if excess <= 0.0 {
            break;
        }
        stream.abort(Refusal::Busy("the engine is overloaded, and configured chains come first".into()));
        (excess, count) = (excess - time, count + 1);
    }
    count
}
