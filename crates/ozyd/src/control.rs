//! The local sockets on which a daemon is asked to reload or about its clients, and answers. A signal can carry no answer.
//!
//! They are abstract sockets named for the process, so they need no folder and leave nothing behind. For a reload, a
//! connection is the request. For the clients, the request is an [`Order`] as JSON. The answer is a `Result` as JSON.

use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ozyd_runtime::Station;
use ozyd_servers::owner::{self, Order, Roster};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tracing::warn;

const PREFIX: &str = "ozyd/";
const ORDER_BYTES: u64 = 4096;

/// What changed, or why nothing did.
pub type Reloaded = Result<String, String>;

/// Each has a socket of its own.
#[derive(Clone, Copy)]
pub enum Topic {
    Reload,
    Clients,
}

fn address(pid: u32, topic: Topic) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(match topic {
        Topic::Reload => format!("{PREFIX}{pid}"),
        Topic::Clients => format!("{PREFIX}{pid}/clients"),
    })
}

/// The daemon's end.
pub struct ControlSocket(UnixListener);

pub struct ControlRequest(UnixStream);

impl ControlSocket {
    pub fn open(topic: Topic) -> io::Result<Self> {
        let listener = net::UnixListener::bind_addr(&address(std::process::id(), topic)?)?;
        listener.set_nonblocking(true)?;
        UnixListener::from_std(listener).map(Self)
    }

    /// Only those who could send the daemon a signal may ask: its own user, and root.
    pub async fn next(&self) -> ControlRequest {
        loop {
            let Ok((stream, _)) = self.0.accept().await else {
                // The process is out of descriptors, and trying again at once would spin.
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                continue;
            };
            if stream.peer_cred().is_ok_and(|peer| [0, rustix::process::geteuid().as_raw()].contains(&peer.uid())) {
                return ControlRequest(stream);
            }
            ControlRequest(stream).answer::<()>(Err("only root or the daemon's own user may do that".into()));
        }
    }
}

impl ControlRequest {
    pub fn answer<T: Serialize>(mut self, outcome: Result<T, String>) {
        let text = serde_json::json!(outcome).to_string();
        tokio::spawn(async move { self.0.write_all(text.as_bytes()).await });
    }
}

/// Answers `ozyd clients` from now on.
pub fn serve_owner(station: &Arc<Station>) {
    let opened = ControlSocket::open(Topic::Clients);
    let Ok(socket) = opened.inspect_err(|error| warn!("`ozyd clients` cannot reach this daemon: {error}")) else {
        return;
    };
    let obey = async |station: Arc<Station>, mut request: ControlRequest| {
        let mut text = Vec::new();
        (&mut request.0).take(ORDER_BYTES).read_to_end(&mut text).await.ok();
        request.answer(match serde_json::from_slice(&text) {
            Ok(order) => owner::obey(&station, order).map_err(|error| error.to_string()),
            Err(error) => Err(format!("this daemon does not know that request: {error}")),
        });
    };
    let station = station.clone();
    tokio::spawn(async move {
        loop {
            tokio::spawn(obey(station.clone(), socket.next().await));
        }
    });
}

/// The process id that was given, or else that of the only daemon.
pub fn choose_daemon(given: Option<u32>) -> Result<u32> {
    match (given, &daemons()?[..]) {
        (Some(pid), _) | (None, &[pid]) => Ok(pid),
        (None, []) => bail!("no `ozyd run` is running on this machine"),
        (None, pids) => bail!("several daemons are running, so give one's process id: {pids:?}"),
    }
}

/// The process ids of the daemons in this network namespace.
fn daemons() -> io::Result<Vec<u32>> {
    let sockets = String::from_utf8_lossy(&std::fs::read("/proc/net/unix")?).into_owned();
    let pid = |line: &str| line.rsplit_once(" @")?.1.strip_prefix(PREFIX)?.parse().ok();
    Ok(sockets.lines().filter_map(pid).collect::<std::collections::BTreeSet<_>>().into_iter().collect())
}

/// Waits until the reload has been applied or refused.
pub fn reload(pid: u32) -> Result<Reloaded> {
    answer(connect(pid, Topic::Reload)?)
}

pub fn order(pid: u32, order: &Order) -> Result<Roster> {
    let stream = connect(pid, Topic::Clients)?;
    // A daemon that refuses this user reads nothing, and its answer says why.
    serde_json::to_writer(&stream, order).ok();
    stream.shutdown(Shutdown::Write).ok();
    answer(stream)?.map_err(|refusal| anyhow!(refusal))
}

fn answer<T: DeserializeOwned>(stream: net::UnixStream) -> Result<Result<T, String>> {
    let mut answers = serde_json::Deserializer::from_reader(io::BufReader::new(stream)).into_iter();
    answers.next().and_then(Result::ok).context("the daemon ended before it answered")
}

fn connect(pid: u32, topic: Topic) -> Result<net::UnixStream> {
    let stream = net::UnixStream::connect_addr(&address(pid, topic)?);
    let is_nobody = stream.as_ref().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
    ensure!(!is_nobody, "process {pid} is no `ozyd run`");
    let stream = stream?;
    let peer = rustix::net::sockopt::socket_peercred(&stream)?.pid.as_raw_nonzero().get();
    ensure!(
        peer.unsigned_abs() == pid,
        "another process has taken the socket of process {pid}; SIGHUP still reloads it"
    );
    Ok(stream)
}
