//! What every server does with a connection before its protocol starts.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use ozyd_outputs::Listener;
use ozyd_protocols::Violation;
use ozyd_runtime::{Client, Refusal, Server};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::debug;

/// A peer that has answered nothing for this long, or read nothing, is gone.
pub(crate) const VANISHED_AFTER: Duration = Duration::from_secs(25);
const PROBE_EVERY: Duration = Duration::from_secs(5);
/// For a refused client to read why.
const LINGER: Duration = Duration::from_secs(1);
const MOST_LINGERING: usize = 64;
const TRY_FOR_ROOM_EVERY: Duration = Duration::from_millis(50);

/// One protocol's side of a server. All of the server's connections share it.
pub(crate) trait Adapter: Send + Sync + 'static {
    /// Whether every connection is a client. If not, the adapter calls [`Client::join`] for those that are.
    const JOINS_AT_ONCE: bool = true;
    /// Whether connections end with a reset and no FIN, even if the daemon is killed.
    const ENDS_WITH_RESET: bool = false;

    /// What a connection that is not let in is sent before it is closed.
    fn refuse(_refusal: &Refusal) -> Vec<u8> {
        Vec::new()
    }

    /// Holds the whole conversation. The future is dropped if the client is dismissed.
    fn talk(&self, socket: TcpStream, client: Client) -> impl Future<Output = io::Result<()>> + Send;
}

/// Runs for ever. Dropping the future ends every conversation.
pub(crate) async fn serve<A: Adapter>(adapter: A, server: Arc<Server>, listener: Listener) {
    let (adapter, mut conversations, mut lingering) = (Arc::new(adapter), JoinSet::new(), JoinSet::new());
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(_) = conversations.join_next() => continue,
            Some(_) = lingering.join_next() => continue,
        };
        let Ok((socket, peer)) = accepted.inspect_err(|error| server.note_refusal(error)) else { continue };
        if let Err(error) = prepare(&socket, A::ENDS_WITH_RESET) {
            debug!("{}: {peer} left at once: {error}", listener.owner());
            continue;
        }
        while !A::JOINS_AT_ONCE && !server.make_room() {
            sleep(TRY_FOR_ROOM_EVERY).await;
        }
        let join = |client: Client| if A::JOINS_AT_ONCE { client.join().map(|()| client) } else { Ok(client) };
        match server.connect(peer.ip().to_canonical()).and_then(join) {
            Ok(client) => {
                conversations.spawn(converse(adapter.clone(), socket, client, format!("{}: {peer}", listener.owner())));
            }
            Err(refusal) => {
                // Closing a socket with a request unread resets it, and the client may never see the cause.
                let told = SockRef::from(&socket).send(&A::refuse(&refusal));
                if told.is_ok_and(|bytes| bytes > 0) && lingering.len() < MOST_LINGERING {
                    lingering.spawn(timeout(LINGER, hang_up(socket, A::ENDS_WITH_RESET)));
                }
            }
        }
    }
}

async fn converse(adapter: Arc<impl Adapter>, socket: TcpStream, client: Client, label: String) {
    debug!("{label} connected");
    let outcome = tokio::select! {
        outcome = adapter.talk(socket, client.clone()) => outcome,
        cause = client.dismissed() => Err(cause.into()),
    };
    match outcome {
        Ok(()) => debug!("{label} left"),
        Err(error) if error.get_ref().is_some_and(is_worth_telling) => client.server().note_refusal(&error),
        Err(error) => debug!("{label} left: {error}"),
    }
}

/// Most protocols cannot tell a client why it is disconnected, so the log must.
fn is_worth_telling(error: &(dyn Error + Send + Sync + 'static)) -> bool {
    error.is::<Violation>() || error.downcast_ref() == Some(&Refusal::TooSlow)
}

async fn hang_up(mut socket: TcpStream, resets: bool) -> io::Result<u64> {
    if !resets {
        socket.shutdown().await?;
    }
    tokio::io::copy(&mut socket.take(1 << 16), &mut tokio::io::sink()).await
}

fn prepare(socket: &TcpStream, resets: bool) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let socket = SockRef::from(socket);
    socket.set_linger(resets.then_some(Duration::ZERO))?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_EVERY).with_interval(PROBE_EVERY))?;
    socket.set_tcp_user_timeout(Some(VANISHED_AFTER))
}
