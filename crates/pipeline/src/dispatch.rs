//! The dispatch thread: takes the engine's batches apart and feeds each stream's sinks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use ozyd_diagnostics::RECURRING;
use ozyd_engine::{Batch, StreamId};
use ozyd_ring::Ring;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tracing::{info, warn};

use super::gauges::ThreadMeter;
use super::handle::{Addition, Command, Handover};
use super::losses::Losses;
use super::noise::NoiseEstimates;
use super::replay::Join;
use super::route::{PreviousEnd, Route};
use super::workers::Workers;

/// The pace of silence in an outage.
const TICK: Duration = Duration::from_millis(20);
/// Time that passed beyond this between two ticks is not made up for, so silence never comes in a burst.
const LONGEST_TICK: Duration = Duration::from_millis(100);
/// Batches between two looks at the marks of unfinished rows.
const GATHER_EVERY: u64 = 8;
/// Chains of one stream that may be waiting for a handover.
const LONGEST_LINE: usize = 8;

pub(crate) enum Message {
    Batch(Batch),
    /// Until the next batch.
    Outage,
    /// Those that the engine has done its part of. Sent one by one, a crowd's would hold the engine up.
    Commands(Vec<Command>),
    /// The source's samples that some streams lack after a change of back end.
    Blanks(Vec<(StreamId, Range<u64>)>),
}

pub(crate) struct Dispatcher {
    source: String,
    ring: Arc<Ring>,
    /// A worker locks each route that it feeds. No two ever want the same one.
    routes: FxHashMap<StreamId, Mutex<Route>>,
    /// By the stream that is to take over; the oldest comes first.
    handovers: BTreeMap<StreamId, Handover>,
    /// Replays that have yet to catch up.
    joins: FxHashMap<StreamId, Vec<Join>>,
    noise: NoiseEstimates,
    workers: Workers,
    batches: u64,
    losses: Losses,
    /// Until the first batch.
    previous_end: Option<PreviousEnd>,
    /// The last tick, and the silence sent so far.
    outage: Option<(Instant, Duration)>,
}

impl Dispatcher {
    pub fn new(source: &str, ring: Arc<Ring>, noise: NoiseEstimates, workers: Workers) -> Self {
        Self {
            source: source.into(),
            losses: Losses::new(source, ring.totals()),
            previous_end: None,
            ring,
            routes: FxHashMap::default(),
            handovers: BTreeMap::new(),
            joins: FxHashMap::default(),
            noise,
            workers,
            batches: 0,
            outage: None,
        }
    }

    pub(crate) fn beginning_at(self, previous_end: Option<PreviousEnd>) -> Self {
        Self { previous_end, ..self }
    }

    /// Runs until the engine has gone. Its end drops every publisher, which ends their outputs.
    pub fn run(mut self, messages: &Receiver<Message>, recycle: &Sender<Batch>, mut meter: ThreadMeter) {
        let mut waited = Duration::ZERO;
        loop {
            meter.beat(waited);
            let idle_since = Instant::now();
            let message = messages.recv_timeout(if self.outage.is_some() { TICK } else { Duration::from_secs(1) });
            waited += idle_since.elapsed();
            match message {
                Ok(Message::Batch(batch)) => {
                    let started = Instant::now();
                    self.deliver(&batch);
                    meter.time_block(started);
                    recycle.try_send(batch).ok();
                }
                Ok(Message::Outage) if self.outage.is_none() => {
                    warn!("source.{}: an outage; nothing is computed or recorded until samples come", self.source);
                    self.outage = Some((Instant::now(), Duration::ZERO));
                }
                Ok(Message::Commands(commands)) => commands.into_iter().for_each(|command| self.obey(command)),
                Ok(Message::Blanks(blanks)) => {
                    for (stream, samples) in blanks {
                        self.routes.entry(stream).and_modify(|route| route.get_mut().blank(samples));
                    }
                }
                Ok(Message::Outage) | Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            self.keep_silence();
            self.losses.report(&self.ring, false);
        }
        let taken = self.joins.values_mut().flatten().filter_map(|join| Some(&mut join.taken.as_mut()?.route));
        self.routes
            .values_mut()
            .map(Mutex::get_mut)
            .chain(taken)
            .for_each(|route| route.finish(&self.ring, self.workers.scratch()));
        self.losses.report(&self.ring, true);
    }

    fn deliver(&mut self, batch: &Batch) {
        // A stop during an outage brings the last of the filters' output.
        if self.outage.take().is_some() && !self.ring.is_closed() {
            info!(target: RECURRING, "source.{}: the outage is over", self.source);
        }
        if let Some(previous_end) = self.previous_end.take() {
            self.routes.values_mut().map(Mutex::get_mut).for_each(|route| route.resume(previous_end, &self.ring));
        }
        if !self.joins.is_empty() {
            batch.chains().for_each(|(stream, index, _)| self.take_over_replays(stream, index));
        }
        let (block, routes, ring) = (batch.block(), &self.routes, &self.ring);
        self.workers.share_out(block.chain_count(), |positions, scratch| {
            for (stream, index, samples) in block.some_chains(positions) {
                routes.get(&stream).inspect(|route| route.lock().samples(ring, index, samples, scratch));
            }
        });
        while let Some(&stream) = self.handovers.keys().find(|&&stream| self.may_take_over(stream)) {
            self.hand_over(stream);
        }
        for (stream, index, values) in batch.rows() {
            self.take_over_replays(stream, index);
            if let Some(route) = self.routes.get_mut(&stream) {
                route.get_mut().row(&self.ring, index, values);
            } else if let Some(noise) = self.noise.row(&self.ring, stream, index, values) {
                self.routes.values_mut().map(Mutex::get_mut).for_each(|route| route.read_noise(noise));
            }
        }
        self.batches += 1;
        if self.batches.is_multiple_of(GATHER_EVERY) {
            self.routes.values_mut().map(Mutex::get_mut).for_each(|route| route.gather_marks(&self.ring));
        }
    }

    /// `stream`, and then each chain that is waiting to hand over to it. The last one has the sinks.
    fn line(&self, stream: StreamId) -> impl Iterator<Item = StreamId> {
        std::iter::successors(Some(stream), |later| Some(self.handovers.get(later)?.predecessor.stream))
    }

    /// A client that retunes faster than any of its chains can deliver must not fill the engine with them. So past a few,
    /// the new `route` takes the place of the last one in the line.
    fn shorten_line(&mut self, handover: &mut Handover, route: &mut Route) {
        let last = handover.predecessor.stream;
        if self.line(last).count() > LONGEST_LINE
            && let Some(earlier) = self.handovers.remove(&last)
        {
            (handover.predecessor, handover.keeps_count) =
                (earlier.predecessor, handover.keeps_count || earlier.keeps_count);
            route.sinks.extend(self.routes.remove(&last).into_iter().flat_map(|last| last.into_inner().sinks));
        }
    }

    /// Not before the chain that has the sinks has reached its first sample, which a longer filter does later.
    fn may_take_over(&self, stream: StreamId) -> bool {
        let holder = self.line(stream).last().and_then(|holder| self.routes.get(&holder));
        self.routes[&stream].lock().has_early_output()
            && !holder.is_some_and(|holder| holder.lock().has_more_to_deliver())
    }

    /// A chain may have been replaced again before it took over, so there can be a line of predecessors.
    fn hand_over(&mut self, stream: StreamId) {
        let Some(Handover { predecessor, frequency, keeps_count }) = self.handovers.remove(&stream) else { return };
        let line = std::iter::successors(Some(predecessor), |guard| {
            self.handovers.remove(&guard.stream).map(|earlier| earlier.predecessor)
        });
        let predecessors: Vec<_> =
            line.filter_map(|guard| self.routes.remove(&guard.stream)).map(Mutex::into_inner).collect();
        if let Some(route) = self.routes.get_mut(&stream) {
            route.get_mut().succeed(predecessors, frequency, keeps_count, &self.ring, self.workers.scratch());
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Add { stream, addition } => {
                let Addition { job, center, handover, first } = *addition;
                let mut route = Route::new(job, center, &self.ring);
                self.noise.iter().for_each(|noise| route.read_noise(noise));
                if let Some(mut handover) = handover {
                    self.shorten_line(&mut handover, &mut route);
                    self.routes.entry(handover.predecessor.stream).and_modify(|old| old.get_mut().stop_at(first));
                    self.handovers.insert(stream, handover);
                    route.await_sinks();
                }
                self.routes.insert(stream, route.into());
            }
            Command::Remove { stream } => drop((self.routes.remove(&stream), self.handovers.remove(&stream))),
            Command::Play { .. } | Command::ChangeBackend(_) => {}
            Command::Join(join) => self.joins.entry(join.stream).or_default().push(*join),
            Command::Attach { stream, sink } => {
                self.routes.entry(stream).and_modify(|route| route.get_mut().sinks.push(*sink));
            }
            Command::Detach { stream, sink } => {
                self.retain_joins(stream, |join| join.sink != sink);
                let detach = |route: &mut Mutex<Route>| route.get_mut().sinks.retain(|other| other.id != sink);
                match self.routes.get_mut(&stream) {
                    Some(route) => detach(route),
                    // Its stream has been replaced.
                    None => self.routes.values_mut().for_each(detach),
                }
            }
        }
    }

    fn keep_silence(&mut self) {
        let Some((tick, sent)) = self.outage.filter(|(tick, _)| tick.elapsed() >= TICK) else { return };
        let now = Instant::now();
        let during = sent..sent + (now - tick).min(LONGEST_TICK);
        self.routes.values_mut().map(Mutex::get_mut).for_each(|route| route.silence(&during, self.workers.scratch()));
        self.outage = Some((now, during.end));
    }

    /// Takes on those replays of `stream` that need its sample or row `index` next.
    fn take_over_replays(&mut self, stream: StreamId, index: u64) {
        let mut replayed = Vec::new();
        self.retain_joins(stream, |join| join.take_at(index).map(|route| replayed.push(route)).is_none());
        for replayed in replayed {
            self.routes.entry(stream).and_modify(|route| route.get_mut().adopt(replayed));
        }
    }

    fn retain_joins(&mut self, stream: StreamId, stays: impl FnMut(&mut Join) -> bool) {
        let Some(joins) = self.joins.get_mut(&stream) else { return };
        joins.retain_mut(stays);
        if joins.is_empty() {
            self.joins.remove(&stream);
        }
    }
}
