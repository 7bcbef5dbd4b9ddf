//! Network addresses as people type them.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use crate::document::Value;
use crate::error::Result;

/// One that datagrams can be sent to.
pub fn destination(value: Value) -> Result<SocketAddr> {
    let to = read(value)?;
    if to.port() == 0 || to.ip().is_unspecified() || to.ip() == Ipv4Addr::BROADCAST {
        let fix = "give the address and port of one host, or of a multicast group";
        return Err(value.mistake(format!("cannot send to {to}"), fix));
    }
    Ok(to)
}

/// `host:port`, or a port alone, which is on loopback. A name's IPv4 address is preferred.
pub fn read(value: Value) -> Result<SocketAddr> {
    let text = value.literal()?;
    if let Ok(port) = text.trim_start_matches(':').parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port))
        && !text.starts_with("::")
    {
        return Ok(port.into());
    }
    let mistake = |cause: String| value.mistake(cause, "write a host and a port, as in \"127.0.0.1:5001\"");
    let found = text.to_socket_addrs().map_err(|error| match error.kind() {
        ErrorKind::InvalidInput => mistake(format!("\"{text:.60}\" is no address: {error}")),
        _ => value.mistake(format!("\"{text:.60}\" cannot be looked up: {error}"), "check the name").may_pass(),
    })?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| mistake(format!("\"{text:.60}\" has no address")))
}
