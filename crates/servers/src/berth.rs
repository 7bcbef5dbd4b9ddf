//! Where a client's stream runs. That can change under its reader, when a reload restarts the source.

use std::sync::Arc;

use ozyd_audio::StagePlan;
use ozyd_config::{Request, Rewind};
use ozyd_dsp::Planner;
use ozyd_outputs::{Publisher, Stream};
use ozyd_pipeline::view::Rows;
use ozyd_pipeline::{Job, Past, Sink, SinkGuard, StreamGuard};

use crate::planner::{Planned, Work};
use crate::seat::{Search, Seat};
use crate::{Client, Refusal, Site};

pub(crate) struct Berth {
    pub running: Running,
    pub seat: Seat,
    pub request: Request,
    pub stream: Stream,
    client: Client,
    /// Keeps the reader's queue open from one pipeline to the next.
    reserve: Option<Publisher>,
}

pub(crate) enum Running {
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
        _guard: StreamGuard,
        stage: Box<StagePlan>,
    },
}

impl Berth {
    pub fn start(
        client: Client,
        request: Request,
        seat: Seat,
        stream: Stream,
        work: Work,
        publisher: Publisher,
    ) -> Result<Self, Refusal> {
        let running = run(&seat, request.rewind, publisher.successor(&stream), work)?;
        Ok(Self { running, seat, request, stream, client, reserve: Some(publisher) })
    }

    /// Whether `stream` can follow this one in the same queue.
    pub fn carries(&self, stream: &Stream) -> bool {
        (stream.rate, stream.shape) == (self.stream.rate, self.stream.shape)
    }

    /// The stream ends when its pipeline does.
    pub fn give_up(&mut self) {
        self.reserve = None;
    }

    /// Returns whether it goes on at `site`.
    pub fn move_between(&mut self, earlier: &Site, site: &Arc<Site>) -> bool {
        if !std::ptr::eq(&*self.seat.site, earlier) {
            return false;
        }
        // A replay that has not caught up is still feeding the reader.
        let Some(reserve) = self.reserve.take().filter(Publisher::is_alone) else { return false };
        let Request { receiver, frequency, wanted, .. } = &self.request;
        let (receiver, held) = (receiver.as_deref(), self.client.leases());
        let search =
            Search { sites: vec![site], receiver, frequency: *frequency, wanted, start: None, held, movable: None };
        let found = search.run(|_, planned| if self.carries(&planned.stream) { Ok(()) } else { Err(Refusal::Ended) });
        let Ok((seat, Planned { work, .. })) = found else { return false };
        let Ok(running) = run(&seat, None, reserve.successor(&self.stream), work) else { return false };
        seat.lease.iter().for_each(|lease| self.client.hold(lease));
        (self.running, self.seat, self.reserve) = (running, seat, Some(reserve));
        true
    }
}

fn run(seat: &Seat, rewind: Option<Rewind>, mut publisher: Publisher, work: Work) -> Result<Running, Refusal> {
    let (site, center) = (&seat.site, seat.movable_center());
    publisher.calibrate(site.dbm_offset);
    if let Some(rewind) = rewind {
        return start_in_the_past(seat, rewind, publisher, work);
    }
    Ok(match work {
        Work::Chain { job, stage } => {
            Running::Chain { guard: site.handle.add_with(site.next_id(), job, center, publisher), stage }
        }
        Work::View(rows, pixels) => {
            let rows = match rows {
                Rows::Shared(spec) => site.shared_spectrum(spec, center)?,
                Rows::Own(zoom) => Arc::new(site.handle.add(site.next_id(), Job::Zoom(zoom), center)),
            };
            Running::View { _sink: rows.attach_sink(Sink::new(publisher, Some(pixels))), _rows: rows }
        }
    })
}

fn start_in_the_past(seat: &Seat, rewind: Rewind, publisher: Publisher, work: Work) -> Result<Running, Refusal> {
    let (site, center) = (&seat.site, seat.movable_center());
    let (start, joins) = (site.index_of(rewind.start)?, !seat.is_on_a_spare() || seat.lease.is_some());
    let add = |job: &Job| site.handle.add(site.next_id(), job.clone(), center);
    let replay = |job, pixels, live: &StreamGuard| {
        let past = Past { job, start, paced: rewind.paced, center, joins };
        let started = site.history.replay(past, Sink::new(publisher, pixels), live);
        started.map_err(|error| Refusal::Busy(format!("cannot start a replay: {error}")))
    };
    let (rows, job, pixels) = match work {
        Work::Chain { job, stage } => {
            let guard = add(&job);
            return Ok(Running::Rewound { _sink: replay(job, None, &guard)?, _guard: guard, stage });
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
