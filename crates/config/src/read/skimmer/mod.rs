//! `[skimmer.NAME]`, `[station]` and `[farm]`.
//!
//! A skimmer is read in two steps: its dials first, since receivers are placed around them, and its chains after that.

mod chains;
mod dials;
mod report;
mod station;

use std::time::Duration;

use bytesize::ByteSize;
pub use dials::{Dial, SkimmerTable};
use ozyd_sources::Settings;
use ozyd_spots::Sun;
pub use station::read as station;

use super::context::Context;
use super::lookup;
use crate::document::{Table, Value};
use crate::error::Result;
use crate::settings::{SkimmerConfig, SkimmingConfig, SourceConfig, StationConfig};
use crate::state;

const DEFAULT_KEEP: Duration = Duration::from_secs(90 * 86_400);
/// A sample of the slot that is being filled, and one of the slot before.
const SAMPLE_BYTES: f64 = 6.0;

/// `None` if no band depends on it.
pub fn sun(skimmers: &[SkimmerTable], station: &StationConfig) -> Result<Option<Sun>> {
    let scheduled: Vec<_> = skimmers.iter().filter(|skimmer| skimmer.table.get("day").is_some()).collect();
    let Some(first) = scheduled.first() else { return Ok(None) };
    let Some(locator) = &station.locator else {
        let fix = "add a [station] table with your locator, as in locator = \"JO51xl\"";
        return Err(first.table.mistake("day", "`day` and `night` follow the sun at the station's locator", fix));
    };
    let slots = || scheduled.iter().flat_map(|skimmer| &skimmer.dials).map(|dial| dial.mode.slot().as_millis());
    let mut steps = (1..).map(|count| count * Duration::from_secs(15));
    let step = steps.find(|step| slots().all(|slot| step.as_millis().is_multiple_of(slot)));
    Ok(Some(Sun { position: locator.position(), step: step.expect("every slot divides half an hour") }))
}

/// Adds each skimmer's chains to its source, and takes their slots from the bytes that are `left`.
pub fn read_all(
    root: &Table,
    tables: Vec<SkimmerTable>,
    station: StationConfig,
    sources: &mut [SourceConfig],
    left: &mut f64,
    context: &mut Context,
) -> Result<SkimmingConfig> {
    let (mut skimmers, mut keep) = (Vec::new(), None);
    for skimmer in tables {
        let (table, source) = (&skimmer.table, lookup::source(&skimmer.table, sources)?);
        let is_on_air = is_on_air(table, source)?;
        let reports = report::read_all(&skimmer, &station, source, is_on_air, &skimmers, context)?;
        let (slots, left_out) = chains::add(&skimmer, source, is_on_air, context)?;
        let bytes = SAMPLE_BYTES * slots.iter().map(|slots| slots.mode.slot_samples() as f64).sum::<f64>();
        *left -= bytes;
        if *left < 0.0 {
            let cause =
                format!("its slots take {} of memory, and {}", ByteSize(bytes as u64).display().iec(), context.memory);
            return Err(table.mistake("modes", cause, "use fewer bands, or modes with shorter slots"));
        }
        keep = keep.max(Some(table.optional("keep", read_keep)?.unwrap_or(DEFAULT_KEEP)));
        skimmers.push(SkimmerConfig { name: skimmer.name.into(), slots, left_out, reports });
    }
    Ok(SkimmingConfig {
        store: state::store(context.file),
        keep: keep.unwrap_or(DEFAULT_KEEP),
        station,
        skimmers,
        farm: root.optional("farm", |value| {
            let table = value.table("[farm]")?;
            table.allow(&["nats"])?;
            let nats = table.required("nats", "\"nats://127.0.0.1:4222\"")?;
            nats.text()?.parse().map_err(|fix| nats.mistake("this is not the address of a NATS server", fix))
        })?,
        placed_for: context.sun.filter(|_| !context.moving_sources.is_empty()),
    })
}

/// A program or another daemon may be playing a file, so only the user can say.
pub fn is_on_air(table: &Table, source: &SourceConfig) -> Result<bool> {
    let said = table.optional("on_air", Value::boolean)?;
    match &source.settings {
        Settings::Ozy(_) | Settings::Hpsdr(_) | Settings::Rx888(_) => Ok(said.unwrap_or(true)),
        Settings::Soapy(soapy) => Ok(said.unwrap_or(soapy.is_radio())),
        Settings::Command(_) | Settings::Relay(_) => Ok(said.unwrap_or(false)),
        Settings::File(_) | Settings::Demo(_) | Settings::Noise(_) if said == Some(true) => {
            Err(table.mistake("on_air", format!("source.{} is no live radio", source.name), "remove `on_air`"))
        }
        Settings::File(_) | Settings::Demo(_) | Settings::Noise(_) => Ok(false),
    }
}

/// Spots that are gone cannot be brought back, so what could be meant otherwise is refused.
fn read_keep(value: Value) -> Result<Duration> {
    let (text, age) = (value.literal()?, value.duration()?);
    if age.is_zero() || !text.ends_with(char::is_alphabetic) || text.ends_with(['m', 'M']) {
        let fix = "give an age with its unit, in s, min, h, d or w, such as \"90 d\"";
        return Err(value.mistake(format!("`keep = {text:.60}` would remove spots after {age:?}"), fix));
    }
    Ok(age)
}
