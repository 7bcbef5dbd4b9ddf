//! Who may do what, on any server: roles, signing in, guests' time, bans, and the owner's list of clients.

mod bans;
mod giving_way;
mod guest_time;
mod rights;
mod roster;
mod sign_in;

use std::net::IpAddr;

pub use bans::{Ban, Bans};
pub(crate) use giving_way::give_way;
pub(crate) use guest_time::GuestTime;
use ipnet::IpNet;
pub(crate) use roster::Traffic;
pub use roster::{ClientId, ClientReport, OwnerError, StreamReport};
pub(crate) use sign_in::WrongPasswords;

/// The addresses that count as one visitor's, since one IPv6 host has a whole /64 to choose from.
pub(crate) fn household(address: IpAddr) -> IpNet {
    IpNet::new_assert(address, if address.is_ipv6() { 64 } else { 32 }).trunc()
}
