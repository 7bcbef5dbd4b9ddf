//! Feeds a recorder from its queue, off the runtime's threads, and sees it through a disk's troubles.

use std::io;
use std::time::{Duration, Instant};

use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tracing::{error, info, warn};

use super::recorder::Recorder;
use crate::Subscription;
use crate::decoder::then::DecodeWorker;
use ozyd_diagnostics::{RECURRING, Tally};

/// A live stream is gathered for this long between writes, which is the most that a crash can cost.
const GATHER: Duration = Duration::from_millis(200);
/// Between two tries at a disk that is full or failing.
const RETRY: Duration = Duration::from_secs(2);
/// A write that takes this long is reported while it lasts.
const STALL: Duration = Duration::from_secs(5);
/// Without samples, `keep` is applied and a picture is caught up this often.
const IDLE: Duration = Duration::from_secs(5);

pub async fn record(recorder: Recorder, subscription: Subscription, worker: Option<DecodeWorker>) -> io::Result<()> {
    let decode = async {
        if let Some(worker) = worker {
            worker.run().await;
        }
        Ok(())
    };
    let (recorder, ()) = tokio::try_join!(write(recorder, subscription), decode)?;
    off_thread(recorder, Recorder::prune).await.map(drop)
}

async fn write(mut recorder: Recorder, subscription: Subscription) -> io::Result<Recorder> {
    let (mut frames, mut trouble, live) = (Vec::new(), WriteFailures::default(), recorder.live);
    loop {
        match timeout(IDLE, subscription.next(&mut frames)).await {
            Ok(false) => break,
            Ok(true) if trouble.tried_at.is_some_and(|then| then.elapsed() < RETRY) => recorder.skip(&frames),
            Ok(true) => {
                let written;
                (recorder, (written, frames)) = off_thread(recorder, move |it| (it.write(&frames), frames)).await?;
                trouble.note(written, &recorder)?;
            }
            Err(_) => {
                let saved;
                (recorder, saved) = off_thread(recorder, Recorder::idle).await?;
                saved.or_else(|error| trouble.note(Err(error), &recorder))?;
            }
        }
        if live {
            sleep(GATHER).await;
        }
    }
    let (recorder, ended) = off_thread(recorder, Recorder::end).await?;
    ended.or_else(|error| trouble.note(Err(error), &recorder))?;
    if let lost @ 1.. = recorder.counters.lock().lost_samples {
        let (owner, seconds) = (&recorder.track.owner, recorder.track.seconds(lost));
        warn!("{owner}: in all, {lost} samples ({seconds:.1} s) were not recorded");
    }
    Ok(recorder)
}

async fn off_thread<T: Send + 'static>(
    mut recorder: Recorder,
    work: impl FnOnce(&mut Recorder) -> T + Send + 'static,
) -> io::Result<(Recorder, T)> {
    let (counters, live) = (recorder.counters.clone(), recorder.live);
    counters.lock().writing_since = Some(Instant::now());
    let mut working = spawn_blocking(move || {
        let outcome = work(&mut recorder);
        recorder.counters.lock().writing_since = None;
        (recorder, outcome)
    });
    match timeout(STALL, &mut working).await {
        Ok(done) => Ok(done?),
        Err(_) if !live => Ok(working.await?),
        Err(_) => {
            let (owner, started) = (counters.lock().owner.clone(), Instant::now() - STALL);
            error!("{owner}: the disk has not answered for {STALL:?}; samples are lost if this lasts");
            counters.lock().paused = true;
            let done = working.await?;
            let mut counts = counters.lock();
            counts.paused = counts.log_paused;
            info!(target: RECURRING, "{owner}: the disk answered after {:.1?}", started.elapsed());
            Ok(done)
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
                error!("{owner}: {error}; recording is paused until a new file can be written ({lost:.1} s lost)");
            }
            Ok(()) if std::mem::take(&mut self.reported) => {
                info!(target: RECURRING, "{owner}: recording again; {lost:.1} s have been lost so far");
            }
            _ => {}
        }
        Ok(())
    }
}
