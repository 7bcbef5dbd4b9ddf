//! Finishes each day once all its carriers have left it, and uploads it. What fails is tried again.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::civil::Date;
use jiff::tz::Offset;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::folder::Folder;
use super::{Series, Upload};
use crate::Supervisor;
use crate::consumer::Consumer;
use crate::counts::Counters;
use crate::disk::device_of;
use crate::file::{IfExists, Policy};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// The pause after a failure doubles from the first to the second.
const PAUSES: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(1800));
/// `ozyd process` tries an upload for this long.
const BATCH_PATIENCE: Duration = Duration::from_secs(30);

pub struct Finishing {
    series: Arc<Series>,
    /// Such as `chain.wwv`.
    owner: String,
    live: bool,
    if_exists: IfExists,
    supervisor: Supervisor,
    device: u64,
    counters: Counters,
    /// The days that the log has been told are not for the public server.
    withheld: Vec<Date>,
    /// The next try starts after this day, so that one which the server keeps refusing holds up no other.
    last_tried: Option<Date>,
}

impl Finishing {
    pub fn new(series: Arc<Series>, policy: Policy) -> Self {
        let owner = format!("chain.{}", series.settings.name);
        let counters = policy.supervisor.register(&owner, Consumer::File);
        counters.lock().contents = Some("grape");
        Self {
            live: policy.when_full.is_live(),
            if_exists: policy.if_exists,
            supervisor: policy.supervisor.clone(),
            device: device_of(&series.folder.root),
            counters,
            withheld: Vec::new(),
            last_tried: None,
            series,
            owner,
        }
    }

    /// Until every carrier has ended. A stop ends it at once, and the next start does what is left.
    pub async fn run(mut self) -> io::Result<()> {
        let (supervisor, live) = (self.supervisor.clone(), self.live);
        let outcome = tokio::select! {
            biased;
            () = supervisor.stopping() => Ok(()),
            outcome = async { if live { self.follow().await } else { self.finish_batch().await } } => outcome,
        };
        let tidied = if live { Ok(()) } else { self.on_the_disk(Folder::remove_unfinished).await };
        outcome.and(tidied).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", self.owner)))
    }

    async fn follow(&mut self) -> io::Result<()> {
        let (mut done_for, mut retry, mut pause) = (None, None, PAUSES.0);
        loop {
            let has_ended = timeout(LOOK_EVERY, self.carriers_end()).await.is_ok();
            let today = self.today();
            let is_due = today != done_for || !has_ended && retry.is_some_and(|retry| retry <= Instant::now());
            if let Some(today) = today.filter(|_| is_due) {
                done_for = Some(today);
                let finished = self.finish_before(today).await;
                let sent = self.upload().await;
                let unwritten = finished.is_err().then_some("its dataset cannot be written");
                self.counters.lock().trouble = unwritten.or(sent.is_err().then_some("its upload has failed"));
                (retry, pause) = match finished.and(sent) {
                    Ok(true) => (None, PAUSES.0),
                    Ok(false) => (Some(Instant::now() + PAUSES.0), pause),
                    Err(error) => {
                        warn!("{}: {error}; the next try is in {pause:?}", self.owner);
                        (Some(Instant::now() + pause), PAUSES.1.min(2 * pause))
                    }
                };
            }
            if has_ended {
                return Ok(());
            }
        }
    }

    /// The end of the input is the end of its last day.
    async fn finish_batch(&mut self) -> io::Result<()> {
        self.carriers_end().await;
        self.finish_before(Date::MAX).await?;
        let started = Instant::now();
        loop {
            match self.upload().await {
                Ok(true) => return Ok(()),
                Err(error) if started.elapsed() >= BATCH_PATIENCE => return Err(error),
                _ => sleep(PAUSES.0).await,
            }
        }
    }

    async fn carriers_end(&self) {
        let carriers = self.series.progress.lock().clone();
        for mut progress in carriers {
            while progress.changed().await.is_ok() {}
        }
    }

    /// The earliest day that any carrier may still add to.
    fn today(&self) -> Option<Date> {
        let earliest = self.series.progress.lock().iter().map(|progress| *progress.borrow()).min()??;
        Some(Offset::UTC.to_datetime(earliest).date())
    }

    /// One day that cannot be finished does not hold up the others.
    async fn finish_before(&self, today: Date) -> io::Result<()> {
        let (series, if_exists, owner) = (self.series.clone(), self.if_exists, self.owner.clone());
        let counters = self.counters.clone();
        let finish = move |folder: &Folder| {
            let days = Vec::from_iter(folder.unfinished_days().into_iter().filter(|&date| date < today));
            let _lock = (!days.is_empty()).then(|| folder.lock("finish", true)).transpose()?;
            let finish_one = |date| {
                let finished = folder.finish(date, &series.settings, if_exists)?;
                counters.lock().files += u64::from(finished.is_some());
                finished.inspect(|path| info!("{owner}: finished {}", path.display()));
                Ok(())
            };
            days.into_iter().map(finish_one).fold(Ok(()), io::Result::and)
        };
        self.on_the_disk(finish).await
    }

    /// Returns false if another output is at it.
    async fn upload(&mut self) -> io::Result<bool> {
        let series = self.series.clone();
        let Some(upload) = &series.settings.upload else { return Ok(true) };
        let look = |folder: &Folder| Ok(folder.lock("upload", false)?.map(|lock| (lock, folder.finished())));
        let Some((_lock, mut finished)): Option<_> = self.on_the_disk::<io::Result<_>>(look).await? else {
            return Ok(false);
        };
        finished.sort_by_key(|&(date, _)| Some(date) <= self.last_tried);
        for (date, mut receipt) in
            finished.into_iter().filter(|(_, receipt)| !receipt.sent_to.contains(&upload.to_string()))
        {
            if upload.takes(&receipt) {
                self.last_tried = Some(date);
                self.send(upload, date).await?;
                receipt.sent_to.push(upload.to_string());
                self.on_the_disk(move |folder| folder.note(date, &receipt)).await?;
            } else if !self.withheld.contains(&date) {
                self.withheld.push(date);
                warn!("{}: {date} is not uploaded, since not all of it is known to be from a live radio", self.owner);
            }
        }
        Ok(true)
    }

    async fn send(&self, upload: &Upload, date: Date) -> io::Result<()> {
        let name = Folder::dataset_name(date);
        let sent = upload.send(&self.series.folder.root, &name).await;
        sent.map_err(|error| io::Error::other(format!("cannot upload {name} to {upload}: {error}")))?;
        info!("{}: uploaded {name} to {upload}", self.owner);
        Ok(())
    }

    async fn on_the_disk<T: Send + 'static>(&self, work: impl FnOnce(&Folder) -> T + Send + 'static) -> T {
        let series = self.series.clone();
        self.supervisor.threads_of(self.device).spawn(async move { work(&series.folder) }).await
    }
}
