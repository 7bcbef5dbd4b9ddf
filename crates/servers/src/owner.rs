//! What the owner can ask about clients, on the page or from the command line.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;
use ozyd_runtime::{Ban, ClientId, ClientReport, OwnerError, Station};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    List,
    Disconnect(ClientId),
    Ban(Target),
    Unban(Network),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Target {
    Client(ClientId),
    Network(Network),
}

/// An address alone is a network of one.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNet);

/// The answer to every order: how things stand after it.
#[derive(Serialize, Deserialize)]
pub struct Roster {
    pub clients: Vec<ClientReport>,
    pub bans: Vec<Ban>,
}

pub fn obey(station: &Station, order: Order) -> Result<Roster, OwnerError> {
    // A ban waits for the disk.
    tokio::task::block_in_place(|| match order {
        Order::List => Ok(()),
        Order::Disconnect(id) => station.disconnect(id),
        Order::Ban(Target::Client(id)) => station.ban_client(id),
        Order::Ban(Target::Network(Network(network))) => station.ban(network, true),
        Order::Unban(Network(network)) => station.unban(network),
    })?;
    Ok(Roster { clients: station.roster(), bans: station.bans.list().to_vec() })
}

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let network = text.trim().parse().or_else(|_| text.trim().parse().map(|one: IpAddr| one.to_canonical().into()));
        network.map(Self).map_err(|_| "write an address, or a network as in 192.0.2.0/24")
    }
}

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let target = text.parse().map(|id| Self::Client(ClientId(id))).or_else(|_| text.parse().map(Self::Network));
        target.map_err(|_| "write a client's number, an address, or a network as in 192.0.2.0/24")
    }
}
