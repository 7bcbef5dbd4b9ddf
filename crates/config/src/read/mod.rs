//! Reads a file into settings. Each kind of table is read by a module of its own.

mod address;
mod bandscope;
pub mod chain;
mod claims;
mod combine;
mod context;
mod history;
mod ids;
mod lookup;
mod memory;
mod memory_limit;
mod output;
mod placement;
mod server;
mod skimmer;
mod source;
mod spectrum;

use std::fs::File;
use std::io::Read;
use std::num::NonZeroU16;
use std::path::Path;

use ozyd_dsp::Latency;

use self::chain::MAX_CHAINS;
use self::context::Context;
use self::placement::Wanting;
use self::skimmer::SkimmerTable;
use crate::document::{Table, Value, syntax};
use crate::error::{Mistake, Result};
use crate::settings::{Config, Period, coming_daylight};
use crate::{Error, state};

const MAX_FILE_BYTES: usize = 8 << 20;
const MAX_SOURCES: usize = 64;
const MAX_SPECTRA: usize = 256;
const MAX_SERVERS: usize = 64;
const MAX_SKIMMERS: usize = 64;
const MAX_NAME_BYTES: usize = 1000;

impl Config {
    pub fn load(file: &Path) -> std::result::Result<Self, Error> {
        Self::load_after(None, file)
    }

    /// To take over from `running`: receivers, and the ids of streams, stay as they are where they can.
    pub fn load_after(running: Option<&Self>, file: &Path) -> std::result::Result<Self, Error> {
        Self::load_in(Context::new(file, running))
    }

    /// To go over a `period` again: a source with an archive plays that in its own place, and a file is trimmed to it.
    pub fn load_during(period: Period, file: &Path) -> std::result::Result<Self, Error> {
        let mut context = Context::new(file, None);
        context.period = Some(period);
        Self::load_in(context)
    }

    fn load_in(context: Context) -> std::result::Result<Self, Error> {
        const IF_A_RECORDING: &str = "if it is a recording, give a configuration instead, with this as the `path` of a source of type = \"file\"";
        let (file, mut bytes) = (context.file, Vec::new());
        File::open(file)
            .and_then(|opened| opened.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Error::new(file, error.to_string(), "give the path of a TOML file that ozyd can read"))?;
        if bytes.len() > MAX_FILE_BYTES {
            let cause = format!("the file is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
            return Err(Error::new(file, cause, format!("split it between daemons; {IF_A_RECORDING}")));
        }
        let text = str::from_utf8(&bytes).map_err(|error| {
            let fix = format!("save it as UTF-8; {IF_A_RECORDING}");
            let mistake = Mistake::new(error.valid_up_to()..error.valid_up_to(), "the text is not UTF-8", fix);
            mistake.locate(file, &String::from_utf8_lossy(&bytes))
        })?;
        Self::parse_in(context, text)
    }

    /// `file` names the text in errors, and its folder is where relative paths start.
    pub fn parse(text: &str, file: &Path) -> std::result::Result<Self, Error> {
        Self::parse_after(None, text, file)
    }

    pub fn parse_after(running: Option<&Self>, text: &str, file: &Path) -> std::result::Result<Self, Error> {
        Self::parse_in(Context::new(file, running), text)
    }

    fn parse_in(mut context: Context, text: &str) -> std::result::Result<Self, Error> {
        let (file, text) = (context.file, text.trim_start_matches('\u{feff}'));
        let text = &syntax::plain(text).map_err(|mistake| mistake.locate(file, text))?;
        syntax::parse(text)
            .and_then(|root| {
                Self::read(&Table { entries: root.get_ref(), span: 0..0, common: &[] }, text, &mut context)
            })
            .map_err(|mistake| mistake.locate(file, text))
    }

    fn read(root: &Table, text: &str, context: &mut Context) -> Result<Self> {
        let tables = ["source", "chain", "spectrum", "server", "station", "skimmer", "farm"];
        root.allow(&[&["backend", "gpu", "decoders", "latency"], &tables[..]].concat())?;
        let latencies = [("normal", Latency::Normal), ("lowest", Latency::Lowest)];
        let latency = root.optional("latency", |value| value.choice(&latencies))?.unwrap_or_default();
        let (chains, spectra) = (named(root, "chain", MAX_CHAINS)?, named(root, "spectrum", MAX_SPECTRA)?);
        let skimmers = named(root, "skimmer", MAX_SKIMMERS)?.into_iter();
        let skimmers: Vec<_> = skimmers.map(|(name, table)| SkimmerTable::read(name, table)).collect::<Result<_>>()?;
        let station = skimmer::station(root)?;
        context.station = station.clone();
        context.sun = skimmer::sun(&skimmers, &station)?.map(|sun| (sun, coming_daylight(&sun)));

        let (source_tables, mut sources) = (named(root, "source", MAX_SOURCES)?, Vec::new());
        for (name, table) in &source_tables {
            // A table that names no source is refused later, unless there is only one.
            let is_other = |value: Value| value.literal().is_ok_and(|typed| typed != *name);
            let is_own = |table: &Table| !table.get("source").is_some_and(is_other);
            let wanting = Wanting {
                chains: chains.iter().filter(|(_, chain)| is_own(chain)).collect(),
                skimmers: skimmers.iter().filter(|skimmer| is_own(&skimmer.table)).collect(),
            };
            sources.push(source::read(name, table, &wanting, latency, context)?);
        }
        if sources.is_empty() {
            return Err(root.mistake(
                "source",
                "there is no source",
                "add one, such as [source.hf] with type = \"demo\"",
            ));
        }
        let tables = [&source_tables[..], &chains, &spectra];
        let mut memory_left = memory::check(tables, &mut sources, context.history_bytes, context.memory)?;
        for (name, table) in chains {
            context.chain_table = name.into();
            chain::read(name, &table, &mut sources, context)?;
        }
        for ((_, table), source) in source_tables.iter().zip(&mut sources) {
            source.recordings = output::read_raw(table, source, context)?;
        }
        for (name, table) in spectra {
            spectrum::read(name, &table, &mut sources, context)?;
        }
        let skimming = skimmer::read_all(root, skimmers, station, &mut sources, &mut memory_left, context)?;
        context.running.inspect(|running| ids::keep(running, &mut sources));
        let servers = named(root, "server", MAX_SERVERS)?.into_iter();
        let servers =
            servers.map(|(name, table)| server::read(name, &table, &sources, context)).collect::<Result<_>>()?;
        Ok(Self {
            backend: root.optional("backend", Value::variant)?.unwrap_or_default(),
            gpu: root.optional("gpu", Value::whole)?.unwrap_or_default(),
            latency,
            decoders: root.optional("decoders", Value::whole)?.unwrap_or_else(cores),
            sources,
            servers,
            skimming: skimming.into(),
            bans: state::file(context.file, "bans"),
            cookie_key: state::file(context.file, "key"),
            text: text.into(),
            memory_left,
        })
    }
}

/// How many decoders run at once unless that is set.
pub fn cores() -> NonZeroU16 {
    std::thread::available_parallelism().ok().and_then(|cores| cores.try_into().ok()).unwrap_or(NonZeroU16::MIN)
}

/// The tables `[kind.NAME]`.
fn named<'a>(root: &Table<'a>, kind: &str, most: usize) -> Result<Vec<(&'a str, Table<'a>)>> {
    let example = format!("[{kind}.NAME], with a name of your choice");
    let Some(group) = root.optional(kind, |value| value.table(&example))? else { return Ok(Vec::new()) };
    if let Some(excess) = group.values().nth(most) {
        let cause = format!("there are {} `{kind}` tables, and the limit is {most}", group.entries.len());
        return Err(excess.mistake(cause, "split them between daemons"));
    }
    let named = |value: Value<'a>| match value.table(&example) {
        Ok(_) if value.key.is_empty() || value.key.contains(char::is_control) => {
            Err(value.mistake(format!("{:?} cannot be a name", value.key), "use printable characters"))
        }
        Ok(_) if value.key.len() > MAX_NAME_BYTES => {
            Err(value.mistake(format!("this name is over the limit of {MAX_NAME_BYTES} bytes"), "shorten it"))
        }
        Ok(table) => Ok((value.key, table)),
        Err(_) => Err(root.mistake(kind, format!("this {kind} has no name"), format!("write {example}"))),
    };
    group.values().map(named).collect()
}
