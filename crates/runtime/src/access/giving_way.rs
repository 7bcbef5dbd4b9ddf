//! Where a member's stream finds no spare receiver or no room, a guest's makes way for it.

use std::sync::Arc;

use ozyd_config::server::Role;

use crate::plan::Plan;
use crate::{Client, Refusal, Stream};

/// `plan` has just been `refused`, and is tried again with a guest's stream whose receiver or room it may take. That
/// stream is closed only once the plan is known to work.
pub(crate) fn give_way(
    client: &Client,
    refused: Refusal,
    plan: impl FnOnce(&Arc<Stream>) -> Result<Plan, Refusal>,
) -> Result<Plan, Refusal> {
    let is_guests = |stream: &Arc<Stream>| stream.client.as_ref().is_some_and(|other| other.role() == Role::Guest);
    let lease = |stream: &Stream| stream.placement()?.lease;
    if client.role() == Role::Guest {
        return Err(refused);
    }
    let guests: Vec<_> = client.station().opened().into_iter().filter(is_guests).collect();
    let is_offered = |stream: &Stream| stream.source().is_some_and(|it| client.server().config().offers(&it.name));
    let yielding = match refused {
        Refusal::Uncovered(_) => guests.iter().find(|stream| lease(stream).is_some() && is_offered(stream)),
        Refusal::Busy(_) => guests.iter().max_by(|a, b| a.cost().0.time().total_cmp(&b.cost().0.time())),
        _ => None,
    };
    let Some((yielding, Ok(plan))) = yielding.map(|stream| (stream, plan(stream))) else { return Err(refused) };
    let is_on_its_receiver =
        |stream: &Stream| lease(stream).zip(plan.placement.lease.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(&a, b));
    let closing = guests.iter().filter(|&stream| Arc::ptr_eq(stream, yielding) || is_on_its_receiver(stream));
    closing.for_each(|stream| stream.abort(Refusal::GaveWay));
    Ok(plan)
}
