//! A client's end of its own chain or view.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use jiff::Timestamp;
use ozyd_dsp::{Hz, PlanError};
use ozyd_outputs::gain_log::GainLog;
use ozyd_outputs::tcp::MAX_PAYLOAD_BYTES;
use ozyd_outputs::{Publisher, StreamInfo, Subscription, WhenFull};
use ozyd_sources::ReceiverId;

use crate::access::give_way;
use crate::cost::{Cost, backlog};
use crate::numbering::opening;
use crate::placement::{Beginning, Search};
use crate::plan::Plan;
use crate::stream::{Change, StreamOutput};
use crate::{ChainState, Client, Refusal, Request, Source, Stream, Wanted};

/// Dropping it closes the stream.
pub struct StreamReader {
    client: Client,
    stream: Arc<Stream>,
    request: Request,
    subscription: Subscription,
    tuned_at: TunedAt,
    gains: GainLog,
}

/// What the last tuning came to. It holds no source, whose ring would otherwise outlast a restart.
struct TunedAt {
    receiver: (ReceiverId, Hz),
    first_sample: Option<(u64, Timestamp)>,
}

impl StreamReader {
    /// The caller holds the station's planning lock.
    pub(crate) fn open(client: &Client, request: Request, beginning: Beginning) -> Result<Self, Refusal> {
        let plan = plan(client, &request, &beginning, None)?;
        let stream = Stream::new(client.station(), Some(client.clone()), &plan.info);
        client.station().add_opened(&stream);
        client.add_stream(&stream);
        let (subscription, gains) = connect(&stream, &request, &plan.info);
        let tuned_at = run(&stream, &request, plan, Change::Afresh)?;
        client.station().close_streams_beside_windows();
        Ok(Self { client: client.clone(), stream, request, subscription, tuned_at, gains })
    }

    /// Changes anything about it. If that is refused, it goes on as it was.
    ///
    /// A live chain that keeps its rate and format goes on at the old frequency up to the first sample at the new one,
    /// which has the phase-break flag. Otherwise what was still queued is dropped.
    pub async fn retune(&mut self, request: Request) -> Result<(), Refusal> {
        let request = self.client.permit(request)?;
        let beginning = Beginning::of(&request, self.client.sources()).await;
        let _planning = self.client.wait_to_plan().await;
        let plan = plan(&self.client, &request, &beginning, Some(&self.stream))?;
        let wire = |request: &Request| (request.id, request.format, request.framing, request.rewind.is_some());
        let keeps_queue = wire(&request) == wire(&self.request)
            && request.rewind.is_none()
            && plan.can_follow(&self.stream.info())
            && matches!(request.wanted, Wanted::Chain(_))
            && self.stream.source().is_some_and(|source| Arc::ptr_eq(&source, &plan.placement.source));
        if !keeps_queue {
            (self.subscription, self.gains) = connect(&self.stream, &request, &plan.info);
        }
        self.tuned_at = run(&self.stream, &request, plan, if keeps_queue { Change::Asked } else { Change::Afresh })?;
        self.request = request;
        self.client.close_streams_left_behind();
        self.client.station().close_streams_beside_windows();
        Ok(())
    }

    /// Replaces `frames` with all that are queued, waiting for one if need be; [`ozyd_protocols::frame::split`] takes
    /// them apart. An error ends the stream. Nothing is lost if the future is dropped.
    pub async fn next(&self, frames: &mut Vec<u8>) -> Result<(), Refusal> {
        let cause = || self.stream.ending.borrow().as_ref().map_or(Refusal::Ended, |ending| ending.cause.clone());
        tokio::select! {
            biased;
            refusal = self.lost() => Err(refusal),
            more = self.subscription.next(frames) => {
                self.client.0.traffic.read.fetch_add(frames.len() as u64, Ordering::Relaxed);
                if more { Ok(()) } else { Err(cause()) }
            }
        }
    }

    /// Returns once the stream has been taken away. Race a write that may block against this.
    pub async fn lost(&self) -> Refusal {
        let aborted = async {
            let mut endings = self.stream.ending.subscribe();
            let ending = endings.wait_for(|ending| ending.as_ref().is_some_and(|ending| ending.is_abrupt)).await;
            ending.ok().and_then(|ending| ending.clone()).map_or(Refusal::Ended, |ending| ending.cause)
        };
        tokio::select! {
            () = self.subscription.overflowed() => Refusal::TooSlow,
            cause = aborted => cause,
        }
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    /// What its frames say.
    pub fn info(&self) -> StreamInfo {
        self.stream.info()
    }

    pub fn chain(&self) -> Option<ChainState> {
        self.stream.chain()
    }

    /// `None` once the stream has been closed.
    pub fn source(&self) -> Option<Arc<Source>> {
        self.stream.source()
    }

    /// The receiver that it was last tuned on, and that receiver's centre.
    pub fn receiver(&self) -> (ReceiverId, Hz) {
        self.tuned_at.receiver
    }

    /// The radio's gain along a chain, which its frames do not carry.
    pub fn gains(&self) -> GainLog {
        self.gains.clone()
    }

    /// For a chain that starts in the past: the index and the time of its first sample.
    pub fn first_sample(&self) -> Option<(u64, Timestamp)> {
        self.tuned_at.first_sample
    }
}

impl Drop for StreamReader {
    fn drop(&mut self) {
        self.stream.abort(Refusal::Ended);
    }
}

/// Finds a receiver and room for `request`, perhaps in the place of a stream that runs.
fn plan(
    client: &Client,
    request: &Request,
    beginning: &Beginning,
    replacing: Option<&Arc<Stream>>,
) -> Result<Plan, Refusal> {
    let beside = |yielding: Option<&Arc<Stream>>| plan_beside(client, request, beginning, replacing, yielding);
    beside(None).or_else(|refused| give_way(client, refused, |guests| beside(Some(guests))))
}

/// It may take the room and the spare receiver of `yielding`, which is another client's.
fn plan_beside(
    client: &Client,
    request: &Request,
    beginning: &Beginning,
    replacing: Option<&Arc<Stream>>,
    yielding: Option<&Arc<Stream>>,
) -> Result<Plan, Refusal> {
    let check_room = |source: &Source, cost| {
        let room = |freed| client.station().check_room(source, cost, freed);
        room(replacing).or_else(|busy| yielding.map_or(Err(busy), |stream| room(Some(stream))))
    };
    let offered = client.sources();
    let is_meant = |source: &&Arc<Source>| request.source.as_ref().is_none_or(|name| *name == source.name);
    let sources: Vec<_> = offered.iter().filter(is_meant).cloned().collect();
    if sources.is_empty() {
        let names: Vec<_> = offered.iter().map(|source| source.name.as_str()).collect();
        return Err(PlanError::new("source", "there is no such source", format!("use {}", names.join(", "))).into());
    }
    let formats = request.wanted.formats();
    if !formats.contains(&request.format) {
        let names: Vec<_> = formats.iter().map(|format| format.name()).collect();
        let cause = format!("this stream cannot be sent as {}", request.format);
        return Err(PlanError::new("format", cause, format!("use one of {}", names.join(", "))).into());
    }
    if let Wanted::Chain(settings) = request.wanted {
        // A fast chain's filter takes long to design, so one that cannot fit anywhere is refused before that.
        let rate = Hz::new(settings.rate().into());
        client.check_rate(rate, replacing)?;
        let fits = sources.iter().map(|it| check_room(it, Cost::at_least(it, rate, request.format)));
        fits.reduce(Result::or).expect("there is a source")?;
    }

    let (tuning, movable) =
        (&request.tuning(), yielding.into_iter().chain(replacing).find_map(|stream| stream.placement()?.lease));
    Search { sources: &sources, tuning, held: client.leases(), movable }.run(beginning, |plan| {
        client.check_receiver(plan)?;
        client.check_rate(plan.work.rate(&plan.info), replacing)?;
        check_room(&plan.placement.source, Cost::of(plan, request.format))
    })
}

/// Gives the stream a new queue as its one output.
fn connect(stream: &Stream, request: &Request, info: &StreamInfo) -> (Subscription, GainLog) {
    let (mut publisher, gains) =
        (Publisher::new(info, request.format, request.framing, MAX_PAYLOAD_BYTES), GainLog::default());
    publisher.log_gain_in(gains.clone());
    let subscription =
        publisher.subscribers().subscribe(backlog(info, request.format), WhenFull::for_client(request.framing));
    let state = &mut *stream.state.lock();
    (state.outputs, state.info.id) = (vec![StreamOutput::new(publisher, None)], request.id);
    state.is_paced = request.rewind.is_some_and(|rewind| rewind.paced);
    (subscription, gains)
}

/// Runs the plan, and charges the stream for it.
fn run(stream: &Arc<Stream>, request: &Request, plan: Plan, change: Change) -> Result<TunedAt, Refusal> {
    let (placement, cost) = (plan.placement.clone(), Cost::of(&plan, request.format));
    stream.run(plan, change).inspect_err(|refusal| stream.close(refusal.clone()))?;
    let (earlier, since) = stream.cost();
    stream.state.lock().cost = (cost, if cost.time() > earlier.time() { Instant::now() } else { since });
    if placement.source.is_final() {
        stream.let_outputs_end();
    }
    let first = placement.past.map(|past| opening(&past, placement.source.geometry.rate, &stream.info(), None, 0));
    Ok(TunedAt { receiver: (placement.receiver, placement.center), first_sample: first.map(|it| (it.index, it.utc)) })
}
