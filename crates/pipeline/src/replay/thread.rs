//! A replay's thread, which gives way to everything that is live.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use ozyd_dsp::Geometry;
use ozyd_engine::{Batch, CpuBackend, Engine, Step, StreamId, with_workers};
use ozyd_outputs::Subscribers;
use ozyd_ring::{Reader, Ring};
use parking_lot::Mutex;

use super::join::{Offer, Shared};
use super::{Replay, Replayer};
use crate::job::samples_in;
use crate::noise::NoiseEstimates;
use crate::route::{Route, Scratch};
use crate::{Handle, Job, Sink};

/// Run unheard before the start, for the noise estimate, the AGC and a carrier loop to settle.
const RUN_UP: Duration = Duration::from_millis(600);
/// What a paced client gets at once, for its jitter buffer.
const HEAD_START: Duration = Duration::from_millis(300);
/// A client must have kept up for this long to join the live stream, which will not wait for it.
const KEPT_UP: Duration = Duration::from_millis(500);
/// While the live engine is this far behind, a replay rests that long after each block.
const LIVE_LAG: Duration = Duration::from_millis(200);
/// The pieces of an outage's silence, and the longest sleep.
const STEP: Duration = Duration::from_millis(20);
const NICENESS: i32 = 10;
/// A transform of this many points keeps one core busy.
const POINTS_A_WORKER: usize = 200_000;

/// A replay computes only while it holds its lane, so that all of them together leave a core free.
static LANES: LazyLock<Vec<Mutex<()>>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    (1..cores.max(2)).map(|_| Mutex::new(())).collect()
});
static STARTED: AtomicUsize = AtomicUsize::new(0);

struct ReplayThread {
    ring: Arc<Ring>,
    geometry: Geometry,
    handle: Handle,
    shared: Arc<Shared>,
    stream: StreamId,
    readers: Subscribers,
    lane: &'static Mutex<()>,
    joins: bool,
    /// For a paced replay: when it began, and how far the engine may go at that moment.
    pace: Option<(Instant, u64)>,
    waited_for_reader: Option<Instant>,
    scratch: Scratch,
}

pub(super) fn start(replayer: &Replayer, replay: Replay, sink: Sink, handle: Handle) -> io::Result<Arc<Shared>> {
    let (ring, geometry, programs) = (replayer.ring.clone(), replayer.geometry, replayer.programs.clone());
    let (Replay { job, start, until, paced, center, joins, on_end }, readers) = (replay, sink.readers());
    let (receiver, filter) = job.extent();
    let reach = filter + if let Job::Zoom(zoom) = &job { samples_in(zoom.window() / 2, &geometry) } else { 0 };
    let mut route = Route::new(job.clone(), None, &ring);
    route.sinks.push(sink);
    route.start_at(&ring, start);
    let offer = Mutex::new(Some(Offer { route, next: None, until }));
    let shared = Arc::new(Shared { offer, is_cancelled: false.into(), has_reached_its_end: false.into() });
    let mut replay = ReplayThread {
        ring: ring.clone(),
        geometry,
        handle,
        shared: shared.clone(),
        stream: StreamId::fresh(),
        readers,
        lane: &LANES[STARTED.fetch_add(1, Ordering::Relaxed) % LANES.len()],
        joins,
        pace: paced.then(|| (Instant::now(), start + reach + samples_in(HEAD_START, &geometry))),
        waited_for_reader: None,
        scratch: Scratch::default(),
    };
    let run = move || {
        let reader = Reader::trailing(ring, center.map(|center| (receiver, center)));
        let mut engine = Engine::new(reader, geometry, Box::new(CpuBackend::new(geometry)));
        engine.start_at(start.saturating_sub(reach + geometry.size as u64 + samples_in(RUN_UP, &geometry)));
        engine.combine(&programs);
        job.start(&mut engine, replay.stream);
        let measured = receiver..receiver + usize::from(matches!(job, Job::Chain { .. }));
        let noise = NoiseEstimates::start(&mut engine, &geometry, measured);
        replay.run(engine, noise, start)
    };
    thread::Builder::new().name("replay".into()).spawn(move || {
        // On Linux this is for the one thread, and those that it starts. Lowering a priority is never refused.
        rustix::process::nice(NICENESS).ok();
        if with_workers((geometry.size / POINTS_A_WORKER).clamp(1, LANES.len()), run).is_some() {
            on_end();
        }
    })?;
    Ok(shared)
}

impl ReplayThread {
    /// `Some` if it has come to [`Replay::until`]. `None` if the live stream has taken over, or nobody wants any more.
    fn run(&mut self, mut engine: Engine, mut noise: NoiseEstimates, start: u64) -> Option<()> {
        let mut batch = Batch::default();
        loop {
            self.wait_for_turn(engine.position())?;
            let lane = self.lane.lock();
            if self.shared.is_cancelled.load(Ordering::SeqCst) {
                return None;
            }
            match engine.step(Duration::ZERO).expect("the CPU back end does not fail") {
                Step::Block(block) => {
                    block.copy_into(&mut batch);
                    let mut offer = self.shared.offer.lock();
                    let Offer { route, next, until } = offer.as_mut()?;
                    let end = until.filter(|&end| end <= engine.position());
                    if end.is_some_and(|end| !route.end_at(&self.ring, end)) {
                        return self.finish(&mut offer);
                    }
                    engine.missing().for_each(|samples| route.blank(samples));
                    let mut reached = *next;
                    for (_, index, samples) in batch.chains() {
                        route.samples(&self.ring, index, samples, &mut self.scratch);
                        reached = Some(index + samples.len() as u64);
                    }
                    for (stream, index, values) in batch.rows() {
                        if stream == self.stream {
                            route.row(&self.ring, index, values);
                            reached = Some(index + 1);
                        } else if let Some(noise) =
                            noise.row(&self.ring, |samples| route.flags(&self.ring, samples), stream, index, values)
                        {
                            route.read_noise(noise);
                        }
                    }
                    let keeps_up = self.waited_for_reader.is_none_or(|then| then.elapsed() > KEPT_UP);
                    *next = reached.filter(|_| self.joins && keeps_up);
                }
                Step::Idle => {
                    drop(lane);
                    self.shared.offer.lock().as_ref()?;
                    sleep(STEP.min(self.geometry.block_time() / 2));
                }
                Step::Outage { samples } => {
                    drop(lane);
                    self.keep_silence(samples.start.max(start)..samples.end)?;
                }
                Step::End => {
                    let mut offer = self.shared.offer.lock();
                    offer.as_mut()?.route.finish(&self.ring, &mut self.scratch);
                    return self.finish(&mut offer);
                }
            }
        }
    }

    /// The offer stays locked meanwhile, so a guard never finds it gone without knowing why.
    fn finish(&self, offer: &mut Option<Offer>) -> Option<()> {
        offer.take()?.until.map(|_| self.shared.has_reached_its_end.store(true, Ordering::SeqCst))
    }

    /// Until the client, the pace and the live engine allow the samples from `position`.
    fn wait_for_turn(&mut self, position: u64) -> Option<()> {
        if self.readers.wait_for_room()? {
            self.waited_for_reader = Some(Instant::now());
        }
        while self.pace.is_some_and(|(began, allowed)| position > allowed + samples_in(began.elapsed(), &self.geometry))
        {
            sleep(STEP);
            self.readers.wait_for_room()?;
        }
        if self.handle.gauges().delay() > LIVE_LAG {
            sleep(LIVE_LAG);
        }
        (!self.shared.is_cancelled.load(Ordering::SeqCst)).then_some(())
    }

    /// Bare samples cannot tell of an outage, so they keep its length.
    fn keep_silence(&mut self, samples: Range<u64>) -> Option<()> {
        let step = samples_in(STEP, &self.geometry).max(1);
        let rate = self.geometry.rate.as_f64();
        for from in samples.clone().step_by(step as usize) {
            self.wait_for_turn(from)?;
            let [start, end] =
                [from, samples.end.min(from + step)].map(|index| Duration::from_secs_f64(index as f64 / rate));
            self.shared.offer.lock().as_mut()?.route.silence(&(start..end), &mut self.scratch);
        }
        Some(())
    }
}
