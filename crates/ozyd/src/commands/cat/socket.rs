//! Opens the socket of a framed output and waits for its first byte. A wrong port is silent too, so a wait is explained.

use std::io::{self, ErrorKind};
use std::net::{TcpStream, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tracing::info;

const QUIET: Duration = Duration::from_secs(2);
const IF_HTTP: &str = "if that is the HTTP server, add --frequency";

pub fn connect(address: &str) -> Result<TcpStream> {
    let socket = match TcpStream::connect(address) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => {
            bail!("{address} is not a port or HOST:PORT; to ask the HTTP server for a frequency, use --frequency")
        }
        other => other.with_context(|| format!("cannot connect to {address} (is a tcp output of ozyd there?)"))?,
    };
    socket.set_read_timeout(Some(QUIET))?;
    let mut first = socket.peek(&mut [0]);
    socket.set_read_timeout(None)?;
    if timed_out(&first) {
        info!("nothing has come from {address} yet; {IF_HTTP}");
        first = socket.peek(&mut [0]);
    }
    ensure!(first? > 0, "{address} closed the connection without sending a frame; {IF_HTTP}");
    Ok(socket)
}

pub fn listen(address: &str) -> Result<UdpSocket> {
    let socket = UdpSocket::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    socket.set_read_timeout(Some(QUIET))?;
    if timed_out(&socket.peek(&mut [0])) {
        info!("nothing has come to {address} yet; a udp output must have it as `to`");
    }
    socket.set_read_timeout(None)?;
    Ok(socket)
}

/// A read with a timeout is also cut short by Ctrl-Z and `fg`.
fn timed_out(read: &io::Result<usize>) -> bool {
    read.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted))
}
