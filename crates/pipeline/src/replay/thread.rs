//! A replay's thread, which gives way to everything that is live.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use ozyd_dsp::Geometry;
use ozyd_engine::{Batch, CpuBackend, Engine, Step, StreamId, with_workers};
use ozyd_outputs::Subscribers;
use ozyd_ring::{OUTAGE_AFTER, Reader, Ring};
use parking_lot::Mutex;

use super::feed::{Feed, Listening};
use super::join::{Offer, Shared};
use super::{Replay, ReplayEnd, Replayer};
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
    feed: Feed,
    ring: Arc<Ring>,
    geometry: Geometry,
    handle: Handle,
    shared: Arc<Shared>,
    stream: StreamId,
    readers: Subscribers,
    takes_silence: bool,
    lane: &'static Mutex<()>,
    joins: bool,
    /// For a paced replay: when it began.
    pace: Option<Instant>,
    /// The source's time since its index 0, less the time into the replay. It is in seconds, and may be negative.
    offset: f64,
    waited_for_reader: Option<Instant>,
    scratch: Scratch,
}

pub(super) fn start(replayer: &Replayer, replay: Replay, sink: Sink, handle: Handle) -> io::Result<Arc<Shared>> {
    let (geometry, programs) = (replayer.geometry, replayer.programs.clone());
    let Replay { job, cursor, start, lead_in, breaks_phase, until, paced, center, ends_with_center, joins, on_end } =
        replay;
    let (receiver, filter) = job.extent();
    let reach = filter + if let Job::Zoom(zoom) = &job { samples_in(zoom.window() / 2, &geometry) } else { 0 };
    let first = start.saturating_sub(reach + geometry.size as u64 + samples_in(RUN_UP, &geometry));
    let listening = Listening { receiver, center, watched_from: ends_with_center.then_some(start) };
    let (feed, ring) = Feed::new(cursor, &geometry, first, listening)?;

    let (mut route, readers, takes_silence) =
        (Route::new(job.clone(), None, &ring), sink.readers(), sink.takes_silence());
    route.sinks.push(sink);
    route.start_at(&ring, start);
    if breaks_phase {
        route.break_phase();
    }
    let offer = Mutex::new(Some(Offer { route, next: None, until }));
    let shared = Arc::new(Shared { offer, is_cancelled: false.into(), end: OnceLock::new() });
    let mut replay = ReplayThread {
        feed,
        ring: ring.clone(),
        geometry,
        handle,
        shared: shared.clone(),
        stream: StreamId::fresh(),
        readers,
        takes_silence,
        lane: &LANES[STARTED.fetch_add(1, Ordering::Relaxed) % LANES.len()],
        joins,
        pace: paced.then(Instant::now),
        offset: (start + reach) as f64 / geometry.rate.as_f64() - lead_in.1.as_secs_f64(),
        waited_for_reader: None,
        scratch: Scratch::default(),
    };
    let run = move || {
        replay.lead_in(lead_in)?;
        let mut engine = Engine::new(Reader::new(ring), geometry, Box::new(CpuBackend::new(geometry)));
        engine.start_at(first);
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
            self.wait_for_turn(self.time_of(engine.position()).as_secs_f64() - self.offset)?;
            if let Some(moved_at) = self.feed.fill(engine.position() + self.geometry.hop as u64) {
                self.shared.offer.lock().as_mut()?.end_at(moved_at);
            }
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
                    let mut reached = *next;
                    for (_, index, samples) in batch.chains() {
                        route.samples(&self.ring, index, samples, &mut self.scratch);
                        reached = Some(index + samples.len() as u64);
                    }
                    for (stream, index, values) in batch.rows() {
                        if stream == self.stream {
                            route.row(&self.ring, index, values);
                            reached = Some(index + 1);
                        } else if let Some(noise) = noise.row(&self.ring, stream, index, values) {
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
                    let until = self.shared.offer.lock().as_ref()?.until.unwrap_or(u64::MAX);
                    let during = self.time_of(samples.start.max(start))..self.time_of(samples.end.min(until));
                    self.keep_silence(during, self.offset)?;
                    if until <= samples.end {
                        return self.finish(&mut self.shared.offer.lock());
                    }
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
        let (until, newest) = (offer.take()?.until?, self.ring.totals().samples);
        let index = until.min(newest);
        self.shared
            .end
            .set(ReplayEnd { index, utc: self.ring.utc(index, self.ring.rate()), is_last: until > newest })
            .ok()
    }

    /// Until the client, the pace and the live engine allow what comes so many `seconds` into the replay.
    fn wait_for_turn(&mut self, seconds: f64) -> Option<()> {
        if self.readers.wait_for_room()? {
            self.waited_for_reader = Some(Instant::now());
        }
        while self.pace.is_some_and(|began| seconds > (began.elapsed() + HEAD_START).as_secs_f64()) {
            sleep(STEP);
            self.readers.wait_for_room()?;
        }
        if self.handle.gauges().delay() > LIVE_LAG {
            sleep(LIVE_LAG);
        }
        (!self.shared.is_cancelled.load(Ordering::SeqCst)).then_some(())
    }

    /// As on the air, a short gap is marked zeros and a long one is an outage.
    fn lead_in(&mut self, gap: (Timestamp, Duration)) -> Option<()> {
        if gap.1 > OUTAGE_AFTER {
            return self.keep_silence(Duration::ZERO..gap.1, 0.0);
        }
        self.in_steps(Duration::ZERO..gap.1, 0.0, |route, during, scratch| route.gap_before(gap, during, scratch))
    }

    /// Bare samples cannot tell of an outage, so they keep its length.
    fn keep_silence(&mut self, during: Range<Duration>, offset: f64) -> Option<()> {
        if self.takes_silence || self.pace.is_some() { self.in_steps(during, offset, Route::silence) } else { Some(()) }
    }

    /// Has `deliver` fill a stretch of time piece by piece. `offset` is that stretch's clock less the replay's.
    fn in_steps(
        &mut self,
        mut rest: Range<Duration>,
        offset: f64,
        deliver: impl Fn(&mut Route, &Range<Duration>, &mut Scratch),
    ) -> Option<()> {
        while !rest.is_empty() {
            self.wait_for_turn(rest.start.as_secs_f64() - offset)?;
            let piece = rest.start..rest.end.min(rest.start + STEP);
            deliver(&mut self.shared.offer.lock().as_mut()?.route, &piece, &mut self.scratch);
            rest.start = piece.end;
        }
        Some(())
    }

    /// Since the source's index 0.
    fn time_of(&self, index: u64) -> Duration {
        Duration::from_secs_f64(index as f64 / self.geometry.rate.as_f64())
    }
}
