//! What every server does with a connection before its protocol starts.

use std::error::Error;
use std::fmt::Display;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ozyd_config::Server;
use ozyd_config::server::Protocol;
use ozyd_outputs::{Listener, Tally};
use ozyd_protocols::Violation;
use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::{debug, warn};

use crate::occupancy::Occupancy;
use crate::{Client, Refusal, Station, http, rtl_tcp};

/// A peer that has answered nothing for this long, or read nothing, is gone.
pub(crate) const VANISHED_AFTER: Duration = Duration::from_secs(25);
const PROBE_EVERY: Duration = Duration::from_secs(5);
/// For a refused client to read why.
const LINGER: Duration = Duration::from_secs(1);
const MOST_LINGERING: usize = 64;
/// Places beyond an HTTP server's limits, for `/metrics` and `/healthz`.
const RESERVED: usize = 8;

pub struct Door {
    pub server: Server,
    pub station: Arc<Station>,
    occupancy: Arc<Mutex<Occupancy>>,
    refusals: Mutex<Tally>,
    is_closed: watch::Sender<bool>,
}

/// What a client counts for against the limits, until it is dropped.
pub(crate) struct Place {
    pub door: Arc<Door>,
    /// The proxy whose connection it uses, if it has none of its own.
    proxy: Option<Client>,
    address: Option<IpAddr>,
    pub is_reserved: bool,
}

impl Door {
    pub(crate) fn new(server: &Server, station: &Arc<Station>) -> Arc<Self> {
        let occupancy = Arc::default();
        station.occupancies.lock().push((server.name.clone(), Arc::clone(&occupancy)));
        Arc::new(Self {
            server: server.clone(),
            station: station.clone(),
            occupancy,
            refusals: Mutex::default(),
            is_closed: watch::Sender::default(),
        })
    }

    /// Takes the server off the station's list.
    pub(crate) fn close(&self) {
        self.station.occupancies.lock().retain(|(_, occupancy)| !Arc::ptr_eq(occupancy, &self.occupancy));
        self.is_closed.send_replace(true);
    }

    pub(crate) async fn closed(&self) {
        self.is_closed.subscribe().wait_for(|&is_closed| is_closed).await.ok();
    }

    /// Runs `talk` for each connection that is let in, for ever. One that is not gets what `refuse` makes of the
    /// cause, which may be nothing, and is closed.
    pub async fn serve<Talk>(
        self: Arc<Self>,
        listener: Listener,
        refuse: impl Fn(&Refusal) -> Vec<u8>,
        talk: impl Fn(TcpStream, Client) -> Talk,
    ) where
        Talk: Future<Output = io::Result<()>> + Send + 'static,
    {
        let (mut clients, mut lingering, mut asked) = (JoinSet::new(), JoinSet::new(), JoinSet::new());
        loop {
            // The reserve that a connection may draw on is `None` until its request has been looked at.
            let (accepted, reserve) = tokio::select! {
                accepted = listener.accept() => (accepted, None),
                Some(Ok((connection, reserve))) = asked.join_next() => (Ok(connection), Some(reserve)),
                Some(_) = clients.join_next() => continue,
                Some(_) = lingering.join_next() => continue,
            };
            let (socket, peer) = match accepted {
                Ok(accepted) => accepted,
                Err(error) => {
                    self.note_refusal(&error);
                    continue;
                }
            };
            let address = peer.ip().to_canonical();
            let (counted, is_http) = (
                Some(address).filter(|address| !self.is_proxy(address)),
                matches!(self.server.protocol, Protocol::Http(_)),
            );
            match self.place(counted, None, reserve.unwrap_or(0)) {
                Ok(place) => {
                    let (label, prepared) = (format!("server.{}: {peer}", self.server.name), prepare(&socket));
                    let (door, talking) = (self.clone(), talk(socket, Client::new(place, address)));
                    clients.spawn(async move {
                        debug!("{label} connected");
                        match async { prepared.and(talking.await) }.await {
                            Ok(()) => debug!("{label} left"),
                            Err(error) if error.get_ref().is_some_and(is_worth_telling) => {
                                door.note_refusal(&error);
                            }
                            Err(error) => debug!("{label} left: {error}"),
                        }
                    });
                }
                Err(Refusal::Busy(_) | Refusal::Limit(_))
                    if is_http && reserve.is_none() && asked.len() < MOST_LINGERING =>
                {
                    asked.spawn(self.clone().reserve_for(socket, peer));
                }
                Err(refusal) => {
                    self.note_refusal(&refusal);
                    // Closing a socket with a request unread resets it, and the client may never see the cause.
                    let told = SockRef::from(&socket).send(&refuse(&refusal));
                    if told.is_ok_and(|bytes| bytes > 0) && lingering.len() < MOST_LINGERING {
                        let resets = matches!(self.server.protocol, Protocol::RtlTcp);
                        lingering.spawn(tokio::time::timeout(LINGER, hang_up(socket, resets)));
                    }
                }
            }
        }
    }

    /// A full house must not lock out whoever watches it.
    async fn reserve_for(self: Arc<Self>, socket: TcpStream, peer: SocketAddr) -> ((TcpStream, SocketAddr), usize) {
        let mut start = [0; 512];
        let length = tokio::time::timeout(LINGER, socket.peek(&mut start)).await.map_or(0, |read| read.unwrap_or(0));
        let is_monitor = matches!(&self.server.protocol, Protocol::Http(settings) if http::is_from_monitor(&start[..length], settings));
        ((socket, peer), if is_monitor { RESERVED } else { 0 })
    }

    /// A trusted proxy's connections are judged by whom they are for.
    pub(crate) fn is_proxy(&self, address: &IpAddr) -> bool {
        matches!(&self.server.protocol, Protocol::Http(http) if http.trusted_proxies.iter().any(|net| net.contains(address)))
    }

    pub(crate) fn admit(self: &Arc<Self>, address: Option<IpAddr>, proxy: Option<&Client>) -> Result<Place, Refusal> {
        self.place(address, proxy, 0).inspect_err(|refusal| self.note_refusal(refusal))
    }

    /// With `reserve` more places than the limits allow.
    fn place(
        self: &Arc<Self>,
        address: Option<IpAddr>,
        proxy: Option<&Client>,
        reserve: usize,
    ) -> Result<Place, Refusal> {
        let Server { allow, limits, .. } = &self.server;
        let is_barred =
            |address: &IpAddr| allow.as_ref().is_some_and(|nets| !nets.iter().any(|net| net.contains(address)));
        if let Some(address) = address.filter(is_barred) {
            return Err(Refusal::Forbidden(format!("{address} is not in this server's `allow` list")));
        }
        self.occupancy.lock().enter(address, proxy.is_none(), limits, reserve)?;
        Ok(Place { door: self.clone(), proxy: proxy.cloned(), address, is_reserved: reserve > 0 })
    }

    pub(crate) fn note_refusal(&self, cause: &dyn Display) {
        self.occupancy.lock().refused += 1;
        if let Some(sum) = self.refusals.lock().add(1, Instant::now()) {
            warn!("server.{}: turned away {sum} clients: {cause}", self.server.name);
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.door.occupancy.lock().leave(self.address, self.proxy.is_none());
    }
}

/// Most protocols cannot tell a client why it is disconnected, so the log must.
fn is_worth_telling(error: &(dyn Error + Send + Sync + 'static)) -> bool {
    error.is::<Violation>() || error.downcast_ref() == Some(&Refusal::TooSlow)
}

async fn hang_up(mut socket: TcpStream, resets: bool) -> io::Result<u64> {
    if resets {
        rtl_tcp::reset_on_close(&socket)?
    } else {
        socket.shutdown().await?
    }
    tokio::io::copy(&mut socket.take(1 << 16), &mut tokio::io::sink()).await
}

fn prepare(socket: &TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let socket = SockRef::from(socket);
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_EVERY).with_interval(PROBE_EVERY))?;
    socket.set_tcp_user_timeout(Some(VANISHED_AFTER))
}
