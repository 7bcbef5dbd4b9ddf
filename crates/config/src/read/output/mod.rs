//! The `output` list of a chain or a spectrum.

mod decoder;
mod exec;
mod file;
mod grape;
pub mod keep;
pub mod paths;
mod radio;
mod tcp;
mod udp;

use ozyd_outputs::{Framing, Shape, StreamInfo};
use ozyd_protocols::Format;
pub use radio::check_headphones;

use super::context::Context;
use crate::document::Table;
use crate::error::Result;
use crate::settings::{OutputConfig, SourceConfig};

type ReadOutput = fn(&Table, &StreamInfo, &mut Context) -> Result<OutputConfig>;

const TYPES: &[(&str, ReadOutput)] = &[
    ("tcp", tcp::read),
    ("udp", udp::read),
    ("zmq", tcp::read_zmq),
    ("file", file::read),
    ("exec", exec::read),
    ("radio", radio::read),
    ("grape", grape::refuse),
];
const FRAMINGS: &[(&str, Framing)] = &[("framed", Framing::Framed), ("raw", Framing::Raw)];
const MAX_OUTPUTS: usize = 64;

pub fn read_all(table: &Table, stream: &StreamInfo, context: &mut Context) -> Result<Vec<OutputConfig>> {
    each(table, |table| table.required("type", "\"tcp\"")?.choice(TYPES)?(table, stream, context))
}

/// The same for one of the chains that the table `chain` makes, which may also be a carrier of a Grape dataset.
pub fn read_for_chain(
    chain: &Table,
    stream: &StreamInfo,
    source: &SourceConfig,
    context: &mut Context,
) -> Result<Vec<OutputConfig>> {
    each(chain, |table| match table.required("type", "\"tcp\"")? {
        kind if kind.choice(&[("grape", ())]).is_ok() => grape::read(table, chain, stream, source, context),
        kind => kind.choice(TYPES)?(table, stream, context),
    })
}

/// The `output` of a source's table: recordings of its raw frames.
pub fn read_raw(
    table: &Table,
    source: &SourceConfig,
    context: &mut Context,
) -> Result<Vec<ozyd_outputs::file::Settings>> {
    each(table, |table| {
        table.required("type", "\"file\"")?.choice(&[("file", ())])?;
        file::read_raw(table, source, context)
    })
}

fn each<T>(table: &Table, mut read: impl FnMut(&Table) -> Result<T>) -> Result<Vec<T>> {
    if let Some(excess) = table.get("output").and_then(|outputs| outputs.items().nth(MAX_OUTPUTS)) {
        let cause = format!("a stream has at most {MAX_OUTPUTS} outputs");
        return Err(excess.mistake(cause, "use fewer; one tcp output serves many clients"));
    }
    table.list("output", |value| read(&value.table("{ type = \"file\", path = \"…\" }")?))
}

/// The formats that suit a stream, the default first.
fn formats(stream: &StreamInfo) -> &'static [Format] {
    match stream.shape {
        Shape::Iq { .. } => &[Format::Cf32, Format::Cs16, Format::Cu8],
        Shape::Audio => &[Format::F32, Format::S16, Format::Ulaw],
        Shape::Spectrum { .. } => &[Format::F32],
    }
}

fn format(table: &Table, stream: &StreamInfo) -> Result<Option<Format>> {
    let choices: Vec<_> = formats(stream).iter().map(|&format| (format.name(), format)).collect();
    table.optional("format", |value| value.choice(&choices))
}

/// What every network output has.
fn format_and_framing(table: &Table, stream: &StreamInfo, framings: &[(&str, Framing)]) -> Result<(Format, Framing)> {
    let framing = table.optional("framing", |value| value.choice(framings))?;
    Ok((format(table, stream)?.unwrap_or(formats(stream)[0]), framing.unwrap_or(Framing::Framed)))
}
