//! `type = "udp"`.

use std::net::Ipv4Addr;

use ozyd_outputs::{Stream, udp};

use super::{Output, format_and_framing};
use crate::address;
use crate::config::Context;
use crate::error::Result;
use crate::table::Table;

pub fn read(table: &Table, stream: &Stream, _context: &mut Context) -> Result<Output> {
    table.allow(&["type", "to", "format", "framing"])?;
    let value = table.required("to", "\"127.0.0.1:5002\"")?;
    let to = address::read(value)?;
    if to.port() == 0 || to.ip().is_unspecified() || to.ip().is_multicast() || to.ip() == Ipv4Addr::BROADCAST {
        return Err(value.mistake(format!("cannot send to {to}"), "give the address and port of one host"));
    }
    let (format, framing) = format_and_framing(table, stream)?;
    Ok(Output::Udp(udp::Settings { to, format, framing }))
}
