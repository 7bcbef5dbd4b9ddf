//! Feeds a recorder from its queue, on its disk's threads, and sees it through that disk's troubles.

use std::io;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_diagnostics::{RECURRING, Tally};
use tokio::sync::{Mutex, watch};
use tokio::time::{timeout, timeout_at};
use tracing::{error, info, warn};

use super::recorder::Recorder;
use crate::counts::Counters;
use crate::decoder::then::DecodeWorker;
use crate::{Subscription, Supervisor};

/// A stream is gathered for this long between writes. With a [`TICK`] and a block, that is the most that a crash costs.
const GATHER: Duration = Duration::from_millis(700);
/// Writes fall on multiples of this, so that one wake serves many files.
const TICK: Duration = Duration::from_millis(50);
/// A write does not wait once so many bytes have gathered. `ozyd process` takes few enough to stay in the cache.
const LIVE_BATCH_BYTES: usize = 1 << 20;
const PROCESS_BATCH_BYTES: usize = 32 << 10;
/// Between two tries at a disk that is full or failing.
const RETRY: Duration = Duration::from_secs(2);
/// A write that takes this long is reported while it lasts.
const STALL: Duration = Duration::from_secs(5);
/// Without samples, `keep` is applied and a picture is caught up this often.
const IDLE: Duration = Duration::from_secs(5);

/// All of a file output but its queue.
pub struct Writing {
    pub recorder: Recorder,
    pub decoder: Option<DecodeWorker>,
    pub supervisor: Supervisor,
    /// That of its disk.
    pub device: u64,
    /// After a reload, the output that had the same path holds this until it has left its slot.
    pub turn: Option<Arc<Mutex<()>>>,
    /// Gets [`Recorder::closed_before`], and is dropped when the last file is closed.
    pub progress: Option<watch::Sender<Option<Timestamp>>>,
}

impl Writing {
    pub async fn run(self, subscription: Subscription) -> io::Result<()> {
        let Self { recorder, decoder, supervisor, device, turn, progress } = self;
        let (threads, counters, live) = (supervisor.threads_of(device), recorder.counters.clone(), recorder.live);
        let subscription = subscription.in_batches_of(if live { LIVE_BATCH_BYTES } else { PROCESS_BATCH_BYTES });
        let write = async {
            let _turn = match &turn {
                Some(turn) => Some(turn.lock().await),
                None => None,
            };
            let writing = threads.clone().spawn(write(recorder, subscription, progress));
            if live { reporting_stalls(writing, &counters).await } else { writing.await }
        };
        let decode = async {
            if let Some(decoder) = decoder {
                decoder.run().await;
            }
            Ok(())
        };
        let (mut recorder, ()) = tokio::try_join!(write, decode)?;
        let tidy = async move {
            recorder.prune();
            recorder.store.tidy();
        };
        threads.spawn(tidy).await;
        Ok(())
    }
}

async fn write(
    mut recorder: Recorder,
    subscription: Subscription,
    progress: Option<watch::Sender<Option<Timestamp>>>,
) -> io::Result<Recorder> {
    let (mut frames, mut trouble) = (Vec::new(), WriteFailures::default());
    // The first write comes soon, so that a path which cannot be written shows at once.
    let (mut due, mut busy_at, mut has_begun) = (Instant::now() + TICK, Instant::now(), false);
    loop {
        progress.iter().for_each(|progress| _ = progress.send_replace(recorder.closed_before()));
        timeout_at(next_tick(due).into(), subscription.filled()).await.ok();
        let taken_at = Instant::now();
        if !subscription.take(&mut frames) {
            break;
        }
        has_begun |= !frames.is_empty() || taken_at - busy_at > GATHER;
        due = taken_at + if has_begun { GATHER } else { TICK };
        if frames.is_empty() {
            if taken_at - busy_at >= IDLE {
                busy_at = taken_at;
                on_the_disk(&mut recorder, Recorder::idle).or_else(|error| trouble.note(Err(error), &recorder))?;
            }
        } else if trouble.tried_at.is_some_and(|then| then.elapsed() < RETRY) {
            recorder.skip(&frames);
        } else {
            busy_at = taken_at;
            let written = on_the_disk(&mut recorder, |recorder| recorder.write(&frames));
            trouble.note(written, &recorder)?;
            // A decoder is waiting for the end of a slot.
            due = recorder.left_of_slot().map_or(due, |left| due.min(taken_at + left));
        }
    }
    on_the_disk(&mut recorder, Recorder::end).or_else(|error| trouble.note(Err(error), &recorder))?;
    if let lost @ 1.. = recorder.counters.lock().lost_samples {
        let (owner, seconds) = (&recorder.track.owner, recorder.track.seconds(lost));
        warn!("{owner}: in all, {lost} samples ({seconds:.1} s) were not recorded");
    }
    Ok(recorder)
}

fn next_tick(time: Instant) -> Instant {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    *FIRST
        + Duration::from_nanos((time.duration_since(*FIRST).as_nanos() as u64).next_multiple_of(TICK.as_nanos() as u64))
}

/// Lets others see for how long `work` has been blocked.
fn on_the_disk<T>(recorder: &mut Recorder, work: impl FnOnce(&mut Recorder) -> T) -> T {
    recorder.counters.lock().writing_since = Some(Instant::now());
    let outcome = work(recorder);
    let mut counts = recorder.counters.lock();
    let taken = counts.writing_since.take().map_or(Duration::ZERO, |since| since.elapsed());
    if std::mem::take(&mut counts.is_stall_reported) {
        counts.paused = counts.log_paused;
        info!(target: RECURRING, "{}: the disk answered after {taken:.1?}", counts.owner);
    }
    outcome
}

async fn reporting_stalls<T>(writing: impl Future<Output = T>, counters: &Counters) -> T {
    let (mut writing, mut patience) = (pin!(writing), STALL);
    loop {
        if let Ok(outcome) = timeout(patience, &mut writing).await {
            return outcome;
        }
        let mut counts = counters.lock();
        let blocked = counts.writing_since.map_or(Duration::ZERO, |since| since.elapsed());
        patience = STALL.checked_sub(blocked).unwrap_or(STALL);
        if blocked > STALL && !std::mem::replace(&mut counts.is_stall_reported, true) {
            counts.paused = true;
            error!("{}: the disk has not answered for {STALL:?}; samples are lost if this lasts", counts.owner);
        }
    }
}

#[derive(Default)]
struct WriteFailures {
    /// Of the last try, if it failed.
    tried_at: Option<Instant>,
    failures: Tally,
    reported: bool,
}

impl WriteFailures {
    /// Only an output that is not live passes the error on.
    fn note(&mut self, written: io::Result<()>, recorder: &Recorder) -> io::Result<()> {
        let (owner, mut counts) = (&recorder.track.owner, recorder.counters.lock());
        let lost = recorder.track.seconds(counts.lost_samples);
        counts.paused = written.is_err() || counts.log_paused;
        drop(counts);
        self.tried_at = written.is_err().then(Instant::now);
        match written {
            Err(error) if !recorder.live => return Err(io::Error::new(error.kind(), format!("{owner}: {error}"))),
            Err(error) if self.failures.add(1, Instant::now()).is_some() => {
                self.reported = true;
                error!("{owner}: {error}; recording is paused until the disk can be written ({lost:.1} s lost)");
            }
            Ok(()) if std::mem::take(&mut self.reported) => {
                info!(target: RECURRING, "{owner}: recording again; {lost:.1} s have been lost so far");
            }
            _ => {}
        }
        Ok(())
    }
}
