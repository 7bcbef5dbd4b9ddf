//! Finds the receiver for a frequency, and plans the stream on it.

use std::sync::Arc;

use ozyd_config::{FORGOTTEN_UNIT, Start, Wanted, covering};
use ozyd_dsp::{Hz, PlanError};
use tokio::sync::watch;

use crate::planner::Planned;
use crate::spare::Lease;
use crate::{Refusal, Site};

/// The receiver that a stream runs on.
pub(crate) struct Seat {
    pub site: Arc<Site>,
    pub receiver: usize,
    pub center: Hz,
    pub lease: Option<Arc<Lease>>,
}

pub(crate) struct Search<'a> {
    pub sites: Vec<&'a Arc<Site>>,
    pub receiver: Option<&'a str>,
    pub frequency: Hz,
    pub wanted: &'a Wanted,
    pub start: Option<Start>,
    /// Spare receivers that may be used where they are.
    pub held: Vec<Arc<Lease>>,
    /// The one that the stream is on, which may follow it.
    pub movable: Option<Arc<Lease>>,
}

impl Seat {
    /// The centre that the pipeline must watch over, since it can change.
    pub fn movable_center(&self) -> Option<Hz> {
        self.site.radio.as_ref().map(|_| self.center)
    }

    pub fn is_on_a_spare(&self) -> bool {
        self.site.spares.as_ref().is_some_and(|spares| spares.all().contains(&self.receiver))
    }

    /// Where its spare receiver is, and where that must stay.
    pub fn watch_lease(&self) -> Option<(watch::Receiver<Option<Hz>>, Hz)> {
        Some((self.lease.as_ref()?.center.subscribe(), self.center))
    }
}

impl Search<'_> {
    /// A receiver moves only once the plan is known to work and `affordable` has agreed to it.
    pub fn run(self, affordable: impl Fn(&Site, &Planned) -> Result<(), Refusal>) -> Result<(Seat, Planned), Refusal> {
        let plan = |seat: &Seat| {
            let planned = seat.site.plan(seat.receiver, seat.center, self.frequency, self.wanted)?;
            affordable(&seat.site, &planned).map(|()| planned)
        };
        let uncovered = match self.in_place() {
            Ok(seat) => return plan(&seat).map(|planned| (seat, planned)),
            Err(uncovered) => uncovered,
        };
        if let Some(start @ (Start::At(_) | Start::Ago(_))) = self.start {
            let seat = self.on_a_spare_at(start).ok_or(Refusal::Uncovered(format!("at that time, {uncovered}")))?;
            return plan(&seat).map(|planned| (seat, planned));
        }
        let mut seat = self.on_a_spare().ok_or_else(|| {
            let has_spares = self.receiver.is_none() && self.sites.iter().any(|site| site.spares.is_some());
            let taken = if has_spares { "; every spare receiver is taken" } else { "" };
            Refusal::Uncovered(format!("{uncovered}{taken}"))
        })?;
        // The filter is designed here, and kept for the second plan.
        let _trial = plan(&seat)?;
        seat.center = seat.lease.as_ref().map_or(Ok(seat.center), |lease| lease.tune(seat.center))?;
        seat.site.plan(seat.receiver, seat.center, self.frequency, self.wanted).map(|planned| (seat, planned))
    }

    /// What a receiver must cover, from the frequency. A view may hang over the edges.
    fn needs(&self) -> [Hz; 2] {
        match self.wanted {
            Wanted::Chain(settings) => settings.needs(),
            Wanted::View(_) => [Hz::ZERO; 2],
        }
    }

    /// On a receiver that need not move. The error says what is covered.
    fn in_place(&self) -> Result<Seat, String> {
        let mut causes = Vec::new();
        for &site in &self.sites {
            let receivers = site.receivers();
            let named = self.receiver.map(|name| receivers.iter().find(|one| one.name.eq_ignore_ascii_case(name)));
            if let Some(None) = named {
                let names: Vec<_> = receivers.iter().map(|receiver| receiver.name.as_str()).collect();
                causes.push(format!("source.{} has no such receiver, only {}", site.name, names.join(", ")));
                continue;
            }
            let named = named.flatten().map(|receiver| receiver.number);
            match covering(&site.geometry, &receivers, named, self.frequency, self.needs()) {
                Ok(receiver) => {
                    let center = receivers.iter().find(|one| one.number == receiver).expect("it was among them").center;
                    return Ok(Seat { site: site.clone(), receiver, center, lease: None });
                }
                Err(PlanError { cause, fix, .. }) if fix.starts_with(FORGOTTEN_UNIT) => {
                    causes.push(format!("{cause}; {fix}"))
                }
                Err(PlanError { cause, .. }) if self.sites.len() > 1 => {
                    causes.push(format!("source.{}: {cause}", site.name))
                }
                Err(PlanError { cause, .. }) => causes.push(cause),
            }
        }
        let on_lease = |lease: &Arc<Lease>| {
            let (site, center) = (self.site_of(lease)?, (*lease.center.borrow())?);
            let ([bottom, top], [low, high]) =
                (site.geometry.coverage(), self.fills(site).map(|end| end + self.frequency - center));
            let seat = Seat { site: site.clone(), receiver: lease.receiver, center, lease: Some(lease.clone()) };
            (self.receiver.is_none() && bottom <= low && high <= top).then_some(seat)
        };
        self.held.iter().find_map(on_lease).ok_or_else(|| causes.join("; "))
    }

    fn site_of(&self, lease: &Lease) -> Option<&Arc<Site>> {
        let is_its = |spares: &_| Arc::ptr_eq(spares, &lease.spares);
        self.sites.iter().copied().find(|site| site.spares.as_ref().is_some_and(is_its))
    }

    /// What a spare receiver should cover, since it can: all of an I/Q chain's default passband that fits.
    fn fills(&self, site: &Site) -> [Hz; 2] {
        match self.wanted {
            Wanted::Chain(settings) if self.needs() == [Hz::ZERO; 2] => {
                let half = (Hz::new(settings.rate().into()) * 2 / 5).min(site.geometry.coverage()[1] - Hz::new(1));
                [-half, half]
            }
            _ => self.needs(),
        }
    }

    /// On one that covered the frequency then, whoever had tuned it.
    fn on_a_spare_at(&self, start: Start) -> Option<Seat> {
        self.sites.iter().filter(|_| self.receiver.is_none()).find_map(|&site| {
            let (index, [bottom, top]) = (site.history.index_of(start)?, site.geometry.coverage());
            site.spares.as_ref()?.all().find_map(|receiver| {
                let center = site.ring.tuned(receiver, index)?.center;
                let [low, high] = self.needs().map(|end| end + self.frequency - center);
                (bottom <= low && high <= top).then(|| Seat { site: site.clone(), receiver, center, lease: None })
            })
        })
    }

    /// With the centre that the receiver is to move to.
    fn on_a_spare(&self) -> Option<Seat> {
        let own = self.movable.clone().and_then(|lease| Some((self.site_of(&lease)?, lease)));
        let free = || self.sites.iter().find_map(|&site| Some((site, site.spares.as_ref()?.lend()?)));
        let (site, lease) = own.or_else(free).filter(|_| self.receiver.is_none())?;
        let [low, high] = self.needs();
        Some(Seat {
            site: site.clone(),
            receiver: lease.receiver,
            center: self.frequency + (low + high) / 2,
            lease: Some(lease),
        })
    }
}
