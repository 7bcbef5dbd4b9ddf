//! `type = "exec"`.

use ozyd_outputs::decoder::exec::Settings;
use ozyd_outputs::{Shape, StreamInfo};

use super::{decoder, format, formats};
use crate::document::Table;
use crate::error::Result;
use crate::read::context::Context;
use crate::settings::OutputConfig;

pub fn read(table: &Table, stream: &StreamInfo, context: &mut Context) -> Result<OutputConfig> {
    if matches!(stream.shape, Shape::Spectrum { .. }) {
        let fix = "use a file output with `every` and `then`";
        return Err(table.mistake("type", "a spectrum cannot be piped into a program", fix));
    }
    table.allow(&["type", "command", "format", "timeout", "workdir", "log", "min_free"])?;
    let format = format(table, stream)?.unwrap_or(formats(stream)[0]);
    Ok(OutputConfig::Exec(Settings { decoder: decoder::piped(table, stream, context)?, format }))
}
