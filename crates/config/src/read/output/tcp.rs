//! `type = "tcp"`, and `"zmq"`, which is TCP with another framing.

use ozyd_outputs::{Framing, Shape, StreamInfo, tcp};

use super::{FRAMINGS, format_and_framing};
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::address;
use crate::read::context::Context;
use crate::settings::OutputConfig;

pub fn read(table: &Table, stream: &StreamInfo, context: &mut Context) -> Result<OutputConfig> {
    table.allow(&["type", "listen", "format", "framing"])?;
    settings(table, stream, context).map(OutputConfig::Tcp)
}

pub fn read_zmq(table: &Table, stream: &StreamInfo, context: &mut Context) -> Result<OutputConfig> {
    table.allow(&["type", "listen", "format", "tags"])?;
    let has_tags = table.optional("tags", Value::boolean)?.unwrap_or_default();
    if has_tags && matches!(stream.shape, Shape::Spectrum { .. }) {
        return Err(table.mistake("tags", "only a chain's samples can have tags", "leave `tags` out"));
    }
    let framing = if has_tags { Framing::TaggedZmq } else { Framing::Zmq };
    Ok(OutputConfig::Tcp(tcp::Settings { framing, ..settings(table, stream, context)? }))
}

fn settings(table: &Table, stream: &StreamInfo, context: &mut Context) -> Result<tcp::Settings> {
    let value = table.required("listen", "\"127.0.0.1:5001\"")?;
    let listen = address::read(value)?;
    context.claims.listen(listen, &stream.to_string()).map_err(|(cause, fix)| value.mistake(cause, fix))?;
    let (format, framing) = format_and_framing(table, stream, FRAMINGS)?;
    Ok(tcp::Settings { listen, format, framing })
}
