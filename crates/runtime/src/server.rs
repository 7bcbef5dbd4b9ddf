//! A server as the station sees it, whatever its protocol: who may come in, and who is in.

use std::collections::HashMap;
use std::fmt::Display;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use ozyd_config::ServerConfig;
use ozyd_config::server::Limits;
use ozyd_diagnostics::Tally;
use ozyd_outputs::Listener;
use parking_lot::Mutex;
use tracing::warn;

use crate::client::Shared;
use crate::{Client, Refusal, Station};

/// Connections that have not joined, such as a browser's for the page's files, or a monitor's.
const MOST_UNCOUNTED: usize = 512;
/// One of those has this long to say what it wants before it can be closed to make room.
const LEAST_LIFE: Duration = Duration::from_secs(1);

pub struct Server {
    pub(crate) station: Arc<Station>,
    pub(crate) listener: Listener,
    config: Mutex<Arc<ServerConfig>>,
    /// The oldest comes first.
    connections: Mutex<Vec<Weak<Shared>>>,
    /// How many were refused, and the log's share of that.
    refused: Mutex<(u64, Tally)>,
}

impl Server {
    /// The listener is only looked at, to tell whether the server can be reached.
    pub fn open(station: &Arc<Station>, config: &ServerConfig, listener: Listener) -> Arc<Self> {
        let (config, (connections, refused)) = (Mutex::new(Arc::new(config.clone())), Default::default());
        let server = Arc::new(Self { station: station.clone(), listener, config, connections, refused });
        station.servers.lock().push(Arc::downgrade(&server));
        server
    }

    /// Takes it off the station's list, and dismisses everyone.
    pub fn close(&self) {
        self.station.servers.lock().retain(|server| !std::ptr::eq(server.as_ptr(), self));
        self.connections().iter().for_each(|client| client.dismiss(&Refusal::Ended));
    }

    pub fn config(&self) -> Arc<ServerConfig> {
        self.config.lock().clone()
    }

    /// Applies new limits and a new `allow` list. Only those who no longer fit are dropped, the newest first.
    pub fn update(&self, config: &ServerConfig) {
        *self.config.lock() = Arc::new(config.clone());
        let mut staying = Census::default();
        for client in self.connections() {
            let fits = |()| if client.has_joined() { staying.add(client.address(), &config.limits) } else { Ok(()) };
            let check = if client.has_joined() { Self::check_listed } else { Self::check_allowed };
            if let Err(cause) = check(self, client.address()).and_then(fits) {
                client.dismiss(&cause);
            }
            let mut rate_left = config.limits.rate;
            for stream in client.streams() {
                if stream.source().is_some_and(|source| !config.offers(&source.name)) {
                    stream.abort(Refusal::Forbidden("this server no longer offers that source".into()));
                } else if stream.rate() > rate_left {
                    stream.abort(Refusal::Limit(format!(
                        "a client's streams may now run at {} in all",
                        config.limits.rate
                    )));
                } else {
                    rate_left = rate_left - stream.rate();
                }
            }
        }
    }

    /// Lets in a connection from `address`, or one that a trusted proxy makes for it.
    pub fn connect(self: &Arc<Self>, address: IpAddr) -> Result<Client, Refusal> {
        self.check_allowed(address).inspect_err(|refusal| self.note_refusal(refusal))?;
        let (client, mut connections) = (Client::new(self, address), self.connections.lock());
        connections.retain(|connection| connection.strong_count() > 0);
        connections.push(Arc::downgrade(&client.0));
        Ok(client)
    }

    /// Whether another connection can be taken now. Where too many have not joined, the oldest from the address that has
    /// the most of those is closed, so that a crowd of idle ones locks nobody out.
    pub fn make_room(&self) -> bool {
        if self.connections.lock().len() < MOST_UNCOUNTED {
            return true;
        }
        let (config, mut by_household) = (self.config(), HashMap::<_, Vec<_>>::new());
        let uncounted = self.connections().into_iter().filter(|it| !it.has_joined() && !config.trusts(it.address()));
        uncounted.for_each(|client| by_household.entry(household(client.address())).or_default().push(client));
        if by_household.values().map(Vec::len).sum::<usize>() < MOST_UNCOUNTED {
            return true;
        }
        let oldest = by_household.values().max_by_key(|clients| clients.len()).map(|clients| &clients[0]);
        let idle = oldest.filter(|client| client.0.arrived.elapsed() > LEAST_LIFE);
        idle.inspect(|client| client.dismiss(&Refusal::Busy("too many connections are idle".into()))).is_some()
    }

    /// Those that have joined.
    pub fn clients(&self) -> usize {
        self.connections().iter().filter(|client| client.has_joined()).count()
    }

    pub fn refused(&self) -> u64 {
        self.refused.lock().0
    }

    /// Counts it, and logs it unless that has been done too often.
    pub fn note_refusal(&self, cause: &dyn Display) {
        let (count, tally) = &mut *self.refused.lock();
        *count += 1;
        if let Some(sum) = tally.add(1, Instant::now()) {
            warn!("server.{}: turned away {sum} clients: {cause}", self.config().name);
        }
    }

    pub(crate) fn join(&self, client: &Client) -> Result<(), Refusal> {
        // The list stays locked, so that two who join at once cannot both take the last place.
        let (config, connections) = (self.config(), self.connections.lock());
        let joined = present(&connections).filter(Client::has_joined);
        let is_neighbour = |other: &Client| household(other.address()) == household(client.address());
        let (all, neighbours) =
            joined.fold((0, 0), |(all, near), other| (all + 1, near + usize::from(is_neighbour(&other))));
        let outcome = check_limits(all, neighbours, client.address(), &config.limits);
        client.0.has_joined.store(outcome.is_ok(), Ordering::Relaxed);
        drop(connections);
        outcome.inspect_err(|refusal| self.note_refusal(refusal))
    }

    fn connections(&self) -> Vec<Client> {
        present(&self.connections.lock()).collect()
    }

    /// A trusted proxy is always let in: it is judged by whom each request is for.
    fn check_allowed(&self, address: IpAddr) -> Result<(), Refusal> {
        let config = self.config();
        if config.trusts(address) { Ok(()) } else { self.check_listed(address) }
    }

    /// Whether `address` is in the `allow` list, if there is one.
    pub fn check_listed(&self, address: IpAddr) -> Result<(), Refusal> {
        let is_listed = self.config().allow.as_ref().is_none_or(|nets| nets.iter().any(|net| net.contains(&address)));
        if is_listed {
            Ok(())
        } else {
            Err(Refusal::Forbidden(format!("{address} is not in this server's `allow` list")))
        }
    }
}

fn present(connections: &[Weak<Shared>]) -> impl Iterator<Item = Client> {
    connections.iter().filter_map(Weak::upgrade).map(Client).filter(|client| !client.is_dismissed())
}

/// Clients that are counted one by one against the limits.
#[derive(Default)]
struct Census {
    all: usize,
    by_household: HashMap<IpAddr, usize>,
}

impl Census {
    fn add(&mut self, address: IpAddr, limits: &Limits) -> Result<(), Refusal> {
        let neighbours = self.by_household.entry(household(address)).or_default();
        check_limits(self.all, *neighbours, address, limits)?;
        (self.all, *neighbours) = (self.all + 1, *neighbours + 1);
        Ok(())
    }
}

/// Whether one more from `address` fits beside `all` clients, of whom so many `neighbours` are from the same household.
fn check_limits(all: usize, neighbours: usize, address: IpAddr, limits: &Limits) -> Result<(), Refusal> {
    let per_address = limits.clients_per_address.or((!address.is_loopback()).then_some(Limits::PER_REMOTE_ADDRESS));
    if let Some(most) = per_address.filter(|&most| neighbours >= most) {
        Err(Refusal::Limit(format!("this server takes at most {most} clients from one address")))
    } else if all >= limits.clients {
        Err(Refusal::Busy(format!("this server is full, with {} clients", limits.clients)))
    } else {
        Ok(())
    }
}

/// One IPv6 host has a whole /64 to choose from.
fn household(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        IpAddr::V4(_) => address,
    }
}
