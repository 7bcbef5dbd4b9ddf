//! `[server.hpsdr]`.

use super::address;
use crate::document::Table;
use crate::error::Result;
use crate::settings::SourceConfig;
use crate::settings::server::Protocol;

/// Each can take 160 Mbit/s, and a thread.
pub const USUAL_MAX_CLIENTS: usize = 8;

pub fn read(table: &Table, _sources: &[SourceConfig]) -> Result<Protocol> {
    table.allow(&[])?;
    match table.optional("listen", address::read)? {
        Some(listen) if listen.is_ipv6() => {
            Err(table.mistake("listen", "HPSDR has no IPv6", "use an IPv4 address, such as \"0.0.0.0:1024\""))
        }
        Some(listen) if !listen.ip().is_loopback() && table.get("allow").is_none() => {
            let cause = "beyond loopback, an hpsdr server needs `allow`, since one forged packet can flood any address";
            Err(table.mistake("listen", cause, "list your own network, as in allow = [\"192.168.1.0/24\"]"))
        }
        _ => Ok(Protocol::Hpsdr),
    }
}
