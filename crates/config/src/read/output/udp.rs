//! `type = "udp"`.

use ozyd_outputs::{Framing, Shape, StreamInfo, udp};
use ozyd_protocols::Format;

use super::{FRAMINGS, format, format_and_framing};
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::address;
use crate::read::context::Context;
use crate::settings::OutputConfig;

pub fn read(table: &Table, stream: &StreamInfo, _context: &mut Context) -> Result<OutputConfig> {
    table.allow(&["type", "to", "format", "framing", "ttl", "interface"])?;
    let to = address::destination(table.required("to", "\"127.0.0.1:5002\"")?)?;
    let ttl = table.optional("ttl", Value::whole)?;
    let interface = table.optional("interface", Value::literal)?;
    if ttl.is_some() && !to.ip().is_multicast() {
        return Err(table.mistake("ttl", format!("{} is no multicast group", to.ip()), "leave `ttl` out"));
    } else if interface.is_some() && to.ip().is_multicast() && ttl.unwrap_or(0) == 0 {
        return Err(table.mistake("interface", "with a TTL of 0 nothing leaves this host", "add ttl = 1"));
    }
    let (format, framing) = match format_and_framing(table, stream, &[FRAMINGS, &[("difi", Framing::Difi)]].concat())? {
        (_, Framing::Difi) => (difi_format(table, stream)?, Framing::Difi),
        other => other,
    };
    Ok(OutputConfig::Udp(udp::Settings { to, format, framing, ttl: ttl.unwrap_or(0), interface }))
}

fn difi_format(table: &Table, stream: &StreamInfo) -> Result<Format> {
    if !matches!(stream.shape, Shape::Iq { .. }) {
        Err(table.mistake("framing", "DIFI carries only I/Q", "use it on a chain in mode \"iq\""))
    } else if format(table, stream)?.is_some_and(|format| format != Format::Cs16) {
        Err(table.mistake("format", "DIFI packets hold 16-bit samples", "leave `format` out"))
    } else {
        Ok(Format::Cs16)
    }
}
