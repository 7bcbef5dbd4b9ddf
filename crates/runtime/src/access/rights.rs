//! What a client's role lets it do. Each rule is asked here, whatever the protocol.

use ozyd_config::server::{GuestLimits, Role};

use crate::placement::Placement;
use crate::plan::Plan;
use crate::{Client, Refusal, Request, Start, Wanted};

impl Client {
    /// Whether it may use this server at all. Nothing keeps the owner out.
    pub fn check_welcome(&self) -> Result<(), Refusal> {
        if self.station().bans.covers(self.address(), self.role()) {
            Err(Refusal::Banned)
        } else if self.signed_in_as().is_none() && self.server().config().passwords.guest.is_some() {
            Err(Refusal::Password("this server needs its password, with any user name"))
        } else {
            Ok(())
        }
    }

    /// Whether it may hear or see anything from before the present.
    pub fn check_past(&self) -> Result<(), Refusal> {
        self.check_right(|guests| guests.past, "the past is")
    }

    /// Whether it may save the past, or fetch its samples faster than they can be heard.
    pub fn check_download(&self) -> Result<(), Refusal> {
        self.check_past().and_then(|()| self.check_right(|guests| guests.downloads, "downloads are"))
    }

    pub fn check_spare_receivers(&self) -> Result<(), Refusal> {
        self.check_right(|guests| guests.spare_receivers, "that frequency needs a spare receiver, and those are")
    }

    /// The request as it may run. Who asks for as much of the past as there is, and may have none, starts now.
    pub(crate) fn permit(&self, request: Request) -> Result<Request, Refusal> {
        let Some(rewind) = request.rewind else { return Ok(request) };
        if matches!(rewind.start, Start::UpTo(_)) && self.check_past().is_err() {
            return Ok(Request { rewind: None, ..request });
        }
        let is_download = !rewind.paced && matches!(request.wanted, Wanted::Chain(_));
        if is_download { self.check_download() } else { self.check_past() }.map(|()| request)
    }

    pub(crate) fn check_receiver(&self, plan: &Plan) -> Result<(), Refusal> {
        self.check_placement(&plan.placement)
    }

    /// A replay of what a spare receiver heard holds no lease on it.
    fn check_placement(&self, placement: &Placement) -> Result<(), Refusal> {
        if placement.lease.is_some() || placement.is_on_a_spare() { self.check_spare_receivers() } else { Ok(()) }
    }

    /// Closes the streams that a reload has taken its right to.
    pub(crate) fn close_forbidden_streams(&self) {
        for stream in self.streams() {
            let spare = stream.placement().map_or(Ok(()), |placement| self.check_placement(&placement));
            if let Err(cause) = spare.and(if stream.is_replaying() { self.check_past() } else { Ok(()) }) {
                stream.abort(cause);
            }
        }
    }

    fn check_right(&self, guests_have_it: fn(&GuestLimits) -> bool, what: &'static str) -> Result<(), Refusal> {
        let has_it = self.role() > Role::Guest || guests_have_it(&self.server().config().guests);
        if has_it { Ok(()) } else { Err(Refusal::Members(what)) }
    }
}
