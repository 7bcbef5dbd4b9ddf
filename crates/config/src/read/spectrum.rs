//! `[spectrum.NAME]`.

use std::time::Duration;

use ozyd_dsp::SpectrumSpec;
use ozyd_outputs::{Shape, StreamInfo};
use ozyd_sources::ReceiverId;

use super::context::Context;
use super::{bandscope, lookup, output, placement};
use crate::document::{Table, Value};
use crate::error::Result;
use crate::settings::{SourceConfig, SpectrumConfig};

const DEFAULT_BINS: u32 = 4096;
const DEFAULT_INTERVAL: Duration = Duration::from_millis(100);

pub fn read(name: &str, table: &Table, sources: &mut [SourceConfig], context: &mut Context) -> Result<()> {
    table.allow(&["source", "receiver", "bins", "interval", "output"])?;
    let source = lookup::source(table, sources)?;
    if bandscope::is_named(table) {
        return bandscope::read(name, table, source, context);
    }
    if source.input.capabilities.is_some_and(|radio| radio.roams) {
        return Err(placement::roaming(table, "source"));
    } else if source.input.centers.len() > 1 {
        table.required("receiver", "\"rx1\"")?;
    }
    let receiver = lookup::receiver(table, source)?.unwrap_or(ReceiverId(0));
    let bins = table.optional("bins", Value::whole)?.unwrap_or(DEFAULT_BINS);
    let interval = table.optional("interval", Value::duration)?.unwrap_or(DEFAULT_INTERVAL);
    let spec = SpectrumSpec { receiver: receiver.0, bins: bins as usize, interval };
    let plan = context.planner(source).spectrum(&spec).map_err(|error| table.unplannable(error))?;

    let [low, high] = source.geometry.span();
    let info = StreamInfo {
        id: context.next_stream_id(),
        name: name.into(),
        frequency: source.receiver(receiver).center + plan.first_offset(),
        rate: high - low,
        shape: Shape::Spectrum { bins, interval },
    };
    let outputs = output::read_all(table, &info, context)?;
    source.spectra.push(SpectrumConfig { info, plan, outputs });
    Ok(())
}
