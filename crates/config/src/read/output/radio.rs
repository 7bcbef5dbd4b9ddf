//! `{ type = "radio" }`.

use ozyd_dsp::Hz;
use ozyd_outputs::{Shape, StreamInfo};

use crate::document::Table;
use crate::error::Result;
use crate::read::context::Context;
use crate::settings::{OutputConfig, SourceConfig};

const RATE: Hz = Hz::new(48_000);

pub fn read(table: &Table, stream: &StreamInfo, _context: &mut Context) -> Result<OutputConfig> {
    table.allow(&["type"])?;
    if stream.shape != Shape::Audio || stream.rate != RATE {
        let fix = "put it on a chain with an audio mode, such as mode = \"usb\", and sample_rate = 48000";
        return Err(table.mistake("type", format!("a radio's headphones play only audio at {RATE}"), fix));
    }
    Ok(OutputConfig::Radio)
}

/// Whether `source` can play the `outputs` of a chain that is about to join it.
pub fn check_headphones(table: &Table, source: &SourceConfig, outputs: &[OutputConfig]) -> Result<()> {
    let count = |outputs: &[OutputConfig]| outputs.iter().filter(|&output| *output == OutputConfig::Radio).count();
    let cause = match count(outputs) {
        0 => return Ok(()),
        _ if !source.input.capabilities.is_some_and(|radio| radio.has_headphones) => "has no headphone jack",
        1 if source.chains.iter().all(|chain| count(&chain.outputs) == 0) => return Ok(()),
        _ => "can play only one chain",
    };
    Err(table.mistake("output", format!("source.{} {cause}", source.name), "remove this output of type \"radio\""))
}
