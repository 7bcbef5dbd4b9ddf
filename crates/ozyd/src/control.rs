//! The local socket on which a daemon is asked to reload, and says what came of it. A signal can carry no answer.
//!
//! It is an abstract socket named for the process, so it needs no folder and leaves nothing behind. A connection is the
//! request, and the answer is a [`Reloaded`] as JSON.

use std::io::{self, ErrorKind};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, SocketAddr};

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};

const PREFIX: &str = "ozyd/";

/// What changed, or why nothing did.
pub type Reloaded = Result<String, String>;

fn address(pid: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("{PREFIX}{pid}"))
}

/// The daemon's end.
pub struct ControlSocket(UnixListener);

pub struct ControlRequest(UnixStream);

impl ControlSocket {
    pub fn open() -> io::Result<Self> {
        let listener = net::UnixListener::bind_addr(&address(std::process::id())?)?;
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
            ControlRequest(stream).answer(Err("only root or the daemon's own user may reload it".into()));
        }
    }
}

impl ControlRequest {
    pub fn answer(mut self, outcome: Reloaded) {
        let text = serde_json::json!(outcome).to_string();
        tokio::spawn(async move { self.0.write_all(text.as_bytes()).await });
    }
}

/// The process ids of the daemons in this network namespace.
pub fn daemons() -> io::Result<Vec<u32>> {
    let sockets = String::from_utf8_lossy(&std::fs::read("/proc/net/unix")?).into_owned();
    let pid = |line: &str| line.rsplit_once(" @")?.1.strip_prefix(PREFIX)?.parse().ok();
    Ok(sockets.lines().filter_map(pid).collect::<std::collections::BTreeSet<_>>().into_iter().collect())
}

/// Waits until the reload has been applied or refused.
pub fn reload(pid: u32) -> Result<Reloaded> {
    let stream = net::UnixStream::connect_addr(&address(pid)?);
    let is_nobody = stream.as_ref().is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
    ensure!(!is_nobody, "process {pid} is no `ozyd run`");
    let stream = stream?;
    let peer = rustix::net::sockopt::socket_peercred(&stream)?.pid.as_raw_nonzero().get();
    ensure!(
        peer.unsigned_abs() == pid,
        "another process has taken the socket of process {pid}; send that SIGHUP instead"
    );
    serde_json::from_reader(stream).context("the daemon ended before it answered")
}
