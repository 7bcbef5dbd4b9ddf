//! `type = "tcp"`.

use ozyd_outputs::{Stream, tcp};

use super::{Output, format_and_framing};
use crate::address;
use crate::config::Context;
use crate::error::Result;
use crate::table::Table;

pub fn read(table: &Table, stream: &Stream, context: &mut Context) -> Result<Output> {
    table.allow(&["type", "listen", "format", "framing"])?;
    let value = table.required("listen", "\"127.0.0.1:5001\"")?;
    let listen = address::read(value)?;
    context.claims.listen(listen, &stream.to_string(), value)?;
    let (format, framing) = format_and_framing(table, stream)?;
    Ok(Output::Tcp(tcp::Settings { listen, format, framing }))
}
