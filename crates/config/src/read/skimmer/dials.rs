//! The dials that a skimmer's `modes` and bands come to.

use ozyd_audio::{Gain, Mode, Settings};
use ozyd_dsp::Hz;
use ozyd_spots::{Daylight, DigitalMode, HamBand};

use crate::document::{Table, Value};
use crate::error::Result;

const KEYS: &[&str] = &["source", "modes", "bands", "day", "night", "report", "keep", "timeout", "on_air"];
const TRANSITION: Hz = Hz::new(100);

pub struct SkimmerTable<'a> {
    pub name: &'a str,
    pub table: Table<'a>,
    /// The busiest band comes first.
    pub dials: Vec<Dial>,
    /// What is asked for, and has no dial.
    pub unused: Vec<(HamBand, DigitalMode)>,
}

pub struct Dial {
    /// Its chain's name, such as `all_ft8_20m`.
    pub chain: String,
    pub band: HamBand,
    pub mode: DigitalMode,
    pub hertz: i64,
    pub only_by: Option<Daylight>,
    /// The key that names its band, unless that only comes of `"all"`.
    pub named_by: Option<&'static str>,
}

impl<'a> SkimmerTable<'a> {
    pub fn read(name: &'a str, table: Table<'a>) -> Result<Self> {
        table.allow(KEYS)?;
        table.required("modes", "[\"ft8\", \"ft4\", \"wspr\"]")?;
        let mut modes: Vec<DigitalMode> = table.list("modes", Value::variant)?;
        modes.sort();
        modes.dedup();
        let lists = [("bands", None), ("day", Some(Daylight::Day)), ("night", Some(Daylight::Night))];
        let listed = lists.map(|(key, by)| table.list(key, |value| Ok((band_or_all(value)?, key, by))));
        let listed = listed.into_iter().collect::<Result<Vec<_>>>()?.concat();
        check_keys(&table)?;

        let (mut dials, mut unused) = (Vec::new(), Vec::new());
        for band in HamBand::BUSIEST_FIRST {
            let mentions = || listed.iter().filter(|(named, ..)| named.is_none_or(|named| named == band));
            let Some(&(_, _, by)) = mentions().next() else { continue };
            let only_by = by.filter(|_| mentions().all(|&(_, _, other)| other == by));
            let named_by = mentions().find_map(|&(named, key, _)| named.and(Some(key)));
            for &mode in &modes {
                unused.extend(band.dials(mode).is_empty().then_some((band, mode)));
                dials.extend(band.dials(mode).iter().enumerate().map(|(position, &hertz)| {
                    let chain = format!("{name}_{mode}_{band}{}", if position > 0 { "_2" } else { "" });
                    Dial { chain, band, mode, hertz, only_by, named_by }
                }));
            }
        }
        if dials.is_empty() {
            let fix =
                "list at least one mode and one band; 2200m and 630m have only WSPR and FST4W, and 160m has no FT4";
            return Err(table.mistake("modes", "none of these modes is used on any of these bands", fix));
        }
        Ok(Self { name, table, dials, unused })
    }
}

impl Dial {
    pub fn frequency(&self) -> Hz {
        Hz::new(self.hertz)
    }

    /// The gain is fixed, since a slot is scaled as a whole.
    pub fn settings(&self) -> Settings {
        Settings {
            mode: Mode::Usb,
            sample_rate: Some(DigitalMode::SAMPLE_RATE),
            passband: Some(self.mode.passband().map(Hz::new)),
            transition: Some(TRANSITION),
            gain: Some(Gain::Decibels(0.0)),
            ..Settings::default()
        }
    }
}

/// `None` is all.
fn band_or_all(value: Value) -> Result<Option<HamBand>> {
    if value.literal()?.eq_ignore_ascii_case("all") { Ok(None) } else { value.band().map(Some) }
}

fn check_keys(table: &Table) -> Result<()> {
    match ["bands", "day", "night"].map(|key| table.get(key).is_some()) {
        [_, false, false] => table.required("bands", "\"all\"").map(drop),
        [true, ..] => {
            Err(table.mistake("bands", "`day` and `night` take the place of `bands`", "give one or the others"))
        }
        [false, ..] => table.required("day", "[\"20m\"]").and(table.required("night", "[\"40m\"]")).map(drop),
    }
}
