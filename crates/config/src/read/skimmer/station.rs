//! `[station]`.

use ozyd_audio::Mode;
use ozyd_spots::{Callsign, Locator};
use strum::VariantNames;

use crate::document::{Table, Value};
use crate::error::Result;
use crate::settings::{Bookmark, StationConfig};

/// PSKReporter's strings hold 254.
const LONGEST_TEXT_BYTES: usize = 200;
const MAX_BOOKMARKS: usize = 2000;

pub fn read(root: &Table) -> Result<StationConfig> {
    let Some(table) = root.optional("station", |value| value.table("[station]"))? else {
        return Ok(StationConfig::default());
    };
    table.allow(&["callsign", "locator", "antenna", "name", "place", "itu_region", "bookmarks"])?;
    if let Some(excess) = table.get("bookmarks").and_then(|list| list.items().nth(MAX_BOOKMARKS)) {
        return Err(excess.mistake(format!("there are over {MAX_BOOKMARKS} bookmarks"), "leave some out"));
    }
    Ok(StationConfig {
        callsign: table.optional("callsign", |value| parsed(value, Callsign::parse, "\"K1ABC\" or \"PJ4/K1ABC\""))?,
        locator: table.optional("locator", |value| parsed(value, Locator::parse, "\"JO51\" or \"JO51xl\""))?,
        antenna: table.optional("antenna", line)?.unwrap_or_default(),
        name: table.optional("name", line)?.unwrap_or_default(),
        place: table.optional("place", line)?.unwrap_or_default(),
        itu_region: table.optional("itu_region", |value| value.choice(&[("1", 1), ("2", 2), ("3", 3)]))?,
        bookmarks: table.list("bookmarks", bookmark)?,
    })
}

fn parsed<T>(value: Value, parse: fn(&str) -> Option<T>, example: &str) -> Result<T> {
    let text = value.literal()?;
    parse(&text).ok_or_else(|| {
        value.mistake(format!("\"{text:.60}\" is no {}", value.key), format!("write it as in {example}"))
    })
}

fn bookmark(value: Value) -> Result<Bookmark> {
    let table = value.table("{ name = \"Time signal\", frequency = \"10 MHz\", mode = \"am\" }")?;
    table.allow(&["name", "frequency", "mode"])?;
    let audible = Mode::VARIANTS.iter().filter_map(|&name| Some((name, name.parse().ok()?)));
    let audible = Vec::from_iter(audible.filter(|&(_, mode)| mode != Mode::Iq));
    Ok(Bookmark {
        mode: table.optional("mode", |value| value.choice(&audible))?,
        name: line(table.required("name", "\"Time signal\"")?)?,
        frequency: table.required("frequency", "\"10 MHz\"")?.on_the_air()?,
    })
}

fn line(value: Value) -> Result<String> {
    let text = value.literal()?;
    if text.len() > LONGEST_TEXT_BYTES || text.contains(char::is_control) {
        let fix = format!("use one line of up to {LONGEST_TEXT_BYTES} bytes");
        return Err(value.mistake("this text does not fit into a report or onto the page", fix));
    }
    Ok(text)
}
