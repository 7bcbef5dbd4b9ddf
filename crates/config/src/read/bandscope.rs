//! `[spectrum.NAME]` with `receiver = "bandscope"`.

use std::ops::RangeInclusive;
use std::time::Duration;

use ozyd_dsp::Hz;
use ozyd_outputs::{Shape, StreamInfo};

use super::context::Context;
use super::output;
use crate::document::{Table, Value};
use crate::error::Result;
use crate::settings::{BandscopeConfig, SourceConfig};

const DEFAULT_BINS: u32 = 2048;
/// Multiples of the least, so that every board's ADC rate is a whole number of them.
const BINS: RangeInclusive<u32> = 64..=8192;
const DEFAULT_INTERVAL: Duration = Duration::from_millis(500);
const INTERVAL: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(86_400);

pub fn is_named(table: &Table) -> bool {
    table.get("receiver").is_some_and(|value| value.choice(&[("bandscope", ())]).is_ok())
}

pub fn read(name: &str, table: &Table, source: &mut SourceConfig, context: &mut Context) -> Result<()> {
    let Some(rate) = source.input.capabilities.and_then(|radio| radio.bandscope_span) else {
        let cause = format!("source.{} has no bandscope", source.name);
        return Err(table.mistake("receiver", cause, "name one of its receivers, such as \"rx1\""));
    };
    let bins = table.optional("bins", Value::whole)?.unwrap_or(DEFAULT_BINS);
    if !BINS.contains(&bins) || !bins.is_multiple_of(*BINS.start()) {
        let fix = format!("use a multiple of {} up to {}", BINS.start(), BINS.end());
        return Err(table.mistake("bins", format!("the bandscope cannot have {bins} bins"), fix));
    }
    let interval = table.optional("interval", Value::duration)?.unwrap_or(DEFAULT_INTERVAL);
    if !INTERVAL.contains(&interval) {
        let cause = format!("the bandscope's rows cannot come every {interval:?}");
        return Err(table.mistake("interval", cause, format!("use {:?} to a day", INTERVAL.start())));
    }
    let shape = Shape::Spectrum { bins, interval };
    let info = StreamInfo { id: context.next_stream_id(), name: name.into(), frequency: Hz::ZERO, rate, shape };
    let outputs = output::read_all(table, &info, context)?;
    source.bandscopes.push(BandscopeConfig { info, bins, interval, outputs });
    Ok(())
}
