//! The daemon's side of the farm: it offers slots, and hands their audio to whichever worker asks.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use async_nats::jetstream::stream::Stream;
use async_nats::{Client, jetstream};
use bytes::Bytes;
use futures_util::StreamExt;
use ozyd_config::NatsAddress;
use ozyd_diagnostics::RECURRING;
use ozyd_runtime::{Condition, Fault, Part};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};
use tokio::time::sleep;
use tracing::{info, warn};

use super::link::{self, RETRY};
use super::protocol::{BEAT, JOBS, Job, JobRequest, JobStep, PIECE_BYTES, WORKERS, daemon_subject, json};
use crate::alarms::{Alarms, UNTIL_CLEARED};
use crate::chance::random;
use crate::decoder::{Decoded, DecoderTask};

/// Jobs that no worker has taken yet. The other slots stay in the daemon's own queue, which is fair between bands.
const MOST_UNTAKEN: usize = 8;
const ASK_EVERY: Duration = Duration::from_secs(1);
const ALARM: &str = "farm";

pub struct Farm {
    pub address: NatsAddress,
    alarms: Alarms,
    id: u64,
    jobs: AtomicU64,
    /// Whether any worker does. It is `None` until they have first been asked.
    answers: watch::Sender<Option<bool>>,
    /// While the server is there.
    link: watch::Sender<Option<(Client, Stream)>>,
    room: Arc<Semaphore>,
    offers: Mutex<HashMap<u64, Offer>>,
}

struct Offer {
    audio: Bytes,
    known_calls: Bytes,
    /// Until a worker has taken it.
    room: Option<OwnedSemaphorePermit>,
    /// When a worker last spoke of it.
    heard: Option<Instant>,
    result: oneshot::Sender<Decoded>,
}

impl Farm {
    pub fn new(address: NatsAddress, alarms: Alarms) -> Self {
        let (id, (jobs, answers, link, offers)) = (random(), Default::default());
        Self { address, alarms, id, jobs, answers, link, room: Arc::new(Semaphore::new(MOST_UNTAKEN)), offers }
    }

    pub fn answers(&self) -> Option<bool> {
        *self.answers.borrow()
    }

    pub fn watch_answers(&self) -> watch::Receiver<Option<bool>> {
        self.answers.subscribe()
    }

    /// Waits until another slot may be offered.
    pub async fn room(&self) -> OwnedSemaphorePermit {
        self.watch_answers().wait_for(Option::is_some).await.ok();
        self.room.clone().acquire_owned().await.expect("it is never closed")
    }

    /// Answers the workers, and keeps asking whether there are any. It never ends.
    pub async fn run(&self) -> Result<()> {
        let client = loop {
            match link::connect(&self.address).await {
                Ok(client) => break client,
                Err(error) => self.note_absence("the NATS server cannot be used", &error.to_string()),
            }
            sleep(RETRY).await;
        };
        let mut requests = client.subscribe(daemon_subject(self.id)).await?;
        let answering = async {
            while let Some(request) = requests.next().await {
                let answer = serde_json::from_slice(&request.payload).ok().and_then(|request| self.answer(request));
                if let Some(reply) = request.reply {
                    client.publish(reply, answer.unwrap_or_default()).await.ok();
                }
            }
        };
        tokio::join!(answering, self.keep_asking(&client));
        Ok(())
    }

    /// After [`Self::run`] has been dropped.
    pub fn close(&self) {
        self.link.send_replace(None);
        self.alarms.clear(ALARM);
    }

    /// Offers a slot until it is decoded. `None` if `take_back` has said so while no worker was at it.
    pub async fn decode(
        &self,
        task: DecoderTask,
        audio: Bytes,
        known_calls: Vec<String>,
        room: OwnedSemaphorePermit,
        take_back: impl Fn() -> bool,
    ) -> Option<Decoded> {
        let (id, (result, decoded)) = (self.jobs.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        let offer = Offer { audio, known_calls: json(&known_calls), room: Some(room), heard: None, result };
        self.offers.lock().insert(id, offer);
        let is_in_hand =
            || self.offers.lock().get(&id).is_none_or(|it| it.heard.is_some_and(|at| at.elapsed() < 2 * BEAT));
        let offering = async {
            let (job, mut place) = (json(&Job { daemon: self.id, id, task }), None);
            loop {
                if !is_in_hand() {
                    place = self.keep_queued(&job, place).await.ok().or(place);
                }
                sleep(BEAT).await;
            }
        };
        let taken_back = async {
            while is_in_hand() || !take_back() {
                sleep(RETRY).await;
            }
        };
        let decoded = tokio::select! {
            decoded = decoded => decoded.ok(),
            () = offering => None,
            () = taken_back => None,
        };
        self.offers.lock().remove(&id);
        decoded
    }

    /// Puts a job into the queue, unless it is still at its `place` there. Returns its place.
    async fn keep_queued(&self, job: &Bytes, place: Option<u64>) -> Result<u64> {
        let link = self.link.subscribe().wait_for(Option::is_some).await?.clone();
        let (client, queue) = link.expect("it has been waited for");
        if let Some(place) = place
            && queue.get_raw_message(place).await.is_ok_and(|queued| queued.payload == job)
        {
            return Ok(place);
        }
        Ok(jetstream::new(client).publish(JOBS, job.clone()).await?.await?.sequence)
    }

    /// Only the first result of a job counts, since the offer goes with it.
    fn answer(&self, JobRequest { id, step }: JobRequest) -> Option<Bytes> {
        let mut offers = self.offers.lock();
        let offer = offers.get_mut(&id)?;
        (offer.room, offer.heard) = (None, Some(Instant::now()));
        match step {
            JobStep::Take => Some(offer.known_calls.clone()),
            JobStep::Fetch(from) => Some(offer.audio.slice_ref(offer.audio.get(from..)?.chunks(PIECE_BYTES).next()?)),
            JobStep::Working => None,
            JobStep::Done(decoded) => offers.remove(&id)?.result.send(decoded).ok().and(None),
        }
    }

    async fn keep_asking(&self, client: &Client) {
        loop {
            let queue = link::work_queue(client).await;
            self.link.send_replace(queue.as_ref().ok().map(|queue| (client.clone(), queue.clone())));
            match queue {
                Err(error) => self.note_absence("the NATS server cannot be used", &format!("{error:#}")),
                Ok(_) if client.request(WORKERS, Bytes::new()).await.is_err() => {
                    self.note_absence("no worker answers", "start `ozyd worker` with that address");
                }
                Ok(_) if self.answers() == Some(true) => {}
                Ok(_) => {
                    self.answers.send_replace(Some(true));
                    self.alarms.clear(ALARM);
                    info!(target: RECURRING, "farm: workers answer on {}", self.address);
                }
            }
            sleep(ASK_EVERY).await;
        }
    }

    fn note_absence(&self, reason: &str, details: &str) {
        self.answers.send_if_modified(|answers| answers.replace(false) != Some(false));
        if self.alarms.raise(ALARM, Fault::new("farm", Part::Skimmer, Condition::Waiting, reason), UNTIL_CLEARED) {
            warn!("farm: {reason} at {}: {details}", self.address);
        }
    }
}
