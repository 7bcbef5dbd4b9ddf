//! The file as a whole.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::num::NonZeroU16;
use std::path::Path;

use ozyd_dsp::{Latency, Planner};
use strum::{Display, EnumString, VariantNames};

use crate::claims::Claims;
use crate::error::{Mistake, Result};
use crate::memory::{self, Limit};
use crate::table::Table;
use crate::value::Value;
use crate::{ChainConfig, Error, ServerConfig, SourceConfig, chain, output, server, source, spectrum, streams, syntax};

const MAX_FILE_BYTES: usize = 8 << 20;
const MAX_SOURCES: usize = 64;
pub(crate) const MAX_CHAINS: usize = 20_000;
const MAX_SPECTRA: usize = 256;
const MAX_SERVERS: usize = 64;
const MAX_NAME_BYTES: usize = 1000;
/// Of the memory that the configuration leaves.
const CLIENTS_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum BackendChoice {
    /// The GPU when one works, else the CPU.
    #[default]
    Auto,
    Cuda,
    Cpu,
}

#[derive(Debug)]
pub struct Config {
    pub backend: BackendChoice,
    pub gpu: u32,
    /// How many programs may run on finished files at once.
    pub decoders: NonZeroU16,
    pub latency: Latency,
    /// In the file's order, each with its chains and spectra.
    pub sources: Vec<SourceConfig>,
    pub servers: Vec<ServerConfig>,
    /// The bytes that all clients' streams may take together.
    pub client_memory: f64,
}

/// What the tables of one file share while they are read.
pub(crate) struct Context<'a> {
    /// Where relative paths start.
    pub folder: &'a Path,
    pub file: &'a Path,
    /// The name of the `[chain.NAME]` that is being read.
    pub chain_table: String,
    pub claims: Claims,
    pub memory: Limit,
    pub chain_names: HashSet<String>,
    /// What the sources so far keep in memory.
    pub history_bytes: f64,
    /// In a reload: what runs now, which is left where it is as far as can be.
    pub running: Option<&'a Config>,
    pub running_chains: HashMap<&'a str, (&'a SourceConfig, &'a ChainConfig)>,
    /// By their source's name. Chains with equal settings share a filter through these.
    planners: HashMap<String, Planner>,
    streams: u32,
}

impl<'a> Context<'a> {
    pub fn running_source(&self, name: &str) -> Option<&'a SourceConfig> {
        self.running?.source(name)
    }

    pub fn planner(&mut self, source: &SourceConfig) -> &mut Planner {
        self.planners.entry(source.name.clone()).or_insert_with(|| Planner::new(source.geometry))
    }

    /// Chains count from 1 in the file's order, and spectra follow.
    pub fn next_stream_id(&mut self) -> u32 {
        self.streams += 1;
        self.streams
    }
}

impl Config {
    pub fn load(file: &Path) -> std::result::Result<Self, Error> {
        Self::load_after(None, file)
    }

    /// To take over from `running`: receivers, and the ids of streams, stay as they are where they can.
    pub fn load_after(running: Option<&Self>, file: &Path) -> std::result::Result<Self, Error> {
        const IF_A_RECORDING: &str = "if it is a recording, give a configuration instead, with this as the `path` of a source of type = \"file\"";
        let mut bytes = Vec::new();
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
        Self::parse_after(running, text, file)
    }

    /// `file` names the text in errors, and its folder is where relative paths start.
    pub fn parse(text: &str, file: &Path) -> std::result::Result<Self, Error> {
        Self::parse_after(None, text, file)
    }

    pub fn parse_after(running: Option<&Self>, text: &str, file: &Path) -> std::result::Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        let text = &syntax::plain(text).map_err(|mistake| mistake.locate(file, text))?;
        let mut context = Context {
            folder: file.parent().unwrap_or(file),
            file,
            chain_table: String::new(),
            claims: Claims::default(),
            memory: Limit::find(),
            chain_names: HashSet::new(),
            history_bytes: 0.0,
            running,
            running_chains: running.map(streams::chains_by_name).unwrap_or_default(),
            planners: HashMap::new(),
            streams: 0,
        };
        context.claims.read(file, "the configuration itself");
        syntax::parse(text)
            .and_then(|root| Self::read(&Table { entries: root.get_ref(), span: 0..0, common: &[] }, &mut context))
            .map_err(|mistake| mistake.locate(file, text))
    }

    /// With what the command line overrides.
    pub fn on(self, backend: Option<BackendChoice>) -> Self {
        Self { backend: backend.unwrap_or(self.backend), ..self }
    }

    pub fn source(&self, name: &str) -> Option<&SourceConfig> {
        self.sources.iter().find(|source| source.name == name)
    }

    fn read(root: &Table, context: &mut Context) -> Result<Self> {
        root.allow(&["backend", "gpu", "decoders", "latency", "source", "chain", "spectrum", "server"])?;
        let latencies = [("normal", Latency::Normal), ("lowest", Latency::Lowest)];
        let latency = root.optional("latency", |value| value.choice(&latencies))?.unwrap_or_default();
        let (chains, spectra) = (named(root, "chain", MAX_CHAINS)?, named(root, "spectrum", MAX_SPECTRA)?);

        let mut sources = Vec::new();
        for (name, table) in named(root, "source", MAX_SOURCES)? {
            // A chain that names no source is refused later, unless there is only one.
            let is_other = |value: Value| value.literal().is_ok_and(|typed| typed != name);
            let own: Vec<_> = chains.iter().filter(|(_, chain)| !chain.get("source").is_some_and(is_other)).collect();
            sources.push(source::read(name, &table, &own, latency, context)?);
        }
        if sources.is_empty() {
            return Err(root.mistake(
                "source",
                "there is no source",
                "add one, such as [source.hf] with type = \"demo\"",
            ));
        }
        let tables = [&named(root, "source", MAX_SOURCES)?[..], &chains, &spectra];
        let memory_left = memory::check(tables, &mut sources, context.history_bytes, context.memory)?;
        for (name, table) in chains {
            context.chain_table = name.into();
            chain::read(name, &table, &mut sources, context)?;
        }
        for ((_, table), source) in named(root, "source", MAX_SOURCES)?.iter().zip(&mut sources) {
            source.recordings = output::read_raw(table, source, context)?;
        }
        for (name, table) in spectra {
            spectrum::read(name, &table, &mut sources, context)?;
        }
        context.running.inspect(|running| streams::keep_ids(running, &mut sources));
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
            client_memory: CLIENTS_SHARE * memory_left,
        })
    }
}

fn cores() -> NonZeroU16 {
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
