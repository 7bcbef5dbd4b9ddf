//! A TCP or UDP port that waits for an address which this host does not have yet, and that can pass to another owner.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use nix::sys::socket::{setsockopt, sockopt};
use parking_lot::Mutex;
use rustix::io::Errno;
use rustix::net::RecvFlags;
use socket2::SockRef;
use tokio::io::ReadBuf;
use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use tokio::sync::Notify;
use tracing::{error, info, warn};

const RETRY: Duration = Duration::from_millis(500);
/// Out of descriptors, most likely: the connection stays pending, and would spin the caller's loop.
const AFTER_FAILURE: Duration = Duration::from_millis(100);
const BACKLOG: u32 = 1024;
/// The kernel gives less unless it is told otherwise. Datagrams for a host that does not answer wait in it for seconds.
const SEND_BUFFER_BYTES: usize = 4 << 20;

/// Clones are the same listener.
#[derive(Clone)]
pub struct Listener(Arc<Shared>);

struct Shared {
    /// Such as `chain.ft8`.
    owner: String,
    asked: SocketAddr,
    bind: fn(SocketAddr) -> io::Result<Socket>,
    state: Mutex<ListenerState>,
    opened: Notify,
}

enum ListenerState {
    Closed,
    /// With the kind of failure that was last told.
    Waiting(ErrorKind),
    Open(Socket),
}

enum Socket {
    Tcp(TcpListener),
    Udp(UdpSocket),
}

impl Socket {
    fn address(&self) -> io::Result<SocketAddr> {
        match self {
            Self::Tcp(socket) => socket.local_addr(),
            Self::Udp(socket) => socket.local_addr(),
        }
    }
}

impl Listener {
    /// It starts closed.
    pub fn new(owner: String, asked: SocketAddr) -> Self {
        Self::closed(owner, asked, bind_tcp)
    }

    /// One for datagrams over IPv4.
    pub fn udp(owner: String, asked: SocketAddr) -> Self {
        Self::closed(owner, asked, bind_udp)
    }

    fn closed(owner: String, asked: SocketAddr, bind: fn(SocketAddr) -> io::Result<Socket>) -> Self {
        Self(Arc::new(Shared { owner, asked, bind, state: Mutex::new(ListenerState::Closed), opened: Notify::new() }))
    }

    /// An address that this host lacks is no error: [`Self::accept`] waits for it.
    pub fn open(&self) -> io::Result<()> {
        let (state, outcome) = match (self.0.bind)(self.0.asked) {
            Ok(socket) => (ListenerState::Open(socket), Ok(())),
            Err(error) if is_absent(&error) => (ListenerState::Waiting(error.kind()), Ok(())),
            Err(error) => (ListenerState::Waiting(error.kind()), Err(self.explain(&error))),
        };
        *self.0.state.lock() = state;
        self.0.opened.notify_waiters();
        outcome
    }

    /// Frees the port at once. Clients stay connected.
    pub fn close(&self) {
        if let ListenerState::Open(Socket::Tcp(socket)) =
            std::mem::replace(&mut *self.0.state.lock(), ListenerState::Closed)
        {
            // A program that is being started holds a copy of every descriptor for a moment.
            SockRef::from(&socket).shutdown(Shutdown::Both).ok();
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(*self.0.state.lock(), ListenerState::Closed)
    }

    /// For its address, or for another program to let go of its port.
    pub fn is_waiting(&self) -> bool {
        matches!(*self.0.state.lock(), ListenerState::Waiting(_))
    }

    pub fn owner(&self) -> &str {
        &self.0.owner
    }

    pub fn asked(&self) -> SocketAddr {
        self.0.asked
    }

    /// While it listens. This matters with port 0.
    pub fn address(&self) -> Option<SocketAddr> {
        if let ListenerState::Open(socket) = &*self.0.state.lock() { socket.address().ok() } else { None }
    }

    /// For the log: says so if the address has yet to come, and gives it otherwise.
    pub fn announce(&self) -> Option<SocketAddr> {
        let (Shared { owner, asked, .. }, address) = (&*self.0, self.address());
        if address.is_none() {
            warn!("{owner}: waiting to listen on {asked}, since this host does not have that address yet");
        }
        address
    }

    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let accept = |socket: &Socket, context: &mut Context| match socket {
            Socket::Tcp(socket) => socket.poll_accept(context),
            Socket::Udp(_) => Poll::Pending,
        };
        let accepted = self.once_open(accept).await;
        if accepted.is_err() {
            tokio::time::sleep(AFTER_FAILURE).await;
        }
        accepted
    }

    /// The length and the sender of the next datagram.
    pub async fn receive(&self, datagram: &mut [u8]) -> (usize, SocketAddr) {
        let mut filled = ReadBuf::new(datagram);
        loop {
            let receive = |socket: &Socket, context: &mut Context| match socket {
                Socket::Udp(socket) => socket.poll_recv_from(context, &mut filled),
                Socket::Tcp(_) => Poll::Pending,
            };
            // An error is about a datagram that was sent, and `next_unreachable` has it too.
            if let Ok(sender) = self.once_open(receive).await {
                return (filled.filled().len(), sender);
            }
        }
    }

    /// Never blocks, and may be called from any thread.
    pub fn send(&self, datagram: &[u8], to: SocketAddr) -> io::Result<()> {
        let ListenerState::Open(Socket::Udp(socket)) = &*self.0.state.lock() else { return Ok(()) };
        SockRef::from(socket).send_to(datagram, &to.into()).map(drop)
    }

    /// Where a datagram was going that the network has reported it could not deliver.
    pub fn next_unreachable(&self) -> Option<SocketAddr> {
        let ListenerState::Open(Socket::Udp(socket)) = &*self.0.state.lock() else { return None };
        rustix::net::recvfrom(socket, &mut [0; 0], RecvFlags::ERRQUEUE).ok()?.2?.try_into().ok()
    }

    async fn once_open<T>(&self, mut poll: impl FnMut(&Socket, &mut Context) -> Poll<T>) -> T {
        loop {
            let opened = self.0.opened.notified();
            let is_waiting = self.is_waiting();
            let outcome = poll_fn(|context| match &*self.0.state.lock() {
                ListenerState::Open(socket) => poll(socket, context),
                _ => Poll::Pending,
            });
            tokio::select! {
                outcome = outcome => return outcome,
                () = opened => {}
                () = tokio::time::sleep(RETRY), if is_waiting => self.try_again(),
            }
        }
    }

    fn try_again(&self) {
        let mut state = self.0.state.lock();
        let ListenerState::Waiting(told) = *state else { return };
        match (self.0.bind)(self.0.asked) {
            Ok(socket) => {
                let address = socket.address().unwrap_or(self.0.asked);
                *state = ListenerState::Open(socket);
                drop(state);
                info!("{}: its address has come, and it listens on {address}", self.0.owner);
            }
            Err(error) if error.kind() == told || is_absent(&error) => {}
            Err(error) => {
                *state = ListenerState::Waiting(error.kind());
                drop(state);
                error!("{}; trying on", self.explain(&error));
            }
        }
    }

    fn explain(&self, error: &io::Error) -> io::Error {
        let Shared { owner, asked, .. } = &*self.0;
        let fix = "check the address, and that no other program has the port";
        io::Error::new(error.kind(), format!("{owner} cannot listen on {asked}; {fix}: {error}"))
    }
}

/// Whether two listeners cannot both be open. Port 0 is any free one.
pub fn clash(one: SocketAddr, other: SocketAddr) -> bool {
    let is_everywhere = one.ip().is_unspecified() || other.ip().is_unspecified();
    one.port() != 0 && one.port() == other.port() && (one == other || is_everywhere)
}

/// An address, an interface or a route that may yet come.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::ADDRNOTAVAIL | Errno::NODEV | Errno::NETUNREACH | Errno::NETDOWN))
}

fn bind_tcp(address: SocketAddr) -> io::Result<Socket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG).map(Socket::Tcp)
}

fn bind_udp(address: SocketAddr) -> io::Result<Socket> {
    let socket = std::net::UdpSocket::bind(address)?;
    socket.set_nonblocking(true)?;
    SockRef::from(&socket).set_send_buffer_size(SEND_BUFFER_BYTES)?;
    setsockopt(&socket, sockopt::Ipv4RecvErr, &true)?;
    UdpSocket::from_std(socket).map(Socket::Udp)
}
