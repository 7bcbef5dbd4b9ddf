//! A request, from keys and values as a query has them. They are the configuration's, and a few more.

use std::time::Duration;

use ozyd_config::keys::{self, CHAIN_SETTINGS, Mistake, Table, Value, chain_settings};
use ozyd_config::quantity;
use ozyd_dsp::PlanError;
use ozyd_outputs::Framing;
use ozyd_runtime::{Request, Rewind, Start, View, Wanted};

const KEYS: &[&str] = &["source", "receiver", "frequency", "mode", "format", "start", "history", "pace"];
const VIEW_KEYS: &[&str] = &["span", "pixels", "interval"];

pub fn parse(pairs: &[(String, String)], framing: Framing) -> Result<Request, PlanError> {
    keys::read(pairs, |table| read(table, framing)).map_err(Mistake::unlocated)
}

fn read(table: &Table, framing: Framing) -> Result<Request, Mistake> {
    let wanted = if table.optional("mode", Value::literal)?.is_some_and(|mode| mode.eq_ignore_ascii_case("view")) {
        table.allow(&[VIEW_KEYS, KEYS].concat())?;
        Wanted::View(View {
            span: table.required("span", "384000")?.frequency()?,
            pixels: table.optional("pixels", Value::whole)?.unwrap_or(1024),
            interval: table.optional("interval", Value::duration)?.unwrap_or(Duration::from_millis(100)),
        })
    } else {
        table.allow(&[CHAIN_SETTINGS, KEYS].concat())?;
        Wanted::Chain(chain_settings(table)?)
    };
    let formats: Vec<_> = wanted.formats().iter().map(|&format| (format.name(), format)).collect();
    let format = table.optional("format", |value| value.choice(&formats))?.unwrap_or(formats[0].1);
    Ok(Request {
        source: table.optional("source", Value::literal)?,
        receiver: table.optional("receiver", Value::literal)?,
        rewind: rewind(table)?,
        ..Request::new(table.required("frequency", "7074000")?.frequency()?, wanted, format, framing)
    })
}

/// `None` for a request that starts now.
fn rewind(table: &Table) -> Result<Option<Rewind>, Mistake> {
    let paced = table.optional("pace", |value| value.choice(&[("fast", false), ("real", true)]))?.unwrap_or(false);
    match (table.optional("start", start)?, table.optional("history", Value::duration)?) {
        (Some(_), Some(_)) => Err(table.mistake("history", "`history` and `start` are both given", "give one")),
        (start, history) => Ok(start.or(history.map(Start::UpTo)).map(|start| Rewind { start, paced })),
    }
}

fn start(value: Value) -> Result<Start, Mistake> {
    let text = value.literal()?;
    let start = match text.strip_prefix('-') {
        Some(ago) => quantity::duration(ago).ok().map(Start::Ago),
        None => value.time().ok().map(Start::At),
    };
    let fix = "write a time ago, such as -30s, or one in UTC, such as 2026-01-02T03:04:05Z";
    start.ok_or_else(|| value.mistake(format!("`start` cannot be \"{text:.60}\""), fix))
}
