//! One party that a server has let in, and its share of the station.

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ozyd_config::Request;
use ozyd_dsp::Hz;
use parking_lot::Mutex;
use tokio::sync::MutexGuard;
use tokio::time::Instant;

use crate::door::Place;
use crate::spare::Lease;
use crate::{Door, Refusal, Site, Station, Tap};

const MAX_STREAMS: usize = 32;
/// Each change makes the engine take a new plan, so those of one client are spaced.
const CHANGE_EVERY: Duration = Duration::from_millis(10);

/// Clones are the same client. Its place is free once they and its taps are gone.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    place: Place,
    address: IpAddr,
    arrived: Instant,
    share: Mutex<Share>,
}

struct Share {
    streams: usize,
    rate: Hz,
    next_change: Instant,
    leases: Vec<Weak<Lease>>,
}

/// One stream's part of its client's share, until it is dropped.
pub(crate) struct Charge {
    pub client: Client,
    rate: Hz,
}

impl Client {
    pub(crate) fn new(place: Place, address: IpAddr) -> Self {
        let arrived = Instant::now();
        let share = Share { streams: 0, rate: Hz::ZERO, next_change: arrived, leases: Vec::new() };
        Self(Arc::new(Shared { place, address, arrived, share: Mutex::new(share) }))
    }

    /// The client that this one, a trusted proxy, speaks for.
    pub(crate) fn on_behalf_of(&self, address: IpAddr) -> Result<Self, Refusal> {
        Ok(Self::new(self.door().admit(Some(address), Some(self))?, address))
    }

    pub fn address(&self) -> IpAddr {
        self.0.address
    }

    pub fn door(&self) -> &Arc<Door> {
        &self.0.place.door
    }

    pub fn station(&self) -> &Arc<Station> {
        &self.door().station
    }

    /// The sources that its server offers, in the configuration's order.
    pub fn sites(&self) -> Vec<Arc<Site>> {
        let only = self.door().server.source.as_ref();
        self.station().sites().into_iter().filter(|site| only.is_none_or(|name| *name == site.name)).collect()
    }

    /// Whether it was let into a full server, for the one request that it had sent.
    pub(crate) fn is_monitor(&self) -> bool {
        self.0.place.is_reserved
    }

    /// Gives `opening` until the server's `handshake_timeout` has passed since the client arrived.
    pub async fn handshake<T>(&self, opening: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let timeout = self.door().server.limits.handshake;
        let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no handshake within {timeout:?}"));
        tokio::time::timeout_at(self.0.arrived + timeout, opening).await.map_err(late)?
    }

    /// A chain or a view of its own, from the next block on.
    pub async fn open(&self, request: Request) -> Result<Tap, Refusal> {
        let _turn = self.take_turn().await;
        Tap::open(self.charge()?, request)
    }

    /// To be kept while its stream is planned.
    pub(crate) async fn take_turn(&self) -> MutexGuard<'_, ()> {
        let now = Instant::now();
        let turn = {
            let mut share = self.0.share.lock();
            let turn = share.next_change.max(now);
            share.next_change = turn + CHANGE_EVERY;
            turn
        };
        if turn > now {
            tokio::time::sleep_until(turn).await;
        }
        self.station().planning.lock().await
    }

    /// The spare receivers that it holds.
    pub(crate) fn leases(&self) -> Vec<Arc<Lease>> {
        self.0.share.lock().leases.iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn hold(&self, lease: &Arc<Lease>) {
        let (leases, lease) = (&mut self.0.share.lock().leases, Arc::downgrade(lease));
        leases.retain(|held| held.strong_count() > 0 && !held.ptr_eq(&lease));
        leases.push(lease);
    }

    fn charge(&self) -> Result<Charge, Refusal> {
        let mut share = self.0.share.lock();
        if share.streams == MAX_STREAMS {
            return Err(Refusal::Limit(format!("a client has at most {MAX_STREAMS} streams")));
        }
        share.streams += 1;
        Ok(Charge { client: self.clone(), rate: Hz::ZERO })
    }
}

impl Charge {
    pub fn rate(&self) -> Hz {
        self.rate
    }

    /// Whether the client's share has room for this stream to run at `rate`.
    pub fn allows(&self, rate: Hz) -> Result<(), Refusal> {
        let (most, total) = (self.client.door().server.limits.rate, self.client.0.share.lock().rate - self.rate + rate);
        let refusal =
            || Refusal::Limit(format!("this client's streams would run at {total} in all, and the limit is {most}"));
        if total > most { Err(refusal()) } else { Ok(()) }
    }

    pub fn set(&mut self, rate: Hz) {
        let mut share = self.client.0.share.lock();
        share.rate = share.rate - std::mem::replace(&mut self.rate, rate) + rate;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(Hz::ZERO);
        self.client.0.share.lock().streams -= 1;
    }
}
