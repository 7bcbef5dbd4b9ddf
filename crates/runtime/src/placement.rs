//! Finds the receiver for a frequency, now or in the past, and plans the stream on it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_config::{Receiver, covering};
use ozyd_dsp::Hz;
use ozyd_sources::ReceiverId;

use crate::history::Moment;
use crate::plan::Plan;
use crate::request::Tuning;
use crate::spare::Lease;
use crate::{Refusal, Request, Source, Start, Wanted};

/// The receiver that a stream runs on.
#[derive(Clone)]
pub(crate) struct Placement {
    pub source: Arc<Source>,
    pub receiver: ReceiverId,
    pub center: Hz,
    pub lease: Option<Arc<Lease>>,
    /// For a stream that starts in the past.
    pub past: Option<Past>,
}

#[derive(Clone, Copy)]
pub(crate) struct Past {
    /// The source's index, and its time.
    pub start: u64,
    pub utc: Timestamp,
    /// See [`Moment::lead_in`].
    pub lead_in: Duration,
    /// The index at which the stream must be placed anew, since a reload moved its receiver then. `u64::MAX` is the
    /// end of a run that is over.
    pub until: Option<u64>,
    /// For a replay that goes on: the count of its samples or rows at which its last part ended.
    pub after: Option<u64>,
}

impl Moment {
    /// `present` is the source as it runs now.
    fn as_past(&self, present: &Arc<Source>) -> Option<Past> {
        let until = (!Arc::ptr_eq(&self.source, present)).then_some(u64::MAX);
        Some(Past { start: self.index, utc: self.utc, lead_in: self.lead_in, until, after: None })
    }
}

impl Placement {
    /// Whether the receiver is at this centre, and can be relied on to stay there.
    pub fn is_steady(&self) -> bool {
        self.lease.is_some()
            || self.source.receivers().iter().any(|it| (it.id, it.center) == (self.receiver, self.center))
    }

    pub fn is_on_a_spare(&self) -> bool {
        self.source.receivers().iter().all(|receiver| receiver.id != self.receiver)
    }
}

/// When a stream begins.
pub(crate) enum Beginning {
    Now,
    /// So long ago, or as long ago as memory holds.
    UpTo(Duration),
    /// A client's start, in each source by its name.
    Asked(Vec<(String, Result<Moment, Refusal>)>),
    /// A replay goes on from here.
    At(Moment),
}

impl Beginning {
    /// It may wait for an archive's disk, so the caller must not hold the planning lock.
    pub async fn of(request: &Request, offered: Vec<Arc<Source>>) -> Self {
        let start = match request.rewind.map(|rewind| rewind.start) {
            None => return Self::Now,
            Some(Start::UpTo(time)) => return Self::UpTo(time),
            Some(start) => start,
        };
        let mut moments = Vec::new();
        for source in offered.iter().filter(|source| request.source.as_ref().is_none_or(|name| *name == source.name)) {
            moments.push((source.name.clone(), source.moment(start).await));
        }
        Self::Asked(moments)
    }
}

pub(crate) struct Search<'a> {
    /// As they run now.
    pub sources: &'a [Arc<Source>],
    pub tuning: &'a Tuning,
    /// Spare receivers that may be used where they are.
    pub held: Vec<Arc<Lease>>,
    /// The spare receiver that the stream is on, which may follow it.
    pub movable: Option<Arc<Lease>>,
}

impl Search<'_> {
    /// A receiver moves only once the plan is known to work and `accept` has agreed to it.
    pub fn run(&self, beginning: &Beginning, accept: impl Fn(&Plan) -> Result<(), Refusal>) -> Result<Plan, Refusal> {
        let plan = |placement| Plan::for_tuning(placement, self.tuning).and_then(|plan| accept(&plan).map(|()| plan));
        let history = match beginning {
            Beginning::Now => None,
            Beginning::UpTo(time) => Some(*time),
            Beginning::Asked(moments) => {
                let in_source = |source: &Arc<Source>| moments.iter().find(|(name, _)| *name == source.name);
                return plan(
                    self.in_the_past(|source| in_source(source).map_or(Err(Refusal::Ended), |it| it.1.clone()))?,
                );
            }
            Beginning::At(moment) => return plan(self.going_on_from(moment)?),
        };
        let with_history = |live: Placement| history.map_or(live.clone(), |time| self.reaching_back(live, time));
        let moved = |(mut placement, lease): (Placement, Arc<Lease>)| {
            // The filter is designed for the trial, which keeps it alive for the second plan.
            let _trial = plan(placement.clone())?;
            placement.center = lease.tune(placement.center)?;
            Plan::for_tuning(with_history(placement), self.tuning)
        };
        let uncovered = match self.in_place(self.sources) {
            Ok(placement) => {
                let (source, center) = (&placement.source, placement.center);
                let has_room = self.tuning.receiver.is_some() || self.spare_covers(source, center, self.fills(source));
                let holding = source.hold_window(&self.held).and_then(|lease| match has_room {
                    true => plan(with_history(Placement { lease: Some(lease), ..placement.clone() })).ok(),
                    false => moved(self.on_lease(source, lease)).ok(),
                });
                // A client that may not hold a window can still listen to it.
                return holding.map_or_else(|| plan(with_history(placement)), Ok);
            }
            Err(uncovered) => uncovered,
        };
        let on_a_spare = self.on_a_spare().ok_or_else(|| {
            let has_spares =
                self.tuning.receiver.is_none() && self.sources.iter().any(|source| source.spares.is_some());
            Refusal::Uncovered(format!(
                "{uncovered}{}",
                if has_spares { "; every spare receiver is taken" } else { "" }
            ))
        })?;
        moved(on_a_spare)
    }

    /// On a receiver that need not move. The error says what is covered.
    fn in_place(&self, sources: &[Arc<Source>]) -> Result<Placement, String> {
        let mut causes = Vec::new();
        for source in sources {
            match self.among(source, &source.receivers()) {
                Ok(placement) => return Ok(placement),
                Err(cause) if sources.len() > 1 => causes.push(format!("source.{}: {cause}", source.name)),
                Err(cause) => causes.push(cause),
            }
        }
        let on_lease = |lease: &Arc<Lease>| {
            let (source, center) = (owner(sources, lease)?, lease.center()?);
            let placement = Placement { lease: Some(lease.clone()), ..placed(source, lease.receiver, center) };
            self.spare_covers(source, center, self.fills(source)).then_some(placement)
        };
        self.held.iter().find_map(on_lease).ok_or_else(|| causes.join("; "))
    }

    fn among(&self, source: &Arc<Source>, receivers: &[Receiver]) -> Result<Placement, String> {
        let find = |name: &String| receivers.iter().find(|one| one.name.eq_ignore_ascii_case(name)).ok_or(());
        let named = self.tuning.receiver.as_ref().map(find).transpose().map_err(|()| {
            let names: Vec<_> = receivers.iter().map(|receiver| receiver.name.as_str()).collect();
            format!("source.{} has no such receiver, only {}", source.name, names.join(", "))
        })?;
        let (named, needs) = (named.map(|receiver| receiver.id), self.tuning.wanted.needs());
        let found = covering(&source.geometry, receivers, named, self.tuning.frequency, needs);
        found.map(|receiver| placed(source, receiver.id, receiver.center)).map_err(|uncovered| uncovered.to_string())
    }

    fn spare_covers(&self, source: &Source, center: Hz, band: [Hz; 2]) -> bool {
        let ([bottom, top], [low, high]) =
            (source.geometry.coverage(), band.map(|end| end + self.tuning.frequency - center));
        self.tuning.receiver.is_none() && bottom <= low && high <= top
    }

    /// What a spare receiver should cover, since it can: all of an I/Q chain's default passband that fits.
    fn fills(&self, source: &Source) -> [Hz; 2] {
        match self.tuning.wanted {
            Wanted::Chain(settings) if settings.needs() == [Hz::ZERO; 2] => {
                let half = (Hz::new(settings.rate().into()) * 2 / 5).min(source.geometry.coverage()[1] - Hz::new(1));
                [-half, half]
            }
            wanted => wanted.needs(),
        }
    }

    /// With the centre that the receiver is to move to.
    fn on_a_spare(&self) -> Option<(Placement, Arc<Lease>)> {
        // A window is all that its radio has, so a chain may move one that only another of the client's streams holds.
        let window = self.held.iter().find(|it| it.is_window() && matches!(self.tuning.wanted, Wanted::Chain(_)));
        let own =
            self.movable.clone().or(window.cloned()).and_then(|lease| Some((owner(self.sources, &lease)?, lease)));
        let free = || self.sources.iter().find_map(|source| Some((source, source.spares.as_ref()?.lend()?)));
        let (source, lease) = own.or_else(free).filter(|_| self.tuning.receiver.is_none())?;
        Some(self.on_lease(source, lease))
    }

    fn on_lease(&self, source: &Arc<Source>, lease: Arc<Lease>) -> (Placement, Arc<Lease>) {
        let band = if lease.is_window() { self.fills(source) } else { self.tuning.wanted.needs() };
        let center = lease.center_for(band.map(|end| self.tuning.frequency + end), source.geometry.coverage()[1]);
        let placement = placed(source, lease.receiver, center);
        (Placement { lease: Some(lease.clone()), ..placement }, lease)
    }

    /// Starts as long ago within `time` as the frequency has been covered without a break, through restarts too.
    fn reaching_back(&self, live: Placement, time: Duration) -> Placement {
        let mut moments = live.source.within(time).into_iter();
        let present = moments.next().and_then(|moment| moment.as_past(&live.source));
        let earlier = moments.map_while(|moment| {
            let placement = self.among(&moment.source, &moment.source.receivers()).ok()?;
            Some(Placement { past: moment.as_past(&live.source), ..placement })
        });
        earlier.last().unwrap_or(Placement { past: present, ..live })
    }

    /// A restart has freed every spare receiver, so a replay that was on one needs another. It has zeros until that is tuned.
    fn going_on_from(&self, moment: &Moment) -> Result<Placement, Refusal> {
        self.in_the_past(|_| Ok(moment.clone())).or_else(|refusal| {
            let is_present = self.sources.iter().any(|source| Arc::ptr_eq(source, &moment.source));
            let (placement, lease) = self.on_a_spare().filter(|_| is_present).ok_or(refusal)?;
            let (center, past) = (lease.tune(placement.center)?, moment.as_past(&moment.source));
            Ok(Placement { center, past, ..placement })
        })
    }

    /// `moment` gives the start in a source's history.
    fn in_the_past(&self, moment: impl Fn(&Arc<Source>) -> Result<Moment, Refusal>) -> Result<Placement, Refusal> {
        let (mut not_held, mut causes) = (None, Vec::new());
        for present in self.sources {
            match moment(present) {
                Ok(moment) => match self.at(&moment) {
                    Ok(placement) => return Ok(Placement { past: moment.as_past(present), ..placement }),
                    Err(cause) if self.sources.len() > 1 => causes.push(format!("source.{}: {cause}", present.name)),
                    Err(cause) => causes.push(cause),
                },
                Err(refusal) if self.in_place(std::slice::from_ref(present)).is_ok() => return Err(refusal),
                Err(refusal) => not_held = Some(refusal),
            }
        }
        let uncovered = || Refusal::Uncovered(format!("at that time, {}", causes.join("; ")));
        Err(not_held.filter(|_| causes.is_empty()).unwrap_or_else(uncovered))
    }

    /// On a receiver that covered the frequency then, whoever had tuned it. In memory, one that has come to it since will
    /// do as well. The error says what was covered.
    pub fn at(&self, Moment { source, centers, is_on_disk, .. }: &Moment) -> Result<Placement, String> {
        let fixed = source.receivers();
        let as_it_was = |receiver: &Receiver| {
            let center = centers.get(receiver.id.0).copied().unwrap_or(Some(receiver.center))?;
            Some(Receiver { center, ..receiver.clone() })
        };
        let on_a_spare = |(number, center): (usize, &Option<Hz>)| {
            let center = center.filter(|_| fixed.iter().all(|receiver| receiver.id.0 != number))?;
            let covers = self.spare_covers(source, center, self.tuning.wanted.needs());
            covers.then(|| placed(source, ReceiverId(number), center))
        };
        self.among(source, &Vec::from_iter(fixed.iter().filter_map(as_it_was))).or_else(|cause| {
            let since = self.in_place(std::slice::from_ref(source)).ok().filter(|_| !is_on_disk);
            since.or_else(|| centers.iter().enumerate().find_map(on_a_spare)).ok_or(cause)
        })
    }
}

pub(crate) fn placed(source: &Arc<Source>, receiver: ReceiverId, center: Hz) -> Placement {
    Placement { source: source.clone(), receiver, center, lease: None, past: None }
}

fn owner<'a>(sources: &'a [Arc<Source>], lease: &Lease) -> Option<&'a Arc<Source>> {
    sources.iter().find(|source| source.spares.as_ref().is_some_and(|spares| Arc::ptr_eq(spares, &lease.spares)))
}
