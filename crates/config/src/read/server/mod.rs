//! `[server.NAME]`. The name is the protocol, unless `type` gives another.

mod hpsdr;
mod http;
mod kiwi;
mod rigctl;
mod sharing;

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use ipnet::IpNet;
use ozyd_dsp::Hz;

use super::address;
use super::context::Context;
use crate::document::{Table, Value};
use crate::error::{Result, suggest};
use crate::settings::server::{Limits, Protocol};
use crate::settings::{ServerConfig, SourceConfig};

/// Reads the keys that are a protocol's own.
type ReadProtocol = fn(&Table, &[SourceConfig]) -> Result<Protocol>;

/// Each with its usual port.
const TYPES: &[(&str, (u16, ReadProtocol))] = &[
    ("http", (7373, http::read)),
    ("soapy", (55132, |table, _| table.allow(&[]).map(|()| Protocol::Soapy))),
    ("spyserver", (5555, |table, _| table.allow(&[]).map(|()| Protocol::SpyServer))),
    ("rtl_tcp", (1234, |table, _| table.allow(&[]).map(|()| Protocol::RtlTcp))),
    ("rigctl", (4532, rigctl::read)),
    ("tci", (40001, |table, _| table.allow(&[]).map(|()| Protocol::Tci))),
    ("kiwi", (8073, kiwi::read)),
    ("hpsdr", (1024, hpsdr::read)),
];
const KEYS: &[&str] = &[
    "type",
    "listen",
    "allow",
    "source",
    "max_clients",
    "max_clients_per_address",
    "max_rate",
    "handshake_timeout",
    "guests",
];

pub fn read(name: &str, table: &Table, sources: &[SourceConfig], context: &mut Context) -> Result<ServerConfig> {
    let table = &Table { common: KEYS, ..table.clone() };
    let named = TYPES.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(name)).map(|&(_, kind)| kind);
    let (port, read_protocol) = table.optional("type", |value| value.choice(TYPES))?.or(named).ok_or_else(|| {
        let kinds: Vec<_> = TYPES.iter().map(|&(kind, _)| kind).collect();
        let fix = format!("{}, as the table's name or as its `type`", suggest(name, &kinds));
        table.mistake("type", format!("there is no kind of server called `{name}`"), fix)
    })?;
    let protocol = read_protocol(table, sources)?;

    let listen = table.optional("listen", address::read)?.unwrap_or((Ipv4Addr::LOCALHOST, port).into());
    context
        .claims
        .listen(listen, &format!("server.{name}"))
        .map_err(|(cause, fix)| table.mistake("listen", cause, fix))?;
    let names: Vec<_> = sources.iter().map(|source| (source.name.as_str(), &source.name)).collect();
    let count = |value: Value| match value.whole()? {
        0u32 => Err(value.mistake(format!("with `{}` at 0, nobody could connect", value.key), "use 1 or more")),
        count => Ok(count as usize),
    };
    let usual_clients = if protocol == Protocol::Hpsdr { hpsdr::USUAL_MAX_CLIENTS } else { 1024 };
    let limits = Limits {
        clients: table.optional("max_clients", count)?.unwrap_or(usual_clients),
        clients_per_address: table.optional("max_clients_per_address", count)?,
        rate: table.optional("max_rate", Value::frequency)?.unwrap_or(Hz::new(10_000_000)),
        handshake: table.optional("handshake_timeout", Value::duration)?.unwrap_or(Duration::from_secs(10)),
    };
    if limits.rate < Hz::ZERO {
        return Err(table.mistake("max_rate", "`max_rate` is negative", "give a rate, such as \"10 MHz\""));
    } else if limits.handshake.is_zero() {
        return Err(table.mistake("handshake_timeout", "no client speaks in no time", "give a time, such as \"10 s\""));
    }
    Ok(ServerConfig {
        name: name.into(),
        listen,
        allow: table.optional("allow", |_| table.list("allow", network))?,
        source: table.optional("source", |value| value.choice(&names))?.cloned(),
        limits,
        passwords: sharing::passwords(table)?,
        guests: sharing::guests(table)?,
        protocol,
    })
}

/// An address alone is a network of one.
fn network(value: Value) -> Result<IpNet> {
    let text = value.literal()?;
    let fix = "write an address, or a network as in \"192.168.1.0/24\"";
    let parsed = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    parsed.map_err(|_| value.mistake(format!("\"{text:.60}\" is no network"), fix))
}
