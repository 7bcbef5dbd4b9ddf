//! A server as the station sees it, whatever its protocol: who may come in, and who is in.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Display;
use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use ipnet::IpNet;
use jiff::Timestamp;
use ozyd_config::ServerConfig;
use ozyd_config::server::Limits;
use ozyd_diagnostics::Tally;
use ozyd_outputs::Listener;
use parking_lot::Mutex;
use tracing::warn;

use crate::access::{GuestTime, household};
use crate::client::Shared;
use crate::{Client, ClientId, Event, Refusal, Role, Station};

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
    guest_time: Mutex<GuestTime>,
    /// How many were refused, and the log's share of that.
    refused: Mutex<(u64, Tally)>,
}

impl Server {
    /// The listener is only looked at, to tell whether the server can be reached.
    pub fn open(station: &Arc<Station>, config: &ServerConfig, listener: Listener) -> Arc<Self> {
        let (config, (connections, guest_time, refused)) = (Mutex::new(Arc::new(config.clone())), Default::default());
        let server = Arc::new(Self { station: station.clone(), listener, config, connections, guest_time, refused });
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

    /// Applies new limits, rights and passwords, and a new `allow` list. Only those who no longer fit are dropped: guests
    /// before members, and the newest first.
    pub fn update(&self, config: &ServerConfig) {
        let earlier = std::mem::replace(&mut *self.config.lock(), Arc::new(config.clone()));
        let (mut clients, mut staying) = (self.connections(), Census::default());
        clients.sort_by_key(|client| Reverse(client.role()));
        for client in clients {
            let check = if client.has_joined() { Self::check_listed } else { Self::check_allowed };
            let fits = |()| match client.role() {
                _ if !client.has_joined() => Ok(()),
                role if earlier.passwords.of(role) != config.passwords.of(role) => {
                    Err(Refusal::Password("the password has changed"))
                }
                _ => staying.check(&client, config).map(|()| staying.add(&client)),
            };
            if let Err(cause) = check(self, client.address()).and_then(fits) {
                client.dismiss(&cause);
            }
            client.close_forbidden_streams();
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
        if *earlier != *config {
            self.station.announce(Event::Configured);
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
        self.joined().len()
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

    /// Why `client` could not join now, if it could not.
    pub fn check_place(&self, client: &Client) -> Result<(), Refusal> {
        self.find_place(client, self.joined()).map(drop)
    }

    /// How long `client` may yet listen. `None` is without limit.
    pub fn time_left(&self, client: &Client) -> Result<Option<Duration>, Refusal> {
        if client.role() > Role::Guest {
            return Ok(None);
        }
        self.guest_time.lock().left(household(client.address()), &self.config().guests, Instant::now())
    }

    pub(crate) fn join(&self, client: &Client) -> Result<(), Refusal> {
        // The list stays locked, so that two who join at once cannot both take the last place.
        let connections = self.connections.lock();
        let outcome = self.find_place(client, present(&connections).filter(Client::has_joined).collect());
        let outcome = outcome.map(|yielding| {
            yielding.inspect(|guest| guest.dismiss(&Refusal::GaveWay));
            let id = ClientId(1 + self.station.joins.fetch_add(1, Ordering::Relaxed));
            client.0.joined.get_or_init(|| (id, Timestamp::now()));
        });
        drop(connections);
        outcome.inspect_err(|refusal| self.note_refusal(refusal))
    }

    /// With the guest who must give way to it, if one must. That is the one who has been in longest.
    fn find_place(&self, client: &Client, joined: Vec<Client>) -> Result<Option<Client>, Refusal> {
        client.check_welcome()?;
        self.time_left(client)?;
        let (config, mut census) = (self.config(), Census::default());
        joined.iter().for_each(|other| census.add(other));
        let Err(refusal) = census.check(client, &config) else { return Ok(None) };
        // Where it is its address that has too many, only a guest from there makes room.
        let is_in_the_way = |other: &Client| {
            matches!(refusal, Refusal::Busy(_)) || household(other.address()) == household(client.address())
        };
        let guests = joined.into_iter().filter(|other| other.role() < client.role() && is_in_the_way(other));
        guests.min_by_key(Client::id).map(Some).ok_or(refusal)
    }

    /// Charges the guests for the time from `last` to `now`, and dismisses those whose time is up.
    pub(crate) fn charge_guests(&self, last: Instant, now: Instant) {
        let mut guests = self.joined();
        guests.retain(|client| client.role() == Role::Guest);
        let present = guests.iter().map(|guest| household(guest.address()));
        self.guest_time.lock().pass(present, &self.config().guests, last, now);
        for guest in guests {
            self.time_left(&guest).inspect_err(|cause| guest.dismiss(cause)).ok();
        }
    }

    pub(crate) fn joined(&self) -> Vec<Client> {
        present(&self.connections.lock()).filter(Client::has_joined).collect()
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

/// Clients that are counted one by one against the limits. The owner takes no place, and so always finds one.
#[derive(Default)]
struct Census {
    all: usize,
    guests: usize,
    by_household: HashMap<IpNet, usize>,
}

impl Census {
    fn add(&mut self, client: &Client) {
        if client.role() < Role::Owner {
            (self.all, self.guests) = (self.all + 1, self.guests + usize::from(client.role() == Role::Guest));
            *self.by_household.entry(household(client.address())).or_default() += 1;
        }
    }

    /// Whether `client` fits beside them.
    fn check(&self, client: &Client, ServerConfig { limits, guests, .. }: &ServerConfig) -> Result<(), Refusal> {
        let (address, role) = (client.address(), client.role());
        let neighbours = self.by_household.get(&household(address)).copied().unwrap_or_default();
        let per_address = limits.clients_per_address.or((!address.is_loopback()).then_some(Limits::PER_REMOTE_ADDRESS));
        if role == Role::Owner {
            Ok(())
        } else if let Some(most) = per_address.filter(|&most| neighbours >= most) {
            Err(Refusal::Limit(format!("this server takes at most {most} clients from one address")))
        } else if self.all >= limits.clients {
            Err(Refusal::Busy(format!("this server is full, with {} clients", limits.clients)))
        } else if role == Role::Guest && guests.places == 0 {
            Err(Refusal::Members("listening is"))
        } else if role == Role::Guest && self.guests >= guests.places {
            Err(Refusal::Busy(format!("this server is full, with {} guests", guests.places)))
        } else {
            Ok(())
        }
    }
}
