//! One party that a server has let in, and its share of the station.

use std::io;
use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use jiff::Timestamp;
use ozyd_audio::Settings;
use ozyd_dsp::{Hz, PlanError};
use parking_lot::Mutex;
use tokio::sync::{MutexGuard, watch};
use tokio::time::Instant;

use crate::access::Traffic;
use crate::placement::{Beginning, Search};
use crate::request::Tuning;
use crate::spare::Lease;
use crate::stream::Change;
use crate::{ClientId, Refusal, Request, Role, Server, Source, Station, Stream, StreamReader, Wanted};

const MAX_STREAMS: usize = 32;
/// Each change makes the engine take a new plan, so those of one client are spaced.
const CHANGE_EVERY: Duration = Duration::from_millis(10);

/// Clones are the same client. It has left once they and its streams are gone.
///
/// A mere connection, such as one that fetches the page, does not count against `max_clients`. It does from [`Self::join`].
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    server: Arc<Server>,
    address: IpAddr,
    pub arrived: Instant,
    pub joined: OnceLock<(ClientId, Timestamp)>,
    signed_in_as: Mutex<Option<Role>>,
    pub traffic: Traffic,
    /// The oldest comes first.
    streams: Mutex<Vec<Weak<Stream>>>,
    next_change: Mutex<Instant>,
    dismissal: watch::Sender<Option<Refusal>>,
}

impl Client {
    pub(crate) fn new(server: &Arc<Server>, address: IpAddr) -> Self {
        let (arrived, (joined, signed_in_as, streams, dismissal)) = (Instant::now(), Default::default());
        let (server, next_change, traffic) = (server.clone(), Mutex::new(arrived), Traffic::new());
        Self(Arc::new(Shared {
            server,
            address,
            arrived,
            joined,
            signed_in_as,
            traffic,
            streams,
            next_change,
            dismissal,
        }))
    }

    pub fn address(&self) -> IpAddr {
        self.0.address
    }

    /// `None` until it has joined.
    pub fn id(&self) -> Option<ClientId> {
        self.0.joined.get().map(|&(id, _)| id)
    }

    pub fn role(&self) -> Role {
        self.signed_in_as().unwrap_or(Role::Guest)
    }

    /// `None` if it has given no password.
    pub fn signed_in_as(&self) -> Option<Role> {
        *self.0.signed_in_as.lock()
    }

    /// For a server with a proof of its own that a password was given earlier, such as a cookie.
    pub fn set_signed_in_as(&self, role: Option<Role>) {
        *self.0.signed_in_as.lock() = role;
    }

    /// For a server that sends fewer or more bytes than its streams' frames have, so that the owner sees the true cost.
    pub fn count_written(&self, bytes: usize) {
        self.0.traffic.written.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    pub fn server(&self) -> &Arc<Server> {
        &self.0.server
    }

    pub fn station(&self) -> &Arc<Station> {
        &self.server().station
    }

    /// The sources that its server offers, in the configuration's order.
    pub fn sources(&self) -> Vec<Arc<Source>> {
        let config = self.server().config();
        self.station().sources().into_iter().filter(|source| config.offers(&source.name)).collect()
    }

    /// Counts it against its server's limits from now on, unless it counts already.
    pub fn join(&self) -> Result<(), Refusal> {
        if self.has_joined() { Ok(()) } else { self.server().join(self) }
    }

    pub fn has_joined(&self) -> bool {
        self.id().is_some()
    }

    /// Gives `opening` until the server's `handshake_timeout` has passed since the client arrived.
    pub async fn handshake<T>(&self, opening: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let timeout = self.server().config().limits.handshake;
        let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no handshake within {timeout:?}"));
        tokio::time::timeout_at(self.0.arrived + timeout, opening).await.map_err(late)?
    }

    /// Returns once it must be disconnected.
    pub async fn dismissed(&self) -> Refusal {
        let mut dismissals = self.0.dismissal.subscribe();
        dismissals.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone()).unwrap_or(Refusal::Ended)
    }

    /// Its streams end, and its place is free at once.
    pub fn dismiss(&self, cause: &Refusal) {
        self.0.dismissal.send_replace(Some(cause.clone()));
        self.streams().iter().for_each(|stream| stream.abort(cause.clone()));
    }

    pub(crate) fn is_dismissed(&self) -> bool {
        self.0.dismissal.borrow().is_some()
    }

    /// A chain or a view of its own.
    pub async fn open(&self, request: Request) -> Result<StreamReader, Refusal> {
        self.join()?;
        let request = self.permit(request)?;
        let beginning = Beginning::of(&request, self.sources()).await;
        let _planning = self.wait_to_plan().await;
        if self.streams().len() == MAX_STREAMS {
            return Err(Refusal::Limit(format!("a client has at most {MAX_STREAMS} streams")));
        }
        let reader = StreamReader::open(self, request, beginning)?;
        // A dismissal that came before the stream was on the list has not closed it.
        self.0.dismissal.borrow().clone().map_or(Ok(reader), Err)
    }

    /// Tunes a configured chain. Its outputs go on without a break, at the same rate whatever `settings` says. It stays
    /// there when this client leaves, and keeps any spare receiver that it took. If this is refused, nothing changes.
    pub async fn retune_configured(
        &self,
        chain: &Arc<Stream>,
        frequency: Hz,
        settings: Settings,
    ) -> Result<(), Refusal> {
        let _planning = self.wait_to_plan().await;
        let (info, placement) = (chain.info(), chain.placement().ok_or(Refusal::Ended)?);
        let wanted = Wanted::Chain(Settings { sample_rate: Some(info.rate.as_f64() as u32), ..settings });
        let (tuning, held) = (&Tuning { receiver: None, frequency, wanted }, Vec::from_iter(placement.lease.clone()));
        let search = Search { sources: &[placement.source], tuning, held, movable: placement.lease };
        let plan = search.run(&Beginning::Now, |plan| {
            self.check_receiver(plan)?;
            let cause = format!("the outputs of {info} cannot carry {}", settings.mode);
            let refusal = PlanError::new("mode", cause, "keep to I/Q or to audio, as configured");
            if plan.can_follow(&info) { Ok(()) } else { Err(refusal.into()) }
        })?;
        chain.run(plan, Change::Asked)
    }

    /// The guard is to be kept while its stream is planned.
    pub(crate) async fn wait_to_plan(&self) -> MutexGuard<'_, ()> {
        let now = Instant::now();
        let allowed = {
            let mut next = self.0.next_change.lock();
            let allowed = now.max(*next);
            *next = allowed + CHANGE_EVERY;
            allowed
        };
        if allowed > now {
            tokio::time::sleep_until(allowed).await;
        }
        self.station().planning.lock().await
    }

    /// The oldest comes first.
    pub(crate) fn streams(&self) -> Vec<Arc<Stream>> {
        self.0.streams.lock().iter().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn add_stream(&self, stream: &Arc<Stream>) {
        let mut streams = self.0.streams.lock();
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(stream));
    }

    /// The spare receivers that it holds.
    pub(crate) fn leases(&self) -> Vec<Arc<Lease>> {
        self.streams().iter().filter_map(|stream| stream.placement()?.lease).collect()
    }

    /// Whether its share has room for a stream at `rate`, perhaps in the place of one that runs.
    pub(crate) fn check_rate(&self, rate: Hz, replacing: Option<&Arc<Stream>>) -> Result<(), Refusal> {
        let others = self.streams().into_iter().filter(|stream| replacing.is_none_or(|own| !Arc::ptr_eq(own, stream)));
        let (most, total) = (self.server().config().limits.rate, others.fold(rate, |sum, stream| sum + stream.rate()));
        let refusal =
            || Refusal::Limit(format!("this client's streams would run at {total} in all, and the limit is {most}"));
        if total > most { Err(refusal()) } else { Ok(()) }
    }

    /// Those whose spare receiver has just followed another of its streams.
    pub(crate) fn close_streams_left_behind(&self) {
        for stream in self.streams() {
            if stream.placement().is_some_and(|on| on.lease.is_some_and(|lease| lease.center() != Some(on.center))) {
                stream.abort(Refusal::Moved);
            }
        }
    }
}
