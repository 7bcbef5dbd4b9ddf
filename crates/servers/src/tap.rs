//! A client's own chain or view.

use std::sync::Arc;
use std::time::Duration;

use ozyd_audio::{Meter, StagePlan};
use ozyd_config::{Request, Rewind, Wanted};
use ozyd_dsp::{Hz, PlanError, Planner};
use ozyd_outputs::{Publisher, Stream, Subscription, WhenFull};
use ozyd_pipeline::view::Rows;
use ozyd_pipeline::{Job, Past, Sink, SinkGuard, StreamGuard};

use crate::client::Charge;
use crate::planner::{Planned, Work};
use crate::seat::{Search, Seat};
use crate::site::Guest;
use crate::spare::Lease;
use crate::{Refusal, Site};

/// How far a client may fall behind, beyond what the kernel buffers.
const BACKLOG: Duration = Duration::from_secs(2);
/// Fast streams get less, so that a stalled client holds no more than this twice over.
const BACKLOG_BYTES: f64 = (16 << 20) as f64;
const MAX_PAYLOAD_BYTES: usize = 1 << 20;

/// Dropping it closes the stream.
pub struct Tap {
    request: Request,
    stream: Stream,
    subscription: Subscription,
    running: Running,
    guest: Arc<Guest>,
    seat: Seat,
    charge: Charge,
}

enum Running {
    Chain {
        guard: StreamGuard,
        stage: Box<StagePlan>,
    },
    View {
        _sink: SinkGuard,
        _rows: Arc<StreamGuard>,
    },
    /// A chain that began in the past.
    Rewound {
        _sink: SinkGuard,
        guard: StreamGuard,
        stage: Box<StagePlan>,
    },
}

impl Tap {
    pub(crate) fn open(mut charge: Charge, request: Request) -> Result<Self, Refusal> {
        let (seat, Planned { stream, rate, work }) = plan(&charge, &request, None)?;
        let (subscription, running) = start(&seat, &request, &stream, work)?;
        charge.set(rate);
        Ok(Self { request, stream, subscription, running, guest: seat.site.admit(rate), seat, charge })
    }

    /// Changes anything about it. If that is refused, it goes on as it was.
    ///
    /// A chain that keeps its rate and format goes on at the old frequency up to the first sample at the new one,
    /// which has the phase-break flag. Otherwise what was still queued is dropped.
    pub async fn retune(&mut self, request: Request) -> Result<(), Refusal> {
        self.charge.client.take_turn().await;
        let (seat, Planned { stream, rate, work }) = plan(&self.charge, &request, self.seat.lease.clone())?;
        let fits = Stream { frequency: stream.frequency, ..self.stream.clone() } == stream
            && (request.format, request.framing) == (self.request.format, self.request.framing)
            && request.rewind.is_none()
            && Arc::ptr_eq(&seat.site, &self.seat.site);
        match (&mut self.running, work) {
            (Running::Chain { guard, stage }, Work::Chain { job, stage: new_stage }) if fits => {
                guard.replace(seat.site.next_id(), job, seat.movable_center(), stream.frequency);
                *stage = new_stage;
            }
            (_, work) => (self.subscription, self.running) = start(&seat, &request, &stream, work)?,
        }
        self.charge.set(rate);
        (self.guest, self.seat, self.request, self.stream) = (seat.site.admit(rate), seat, request, stream);
        Ok(())
    }

    /// Replaces `frames` with all that are queued, waiting for one if need be; [`ozyd_outputs::frame::split`] takes
    /// them apart. An error ends the stream. Nothing is lost if the future is dropped.
    pub async fn next(&self, frames: &mut Vec<u8>) -> Result<(), Refusal> {
        tokio::select! {
            biased;
            refusal = self.lost() => Err(refusal),
            more = self.subscription.next(frames) => if more { Ok(()) } else { Err(Refusal::Ended) },
        }
    }

    /// Returns once the stream has been taken away. Race a write that may block against this.
    pub async fn lost(&self) -> Refusal {
        let moved = async {
            let Some(lease) = &self.seat.lease else { return std::future::pending().await };
            lease.center.subscribe().wait_for(|&center| center != Some(self.seat.center)).await.ok();
        };
        tokio::select! {
            () = self.subscription.overflowed() => Refusal::TooSlow,
            () = self.evicted() => Refusal::Busy("the engine is overloaded, and configured chains come first".into()),
            () = moved => Refusal::Moved,
        }
    }

    /// Returns once the engine needs the room.
    pub(crate) async fn evicted(&self) {
        self.guest.evicted.notified().await;
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    /// What its frames say.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    pub fn site(&self) -> &Arc<Site> {
        &self.seat.site
    }

    /// The receiver that it runs on, and that receiver's centre.
    pub fn receiver(&self) -> (usize, Hz) {
        (self.seat.receiver, self.seat.center)
    }

    /// A chain's settings in force, and its level.
    pub fn chain(&self) -> Option<(&StagePlan, &Meter)> {
        match &self.running {
            Running::Chain { stage, guard } | Running::Rewound { stage, guard, .. } => Some((stage, guard.meter()?)),
            Running::View { .. } => None,
        }
    }
}

fn plan(charge: &Charge, request: &Request, movable: Option<Arc<Lease>>) -> Result<(Seat, Planned), Refusal> {
    let client = &charge.client;
    let sites: Vec<_> =
        client.sites().filter(|site| request.source.as_ref().is_none_or(|name| *name == site.name)).collect();
    if sites.is_empty() {
        let names: Vec<_> = client.sites().map(|site| site.name.as_str()).collect();
        return Err(PlanError::new("source", "there is no such source", format!("use {}", names.join(", "))).into());
    }
    let formats = request.wanted.formats();
    if !formats.contains(&request.format) {
        let names: Vec<_> = formats.iter().map(|format| format.name()).collect();
        let cause = format!("this stream cannot be sent as {}", request.format);
        return Err(PlanError::new("format", cause, format!("use one of {}", names.join(", "))).into());
    }
    if let Wanted::Chain(settings) = request.wanted {
        charge.allows(Hz::new(settings.rate().into()))?;
    }

    let (receiver, frequency, wanted) = (request.receiver.as_deref(), request.frequency, &request.wanted);
    let start = request.rewind.map(|rewind| rewind.start);
    let search = Search { sites, receiver, frequency, wanted, start, held: client.leases(), movable };
    let (seat, mut planned) = search.run(|site, planned| {
        charge.allows(planned.rate)?;
        if planned.rate > charge.rate() { site.has_room() } else { Ok(()) }
    })?;
    seat.lease.iter().for_each(|lease| client.hold(lease));
    planned.stream.id = request.id;
    Ok((seat, planned))
}

fn start(seat: &Seat, request: &Request, stream: &Stream, work: Work) -> Result<(Subscription, Running), Refusal> {
    let (site, center) = (&seat.site, seat.movable_center());
    let mut publisher = Publisher::new(stream, request.format, request.framing, MAX_PAYLOAD_BYTES);
    publisher.calibrate(site.dbm_offset);
    let may_skip = !request.framing.is_bare();
    let backlog = BACKLOG.min(Duration::from_secs_f64(BACKLOG_BYTES / stream.bytes_per_second(request.format)));
    let subscription =
        publisher.subscribers().subscribe(backlog, if may_skip { WhenFull::Skip } else { WhenFull::Disconnect });
    if let Some(rewind) = request.rewind {
        return Ok((subscription, start_in_the_past(seat, rewind, publisher, work)?));
    }
    let running = match work {
        Work::Chain { job, stage } => {
            Running::Chain { guard: site.handle.add_with(site.next_id(), job, center, publisher), stage }
        }
        Work::View(rows, pixels) => {
            let rows = match rows {
                Rows::Shared(spec) => site.shared_spectrum(spec, center)?,
                Rows::Own(zoom) => Arc::new(site.handle.add_while(site.next_id(), Job::Zoom(zoom), center)),
            };
            Running::View { _sink: rows.attach_sink(Sink::new(publisher, Some(pixels))), _rows: rows }
        }
    };
    Ok((subscription, running))
}

fn start_in_the_past(seat: &Seat, rewind: Rewind, publisher: Publisher, work: Work) -> Result<Running, Refusal> {
    let (site, center) = (&seat.site, seat.movable_center());
    let (start, joins) = (site.index_of(rewind.start)?, center.is_none() || seat.lease.is_some());
    let add = |job: &Job| site.handle.add_while(site.next_id(), job.clone(), center);
    let replay = |job, pixels, live: &StreamGuard| {
        let past = Past { job, start, paced: rewind.paced, center, joins };
        let started = site.history.replay(past, Sink::new(publisher, pixels), live);
        started.map_err(|error| Refusal::Busy(format!("cannot start a replay: {error}")))
    };
    let (rows, job, pixels) = match work {
        Work::Chain { job, stage } => {
            let guard = add(&job);
            return Ok(Running::Rewound { _sink: replay(job, None, &guard)?, guard, stage });
        }
        Work::View(Rows::Own(zoom), pixels) => {
            let job = Job::Zoom(zoom);
            (Arc::new(add(&job)), job, pixels)
        }
        Work::View(Rows::Shared(spec), pixels) => {
            let plan = tokio::task::block_in_place(|| Planner::new(site.geometry).spectrum(&spec))?;
            (site.shared_spectrum(spec, center)?, Job::Spectrum(plan), pixels)
        }
    };
    Ok(Running::View { _sink: replay(job, Some(pixels), &rows)?, _rows: rows })
}
