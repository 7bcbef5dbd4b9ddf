//! Gives each slot in its turn to a decoder on this machine, or to the farm.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use ozyd_outputs::{Permit, PoolUser, Supervisor};
use ozyd_runtime::SlotResult;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, watch};
use tokio::time::{interval, sleep};
use tracing::warn;

use crate::decoder::{self, DecoderTask, Depth, Printed};
use crate::farm::Farm;
use crate::queue::SlotQueue;
use crate::slot::{Slot, SlotBacklog};
use crate::storer::Storer;

/// Slots end together, and the first to arrive must not always be the first to be decoded.
const GATHER: Duration = Duration::from_millis(50);
/// A run that has taken this long may have hung, and no longer keeps others waiting.
const LONG_RUN: Duration = Duration::from_secs(10);
/// Slots wait so long for a farm, whose server or only worker may be restarting.
const FARM_PATIENCE: Duration = Duration::from_secs(180);
/// A batch fails once its slots have had no decoder anywhere for this long.
const BATCH_PATIENCE: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_secs(1);

/// Where slots can be decoded.
#[derive(Clone, Default)]
pub struct Decoders {
    pub farm: Option<Arc<Farm>>,
    pub are_installed: bool,
}

pub struct Dispatcher {
    pub decoders: watch::Sender<Decoders>,
    pub backlog: SlotBacklog,
    pub storer: Storer,
    pub is_live: bool,
    supervisor: Supervisor,
    queue: Mutex<SlotQueue>,
    filled: Notify,
    is_stopped: AtomicBool,
}

/// The right to have one slot decoded.
enum Turn<'a> {
    Here(Permit<'a>),
    Farm(Arc<Farm>, OwnedSemaphorePermit),
}

impl Decoders {
    fn has_workers(&self) -> bool {
        self.farm.as_ref().is_some_and(|farm| farm.answers() != Some(false))
    }

    fn are_here(&self) -> bool {
        self.farm.is_none() || self.are_installed && !self.has_workers()
    }
}

impl Dispatcher {
    pub fn new(storer: Storer, supervisor: Supervisor, is_live: bool) -> Self {
        let (decoders, backlog, filled, is_stopped) = Default::default();
        Self {
            decoders,
            backlog,
            storer,
            is_live,
            supervisor,
            queue: Mutex::new(SlotQueue::new(is_live)),
            filled,
            is_stopped,
        }
    }

    pub fn add(&self, slot: Slot) {
        if slot.audio.is_empty() {
            return self.storer.add(slot, SlotResult::Decoded, Some(Printed::default()));
        }
        let mut queue = self.queue.lock();
        if !self.is_stopped.load(Ordering::Relaxed) {
            queue.push(slot);
            self.filled.notify_one();
        }
    }

    /// Drops the slots that wait, and all that come.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        self.queue.lock().take_all();
    }

    /// It ends only by failing, and only in a batch.
    pub async fn run(&self) -> Result<()> {
        let (mut runs, mut ticks, mut had_decoders) = (FuturesUnordered::new(), interval(TICK), Instant::now());
        loop {
            let mut next = pin!(self.next_turn());
            let turn = loop {
                tokio::select! {
                    turn = &mut next => break turn,
                    Some(()) = runs.next() => {}
                    _ = ticks.tick() => self.give_up_waiting(&mut had_decoders, runs.is_empty())?,
                }
            };
            let next = self.queue.lock().pop(Instant::now());
            runs.extend(next.map(|(slot, depth)| self.decode(slot, depth, turn)));
        }
    }

    fn give_up_waiting(&self, had_decoders: &mut Instant, is_idle: bool) -> Result<()> {
        let (decoders, now) = (self.decoders.borrow().clone(), Instant::now());
        let patience = if decoders.are_here() { Duration::ZERO } else { FARM_PATIENCE };
        let late = self.queue.lock().take_too_late(patience, now);
        late.into_iter().for_each(|slot| self.storer.add(slot, SlotResult::Skipped, None));
        if self.is_live || decoders.are_here() || decoders.has_workers() || is_idle {
            *had_decoders = now;
        }
        ensure!(
            now - *had_decoders < BATCH_PATIENCE,
            "no worker has answered for {BATCH_PATIENCE:?}, and WSJT-X is not installed here"
        );
        Ok(())
    }

    /// Once a slot waits, and a decoder is free.
    async fn next_turn(&self) -> Turn<'_> {
        while self.queue.lock().is_empty() {
            self.filled.notified().await;
            if self.is_live {
                sleep(GATHER).await;
            }
        }
        let user =
            PoolUser { owner: "skimmer".into(), patience: self.is_live.then_some(LONG_RUN), last_timed_out: false };
        let mut reloads = self.decoders.subscribe();
        loop {
            let decoders = reloads.borrow_and_update().clone();
            let mut answers = decoders.farm.as_ref().map(|farm| farm.watch_answers());
            let turn = async {
                match decoders.farm.clone().filter(|_| !decoders.are_here()) {
                    Some(farm) => Turn::Farm(farm.clone(), farm.room().await),
                    None => Turn::Here(self.supervisor.acquire(&user).await),
                }
            };
            let answered = async {
                match &mut answers {
                    Some(answers) => answers.changed().await,
                    None => pending().await,
                }
            };
            tokio::select! {
                turn = turn => return turn,
                _ = answered => {}
                _ = reloads.changed() => {}
            }
        }
    }

    async fn decode(&self, slot: Slot, depth: Depth, turn: Turn<'_>) {
        let (info, mode) = (&slot.info, slot.info.mode);
        let task = DecoderTask { mode, time: info.time, dial: info.dial, depth, timeout: slot.timeout };
        let known_calls = match mode.is_beacon() {
            true => self.storer.store.with(move |store| store.known_calls(mode)).await.unwrap_or_default(),
            false => Vec::new(),
        };
        let decoded = match turn {
            Turn::Here(_permit) => Some(decoder::decode(task, slot.audio.clone(), known_calls).await),
            Turn::Farm(farm, room) => {
                let take_back = || {
                    let decoders = self.decoders.borrow().clone();
                    let is_replaced = decoders.farm.as_ref().is_none_or(|present| !Arc::ptr_eq(present, &farm));
                    let is_too_late = self.queue.lock().is_too_late(&slot, FARM_PATIENCE, Instant::now());
                    is_replaced || is_too_late || decoders.are_here()
                };
                farm.decode(task, slot.audio.clone(), known_calls, room, take_back).await
            }
        };
        match decoded {
            Some(Ok(printed)) => {
                let result = if depth == Depth::Full { SlotResult::Decoded } else { SlotResult::Shallow };
                self.storer.add(slot, result, Some(printed));
            }
            Some(Err(cause)) => {
                let cause = cause.replace(char::is_control, " ");
                warn!("skimmer.{}: {} {mode} at {} is not decoded: {cause:.500}", slot.skimmer, info.band, info.time);
                self.storer.add(slot, SlotResult::Failed, None);
            }
            None if self.queue.lock().is_too_late(&slot, FARM_PATIENCE, Instant::now()) => {
                self.storer.add(slot, SlotResult::Skipped, None);
            }
            None => self.add(slot),
        }
    }
}
