//! Counts one server's clients against its limits.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};

use ozyd_config::server::Limits;

use crate::Refusal;

#[derive(Default)]
pub(crate) struct Occupancy {
    /// Connections.
    pub clients: usize,
    pub refused: u64,
    by_household: HashMap<IpAddr, usize>,
}

impl Occupancy {
    /// With `reserve` more places than `limits` allow. A trusted proxy counts for no `address`, and whom it speaks for
    /// has no connection.
    pub fn enter(
        &mut self,
        address: Option<IpAddr>,
        has_connection: bool,
        limits: &Limits,
        reserve: usize,
    ) -> Result<(), Refusal> {
        let is_full = |count: usize, most: usize| count >= most.saturating_add(reserve);
        if let Some(address) = address
            && let Some(most) =
                limits.clients_per_address.or((!address.is_loopback()).then_some(Limits::PER_REMOTE_ADDRESS))
            && is_full(self.by_household.get(&household(address)).copied().unwrap_or_default(), most)
        {
            return Err(Refusal::Limit(format!("this server takes at most {most} connections from one address")));
        } else if has_connection && is_full(self.clients, limits.clients) {
            return Err(Refusal::Busy(format!("this server is full, with {} connections", limits.clients)));
        }
        self.clients += usize::from(has_connection);
        address.into_iter().for_each(|address| *self.by_household.entry(household(address)).or_default() += 1);
        Ok(())
    }

    /// As it entered.
    pub fn leave(&mut self, address: Option<IpAddr>, has_connection: bool) {
        self.clients -= usize::from(has_connection);
        if let Some(household) = address.map(household)
            && let Some(count @ 2..) = self.by_household.remove(&household)
        {
            self.by_household.insert(household, count - 1);
        }
    }
}

/// One IPv6 host has a whole /64 to choose from.
fn household(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        IpAddr::V4(_) => address,
    }
}
