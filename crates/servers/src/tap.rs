//! A client's own chain or view.

use std::sync::Arc;
use std::time::Duration;

use ozyd_audio::StagePlan;
use ozyd_config::{Request, Wanted};
use ozyd_dsp::{Hz, PlanError};
use ozyd_outputs::tcp::{BACKLOG, MAX_PAYLOAD_BYTES};
use ozyd_outputs::{Publisher, Stream, Subscription, WhenFull};
use parking_lot::Mutex;

use crate::berth::{Berth, Running};
use crate::client::Charge;
use crate::guest::Guest;
use crate::planner::{Planned, Work};
use crate::seat::{Search, Seat};
use crate::spare::Lease;
use crate::{Client, Refusal, Site};

/// Fast streams get less than [`BACKLOG`], so that a stalled client holds no more than this twice over.
const BACKLOG_BYTES: f64 = (16 << 20) as f64;

/// Dropping it closes the stream.
pub struct Tap {
    request: Request,
    stream: Stream,
    subscription: Subscription,
    guest: Arc<Guest>,
    charge: Charge,
}

impl Tap {
    pub(crate) fn open(mut charge: Charge, request: Request) -> Result<Self, Refusal> {
        let (seat, Planned { stream, rate, work }) = plan(&charge, &request, None)?;
        let site = seat.site.clone();
        let (subscription, berth) = start(&charge.client, &request, seat, &stream, work)?;
        charge.set(rate);
        Ok(Self { request, stream, subscription, guest: site.admit(rate, &Arc::new(Mutex::new(berth))), charge })
    }

    /// Changes anything about it. If that is refused, it goes on as it was.
    ///
    /// A chain that keeps its rate and format goes on at the old frequency up to the first sample at the new one,
    /// which has the phase-break flag. Otherwise what was still queued is dropped.
    pub async fn retune(&mut self, request: Request) -> Result<(), Refusal> {
        let client = self.charge.client.clone();
        let _turn = client.take_turn().await;
        let lease = self.guest.berth.lock().seat.lease.clone();
        let (seat, Planned { stream, rate, work }) = plan(&self.charge, &request, lease)?;
        let (site, mut berth) = (seat.site.clone(), self.guest.berth.lock());
        let fits = berth.carries(&stream)
            && (request.id, request.format, request.framing)
                == (self.request.id, self.request.format, self.request.framing)
            && request.rewind.is_none()
            && Arc::ptr_eq(&site, &berth.seat.site);
        match (&mut berth.running, work) {
            (Running::Chain { guard, stage }, Work::Chain { job, stage: new_stage }) if fits => {
                guard.replace(site.next_id(), job, seat.movable_center(), stream.frequency);
                *stage = new_stage;
                (berth.seat, berth.request, berth.stream) = (seat, request.clone(), stream.clone());
            }
            (_, work) => (self.subscription, *berth) = start(&self.charge.client, &request, seat, &stream, work)?,
        }
        drop(berth);
        self.charge.set(rate);
        (self.guest, self.request, self.stream) = (site.admit(rate, &self.guest.berth), request, stream);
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
            let watched = self.guest.berth.lock().seat.watch_lease();
            // A lease that has gone was that of a source which has been restarted.
            if let Some((mut center, seated)) = watched
                && center.wait_for(|&center| center != Some(seated)).await.is_ok()
            {
                return;
            }
            std::future::pending().await
        };
        tokio::select! {
            () = self.subscription.overflowed() => Refusal::TooSlow,
            () = self.evicted() => Refusal::Busy("the engine is overloaded, and configured chains come first".into()),
            () = moved => Refusal::Moved,
            () = self.guest.stranded.notified() => Refusal::Uncovered("a reload has moved the receiver that this stream was on".into()),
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

    pub fn site(&self) -> Arc<Site> {
        self.guest.berth.lock().seat.site.clone()
    }

    /// The receiver that it runs on, and that receiver's centre.
    pub fn receiver(&self) -> (usize, Hz) {
        let seat = &self.guest.berth.lock().seat;
        (seat.receiver, seat.center)
    }

    /// A chain's settings in force.
    pub fn chain(&self) -> Option<StagePlan> {
        match &self.guest.berth.lock().running {
            Running::Chain { stage, .. } | Running::Rewound { stage, .. } => Some(StagePlan::clone(stage)),
            Running::View { .. } => None,
        }
    }
}

fn plan(charge: &Charge, request: &Request, movable: Option<Arc<Lease>>) -> Result<(Seat, Planned), Refusal> {
    let (client, offered) = (&charge.client, charge.client.sites());
    let sites: Vec<_> =
        offered.iter().filter(|site| request.source.as_ref().is_none_or(|name| *name == site.name)).collect();
    if sites.is_empty() {
        let names: Vec<_> = offered.iter().map(|site| site.name.as_str()).collect();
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

fn start(
    client: &Client,
    request: &Request,
    seat: Seat,
    stream: &Stream,
    work: Work,
) -> Result<(Subscription, Berth), Refusal> {
    let publisher = Publisher::new(stream, request.format, request.framing, MAX_PAYLOAD_BYTES);
    let backlog = BACKLOG.min(Duration::from_secs_f64(BACKLOG_BYTES / stream.bytes_per_second(request.format)));
    let subscription = publisher.subscribers().subscribe(backlog, WhenFull::for_client(request.framing));
    Ok((subscription, Berth::start(client.clone(), request.clone(), seat, stream.clone(), work, publisher)?))
}
