//! Finds the receiver for a frequency, now or in the past, and plans the stream on it.

use std::sync::Arc;

use ozyd_config::{Receiver, covering};
use ozyd_dsp::Hz;
use ozyd_sources::ReceiverId;

use crate::history::Moment;
use crate::plan::Plan;
use crate::request::Tuning;
use crate::spare::Lease;
use crate::{Refusal, Source, Start, Wanted};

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
    /// The source's index.
    pub start: u64,
    /// The index at which the stream must be placed anew, since its receiver moved then. `u64::MAX` is the end of a
    /// ring that a restart has replaced.
    pub until: Option<u64>,
}

impl Placement {
    /// The centre that the pipeline must watch over, since the receiver can be moved away from it.
    pub fn guarded_center(&self) -> Option<Hz> {
        self.source.front_end.as_ref().map(|_| self.center)
    }

    /// Whether the receiver can be relied on to stay where it is.
    pub fn is_steady(&self) -> bool {
        self.lease.is_some() || self.source.spares.as_ref().is_none_or(|spares| !spares.all.contains(&self.receiver))
    }
}

/// When a stream begins.
pub(crate) enum Beginning {
    Now,
    Asked(Start),
    /// A replay goes on from here.
    At(Moment),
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
    pub fn run(&self, beginning: Beginning, accept: impl Fn(&Plan) -> Result<(), Refusal>) -> Result<Plan, Refusal> {
        let plan = |placement| Plan::for_tuning(placement, self.tuning).and_then(|plan| accept(&plan).map(|()| plan));
        let history = match beginning {
            Beginning::Now => None,
            Beginning::Asked(Start::UpTo(time)) => Some(time),
            Beginning::Asked(start) => return plan(self.in_the_past(|source| source.moment(start))?),
            Beginning::At(moment) => return plan(self.going_on_from(&moment)?),
        };
        let with_history = |live: Placement| history.map_or(live.clone(), |time| self.reaching_back(live, time));
        let uncovered = match self.in_place(self.sources) {
            Ok(placement) => return plan(with_history(placement)),
            Err(uncovered) => uncovered,
        };
        let (mut placement, lease) = self.on_a_spare().ok_or_else(|| {
            let has_spares =
                self.tuning.receiver.is_none() && self.sources.iter().any(|source| source.spares.is_some());
            Refusal::Uncovered(format!(
                "{uncovered}{}",
                if has_spares { "; every spare receiver is taken" } else { "" }
            ))
        })?;
        // The filter is designed for the trial, which keeps it alive for the second plan.
        let _trial = plan(placement.clone())?;
        placement.center = lease.tune(placement.center)?;
        Plan::for_tuning(with_history(placement), self.tuning)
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
        let own = self.movable.clone().and_then(|lease| Some((owner(self.sources, &lease)?, lease)));
        let free = || self.sources.iter().find_map(|source| Some((source, source.spares.as_ref()?.lend()?)));
        let (source, lease) = own.or_else(free).filter(|_| self.tuning.receiver.is_none())?;
        let [low, high] = self.tuning.wanted.needs();
        let placement = placed(source, lease.receiver, self.tuning.frequency + (low + high) / 2);
        Some((Placement { lease: Some(lease.clone()), ..placement }, lease))
    }

    /// Starts as long ago within `time` as the frequency has been covered without a break, through restarts too.
    fn reaching_back(&self, live: Placement, time: std::time::Duration) -> Placement {
        let mut moments = live.source.within(time).into_iter();
        let present = moments.next().map(|moment| Past { start: moment.index, until: None });
        let earlier = moments.map_while(|Moment { source, index }| {
            let past = Some(Past { start: index, until: Some(u64::MAX) });
            Some(Placement { past, ..self.among(&source, &source.receivers()).ok()? })
        });
        earlier.last().unwrap_or(Placement { past: present, ..live })
    }

    /// A restart has freed every spare receiver, so a replay that was on one needs another. It has zeros until that is tuned.
    fn going_on_from(&self, moment: &Moment) -> Result<Placement, Refusal> {
        self.in_the_past(|_| Ok(moment.clone())).or_else(|refusal| {
            let is_present = self.sources.iter().any(|source| Arc::ptr_eq(source, &moment.source));
            let (placement, lease) = self.on_a_spare().filter(|_| is_present).ok_or(refusal)?;
            let (center, past) = (lease.tune(placement.center)?, Some(Past { start: moment.index, until: None }));
            Ok(Placement { center, past, ..placement })
        })
    }

    /// `moment` gives the start in a source's history.
    fn in_the_past(&self, moment: impl Fn(&Arc<Source>) -> Result<Moment, Refusal>) -> Result<Placement, Refusal> {
        let mut not_held = None;
        for present in self.sources {
            match moment(present) {
                Ok(moment) => {
                    let Some((placement, until)) = self.at(&moment) else { continue };
                    let until = until.or((!Arc::ptr_eq(&moment.source, present)).then_some(u64::MAX));
                    return Ok(Placement { past: Some(Past { start: moment.index, until }), ..placement });
                }
                Err(refusal) if self.in_place(std::slice::from_ref(present)).is_ok() => return Err(refusal),
                Err(refusal) => not_held = Some(refusal).filter(|_| self.sources.len() == 1),
            }
        }
        let cause = self.in_place(self.sources).err().unwrap_or("no receiver covered this frequency".into());
        Err(not_held.unwrap_or(Refusal::Uncovered(format!("at that time, {cause}"))))
    }

    /// On a receiver that covered the frequency then, whoever had tuned it, or else on one that has come to it since.
    /// With the index at which a reload moved it away, if one has.
    fn at(&self, Moment { source, index }: &Moment) -> Option<(Placement, Option<u64>)> {
        let tuned = |id: ReceiverId| source.ring.tuned(id.0, *index);
        let as_it_was = |receiver: &Receiver| Some(Receiver { center: tuned(receiver.id)?.center, ..receiver.clone() });
        let receivers: Vec<_> = source.receivers().iter().filter_map(as_it_was).collect();
        if let Ok(placement) = self.among(source, &receivers) {
            let until = tuned(placement.receiver).map(|tuned| tuned.samples.end).filter(|&end| end < u64::MAX);
            return Some((placement, until));
        }
        let on_a_spare = |&id: &ReceiverId| {
            let center = tuned(id)?.center;
            self.spare_covers(source, center, self.tuning.wanted.needs()).then(|| placed(source, id, center))
        };
        let since = self.in_place(std::slice::from_ref(source)).ok();
        Some((since.or_else(|| source.spares.as_ref()?.all.iter().find_map(on_a_spare))?, None))
    }
}

pub(crate) fn placed(source: &Arc<Source>, receiver: ReceiverId, center: Hz) -> Placement {
    Placement { source: source.clone(), receiver, center, lease: None, past: None }
}

fn owner<'a>(sources: &'a [Arc<Source>], lease: &Lease) -> Option<&'a Arc<Source>> {
    sources.iter().find(|source| source.spares.as_ref().is_some_and(|spares| Arc::ptr_eq(spares, &lease.spares)))
}
