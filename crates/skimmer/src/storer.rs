//! Stores what has come of each slot, together with its reports, and removes what is old.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use ozyd_runtime::{Condition, Fault, Part, SlotResult};
use ozyd_spots::{Decode, SlotRecord};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::sleep;
use tracing::{debug, warn};

use crate::alarms::UNTIL_CLEARED;
use crate::decoder::{Printed, is_known_call};
use crate::monitor::Monitor;
use crate::report::Recipients;
use crate::slot::{BacklogShare, Slot};
use crate::store::SharedStore;

/// The slots that wait while the store fails.
const MOST_WAITING: usize = 20_000;
const STORED_AT_ONCE: usize = 200;
/// Of one slot. The busiest band has a quarter of this.
const MOST_DECODES: usize = 400;
const RETRY: Duration = Duration::from_secs(2);
const REMOVE_EVERY: Duration = Duration::from_secs(60);
const ALARM: &str = "store";

pub struct Storer {
    pub store: SharedStore,
    monitor: Arc<Monitor>,
    sender: mpsc::Sender<(SlotRecord, Finished)>,
    /// By skimmer.
    recipients: Mutex<HashMap<String, Recipients>>,
    keep: Mutex<Duration>,
}

/// What goes with a record, and is not stored.
pub struct Finished {
    skimmer: String,
    result: SlotResult,
    recipients: Recipients,
    _share: BacklogShare,
}

impl Storer {
    /// With what [`Self::run`] needs.
    pub fn new(
        store: SharedStore,
        monitor: Arc<Monitor>,
        keep: Duration,
    ) -> (Self, mpsc::Receiver<(SlotRecord, Finished)>) {
        let (sender, receiver) = mpsc::channel(MOST_WAITING);
        (Self { store, monitor, sender, recipients: Mutex::default(), keep: Mutex::new(keep) }, receiver)
    }

    /// Without `keep`, that stays as it is.
    pub fn configure(&self, recipients: HashMap<String, Recipients>, keep: Option<Duration>) {
        *self.recipients.lock() = recipients;
        keep.into_iter().for_each(|keep| *self.keep.lock() = keep);
    }

    /// Without anything `printed`, the slot still has its noise.
    pub fn add(&self, Slot { info, skimmer, share, .. }: Slot, result: SlotResult, printed: Option<Printed>) {
        let parse = |line| Decode::parse(line, info.mode, info.dial);
        let decodes = printed.as_ref().map(|it| it.text.lines().filter_map(parse).take(MOST_DECODES).collect());
        let mut learned_calls = printed.unwrap_or_default().learned_calls;
        learned_calls.retain(|line| is_known_call(line, info.mode));
        let recipients = self.recipients.lock().get(&skimmer).cloned().unwrap_or_default();
        let record = SlotRecord { slot: info, decodes, learned_calls, outboxes: recipients.outboxes.clone() };
        if self.sender.try_send((record, Finished { skimmer, result, recipients, _share: share })).is_err() {
            warn!("the spots of a slot are lost, since {MOST_WAITING} others already wait for the store");
        }
    }

    /// A live one never ends, and waits out a failing disk.
    pub async fn run(&self, mut receiver: mpsc::Receiver<(SlotRecord, Finished)>, is_live: bool) -> Result<()> {
        let mut received = Vec::new();
        while receiver.recv_many(&mut received, STORED_AT_ONCE).await > 0 {
            let (records, finished): (Vec<_>, Vec<_>) = received.drain(..).unzip();
            let records = Arc::new(records);
            let added = loop {
                let records = records.clone();
                match self.store.with(move |store| store.add(&records, Timestamp::now())).await {
                    Err(error) if is_live => warn!("{error:#}"),
                    added => break added?,
                }
                let fault = Fault::new("skimmer", Part::Skimmer, Condition::Paused, "spots cannot be stored");
                self.monitor.alarms.raise(ALARM, fault, UNTIL_CLEARED);
                sleep(RETRY).await;
            };
            self.monitor.alarms.clear(ALARM);
            self.store.additions.send_replace(());
            for ((SlotRecord { slot, outboxes, .. }, finished), added) in records.iter().zip(finished).zip(added) {
                let Finished { skimmer, result, recipients, .. } = &finished;
                debug!("skimmer.{skimmer}: {} {} at {}: {} spots", slot.band, slot.mode, slot.time, added.new);
                let is_withheld = !slot.is_on_air && outboxes.iter().any(|outbox| outbox.is_public);
                self.monitor.note(skimmer, slot, *result, &added, is_withheld);
                recipients.announce(&added.spots);
            }
        }
        Ok(())
    }

    async fn remove_old(&self) -> Result<()> {
        let keep = *self.keep.lock();
        while self.store.with(move |store| store.remove_old(keep, Timestamp::now())).await? {}
        Ok(())
    }

    /// It never ends.
    pub async fn remove_old_regularly(&self) -> Result<()> {
        loop {
            self.remove_old().await.unwrap_or_else(|error| warn!("cannot remove old spots: {error:#}"));
            let keep = *self.keep.lock();
            sleep(keep.clamp(RETRY, REMOVE_EVERY)).await;
        }
    }
}
