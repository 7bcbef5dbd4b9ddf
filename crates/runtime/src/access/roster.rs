//! The owner's list of the clients of every server, and what the owner can do to one of them.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ipnet::IpNet;
use jiff::Timestamp;
use ozyd_config::server::{Protocol, Role};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracing::{error, info};

use super::{Ban, household};
use crate::{Client, Refusal, Station, Stream};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A client's bit rate is its mean over this long.
const MEASURE_OVER: Duration = Duration::from_secs(2);

/// No other client of this run of the daemon has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClientId(pub u64);

#[derive(Serialize, Deserialize)]
pub struct ClientReport {
    pub id: ClientId,
    pub server: String,
    pub address: IpAddr,
    pub role: String,
    pub since: Timestamp,
    pub seconds: u64,
    pub streams: Vec<StreamReport>,
    /// The share of one core that its streams were admitted for.
    pub cores: f64,
    pub bits_per_second: u64,
}

#[derive(Serialize, Deserialize)]
pub struct StreamReport {
    /// In hertz.
    pub frequency: f64,
    /// A chain's, or `view`.
    pub mode: String,
    pub replay: bool,
    pub spare_receiver: bool,
}

/// Why the owner's wish was not carried out, or not wholly. Every text is fit to be sent to the network.
#[derive(Debug, thiserror::Error)]
pub enum OwnerError {
    #[error("client {} has left, or never was there", .0.0)]
    NoSuchClient(ClientId),
    #[error("{0} is not on the list of bans")]
    NoSuchBan(IpNet),
    #[error("the owner cannot be banned")]
    IsOwner,
    #[error("this holds only until ozyd restarts, since the list of bans cannot be stored; the log says why")]
    NotStored,
}

/// What a client has been sent.
pub(crate) struct Traffic {
    /// The bytes of its streams' frames, which stand in for the next where a server does not count those.
    pub read: AtomicU64,
    pub written: AtomicU64,
    /// When the counts were last taken, and the bit rate that they gave.
    measured: Mutex<(Instant, u64)>,
}

impl Traffic {
    pub fn new() -> Self {
        Self { read: 0.into(), written: 0.into(), measured: Mutex::new((Instant::now(), 0)) }
    }

    fn measure(&self, now: Instant) {
        let (since, rate) = &mut *self.measured.lock();
        if now - *since >= MEASURE_OVER {
            let [read, written] = [&self.read, &self.written].map(|count| count.swap(0, Ordering::Relaxed));
            let bytes = if written > 0 { written } else { read };
            (*rate, *since) = ((8.0 * bytes as f64 / (now - *since).as_secs_f64()) as u64, now);
        }
    }
}

impl Station {
    /// Of every server, the earliest first.
    pub fn roster(&self) -> Vec<ClientReport> {
        let mut reports: Vec<_> = self.clients().filter_map(|client| report(&client)).collect();
        reports.sort_by_key(|report| report.id);
        reports
    }

    /// It may come back.
    pub fn disconnect(&self, id: ClientId) -> Result<(), OwnerError> {
        let client = self.client(id)?;
        info!("server.{}: the owner has disconnected client {}", client.server().config().name, id.0);
        client.dismiss(&Refusal::Disconnected);
        Ok(())
    }

    /// Bans its address, for members only if it is one. This waits for the disk, as do the next two.
    pub fn ban_client(&self, id: ClientId) -> Result<(), OwnerError> {
        let client = self.client(id)?;
        match client.role() {
            Role::Owner => Err(OwnerError::IsOwner),
            role => self.ban(household(client.address()), role == Role::Member),
        }
    }

    pub fn ban(&self, network: IpNet, members_too: bool) -> Result<(), OwnerError> {
        let network = network.trunc();
        self.bans.change(|bans| match bans.iter_mut().find(|ban| ban.network == network) {
            Some(ban) => ban.members_too |= members_too,
            None => bans.push(Ban { network, members_too, since: Timestamp::now() }),
        });
        let banned = self.clients().filter(|client| self.bans.covers(client.address(), client.role()));
        banned.for_each(|client| client.dismiss(&Refusal::Banned));
        self.store_bans()
    }

    /// An IPv6 address lifts the ban on its /64 too.
    pub fn unban(&self, network: IpNet) -> Result<(), OwnerError> {
        let around = (network.prefix_len() == network.max_prefix_len()).then(|| household(network.addr()));
        let is_meant = |ban: &Ban| ban.network == network.trunc() || Some(ban.network) == around;
        if !self.bans.list().iter().any(is_meant) {
            return Err(OwnerError::NoSuchBan(network));
        }
        self.bans.change(|bans| bans.retain(|ban| !is_meant(ban)));
        self.store_bans()
    }

    /// Keeps guests' time and everyone's bit rate. It never ends.
    pub(crate) async fn monitor_clients(self: Arc<Self>) {
        let mut last = Instant::now();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let now = Instant::now();
            self.servers().iter().for_each(|server| server.charge_guests(last, now));
            self.clients().for_each(|client| client.0.traffic.measure(now));
            self.wrong_passwords.lock().forget_old(now);
            last = now;
        }
    }

    fn store_bans(&self) -> Result<(), OwnerError> {
        info!("the owner has changed the list of bans, which now has {}", self.bans.list().len());
        self.bans.store().inspect_err(|cause| error!("{cause:#}")).map_err(|_| OwnerError::NotStored)
    }

    fn clients(&self) -> impl Iterator<Item = Client> {
        self.servers().into_iter().flat_map(|server| server.joined())
    }

    fn client(&self, id: ClientId) -> Result<Client, OwnerError> {
        self.clients().find(|client| client.id() == Some(id)).ok_or(OwnerError::NoSuchClient(id))
    }
}

fn report(client: &Client) -> Option<ClientReport> {
    let (config, own, &(id, since)) = (client.server().config(), client.streams(), client.0.joined.get()?);
    let steered = if let Protocol::Rigctl { chain } = &config.protocol { client.station().chain(chain) } else { None };
    Some(ClientReport {
        id,
        server: config.name.clone(),
        address: client.address(),
        role: client.role().to_string(),
        since,
        seconds: client.0.arrived.elapsed().as_secs(),
        streams: own.iter().chain(&steered).filter_map(|stream| report_stream(stream)).collect(),
        cores: own.iter().fold(0.0, |sum, stream| sum + stream.cost().0.time()),
        bits_per_second: client.0.traffic.measured.lock().1,
    })
}

fn report_stream(stream: &Stream) -> Option<StreamReport> {
    let (placement, chain) = (stream.placement()?, stream.chain());
    Some(StreamReport {
        frequency: chain.as_ref().map_or(stream.info().center(), |chain| chain.frequency).as_f64(),
        mode: chain.map_or("view".into(), |chain| chain.settings.mode.to_string()),
        replay: stream.is_replaying(),
        spare_receiver: placement.lease.is_some(),
    })
}
