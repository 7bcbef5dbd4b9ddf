//! A worker: it takes jobs from the queue, for any daemon, and keeps nothing.

use std::num::NonZeroU16;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail};
use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::{AckKind, Message};
use async_nats::{Client, ConnectErrorKind, RequestErrorKind};
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::join_all;
use ozyd_config::NatsAddress;
use ozyd_diagnostics::RECURRING;
use ozyd_spots::DigitalMode;
use tokio::time::sleep;
use tracing::{debug, info, warn};

use super::link::{self, RETRY};
use super::protocol::{BEAT, Job, JobRequest, JobStep, SILENCE, WORKERS, daemon_subject, json};
use crate::decoder::{self, DecoderTask, find_decoders, remove_abandoned_folders};

const CONSUMER: &str = "workers";
/// Whatever a job asks for.
const LONGEST_RUN: Duration = Duration::from_secs(7200);

struct Worker {
    client: Client,
    /// It has the queue.
    is_ready: AtomicBool,
}

/// Runs up to `decoders` at once, for ever. It waits for a server that is not there, and fails if one refuses it.
pub async fn work(address: &NatsAddress, decoders: NonZeroU16) -> Result<()> {
    find_decoders([DigitalMode::Ft8, DigitalMode::Wspr])?;
    remove_abandoned_folders();
    let client = loop {
        match link::connect(address).await {
            Ok(client) => break client,
            Err(error) if error.kind() == ConnectErrorKind::AuthorizationViolation => {
                bail!("{address} refuses the login; give it as in nats://user:password@host:4222")
            }
            Err(error) => warn!("worker: waiting for {address}: {error}"),
        }
        sleep(2 * RETRY).await;
    };
    let (mut questions, worker) =
        (client.subscribe(WORKERS).await?, Worker { client, is_ready: AtomicBool::new(false) });
    let answering = async {
        while let Some(question) = questions.next().await {
            if let Some(reply) = question.reply.filter(|_| worker.is_ready.load(Ordering::Relaxed)) {
                worker.client.publish(reply, Bytes::new()).await.ok();
            }
        }
    };
    info!("worker: connected to {address}, with {decoders} decoders");
    tokio::join!(answering, join_all((0..decoders.get()).map(|_| worker.keep_taking_jobs())));
    Ok(())
}

impl Worker {
    async fn keep_taking_jobs(&self) {
        loop {
            if let Err(error) = self.take_jobs().await {
                self.is_ready.store(false, Ordering::Relaxed);
                warn!("worker: {error:#}");
            }
            sleep(RETRY).await;
        }
    }

    /// One at a time, so that none waits here while another worker is idle. It ends only by failing.
    async fn take_jobs(&self) -> Result<()> {
        let config = pull::Config { durable_name: Some(CONSUMER.into()), ack_wait: SILENCE, ..pull::Config::default() };
        let consumer = link::work_queue(&self.client).await?.get_or_create_consumer(CONSUMER, config).await?;
        if !self.is_ready.swap(true, Ordering::Relaxed) {
            info!(target: RECURRING, "ready");
        }
        loop {
            let next = consumer.batch().max_messages(1).expires(BEAT).messages().await?.next().await;
            let Some(message) = next.transpose().map_err(Error::from_boxed)? else {
                // A server that has lost the queue says nothing to a request for a job.
                consumer.get_info().await?;
                continue;
            };
            match serde_json::from_slice(&message.payload) {
                Ok(job) => tokio::select! {
                    done = self.work_on(job) => done.unwrap_or_else(|error| debug!("dropped a job: {error:#}")),
                    () = self.beat(job, &message) => {}
                },
                Err(error) => warn!(
                    "worker: dropped a job that makes no sense: {:.200}",
                    error.to_string().escape_debug().to_string()
                ),
            }
            // Whatever has come of it: a daemon that lacks the result offers the job again.
            message.ack().await.map_err(Error::from_boxed)?;
        }
    }

    async fn work_on(&self, job: Job) -> Result<()> {
        let task = DecoderTask { timeout: job.task.timeout.min(LONGEST_RUN), ..job.task };
        let known_calls = serde_json::from_slice(&self.fetch(job, JobStep::Take).await?)?;
        let mut audio = Vec::new();
        while audio.len() < 2 * task.mode.slot_samples() {
            audio.extend_from_slice(&self.fetch(job, JobStep::Fetch(audio.len())).await?);
        }
        let decoded = decoder::decode(task, audio.into(), known_calls).await;
        let has_failed = decoded.is_err();
        match &decoded {
            Ok(_) => debug!("decoded {} on {} Hz at {}", task.mode, task.dial, task.time),
            Err(cause) => warn!("worker: {}", cause.replace(char::is_control, " ")),
        }
        // After a restart of the server, the daemon may be back a little later than this worker.
        let (result, started) = (json(&JobRequest { id: job.id, step: JobStep::Done(decoded) }), Instant::now());
        while let Err(error) = self.client.request(daemon_subject(job.daemon), result.clone()).await {
            let patience = if error.kind() == RequestErrorKind::NoResponders { BEAT } else { 2 * SILENCE };
            if started.elapsed() > patience {
                return Err(error.into());
            }
            sleep(RETRY).await;
        }
        // A worker that fails at once, as with a full disk, would otherwise take most jobs away from the sound ones.
        if has_failed {
            sleep(SILENCE).await;
        }
        Ok(())
    }

    /// Fails for a stale job: one that has been done or taken back, or whose daemon has gone.
    async fn fetch(&self, job: Job, step: JobStep) -> Result<Bytes> {
        let answer = self.client.request(daemon_subject(job.daemon), json(&JobRequest { id: job.id, step })).await?;
        Some(answer.payload).filter(|answer| !answer.is_empty()).context("its daemon no longer wants it")
    }

    /// It never ends.
    async fn beat(&self, job: Job, message: &Message) {
        loop {
            sleep(BEAT).await;
            let request = json(&JobRequest { id: job.id, step: JobStep::Working });
            self.client.publish(daemon_subject(job.daemon), request).await.ok();
            message.ack_with(AckKind::Progress).await.ok();
        }
    }
}
