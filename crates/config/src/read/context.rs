//! What the tables of one file share while they are read.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ozyd_dsp::Planner;
use ozyd_spots::{Daylight, Sun};

use super::claims::Claims;
use super::memory_limit::MemoryLimit;
use crate::settings::{ChainConfig, Config, Period, SourceConfig, StationConfig};

pub struct Context<'a> {
    /// Where relative paths start.
    pub folder: &'a Path,
    pub file: &'a Path,
    /// The name of the `[chain.NAME]` that is being read.
    pub chain_table: String,
    /// With this, sources play only that much of their archives or files.
    pub period: Option<Period>,
    pub station: StationConfig,
    pub claims: Claims,
    pub memory: MemoryLimit,
    pub chain_names: HashSet<String>,
    /// What the sources so far keep in memory.
    pub history_bytes: f64,
    /// In a reload: what runs now, which is left where it is as far as can be.
    pub running: Option<&'a Config>,
    pub running_chains: HashMap<&'a str, (&'a SourceConfig, &'a ChainConfig)>,
    /// If any skimmer goes by it, with what it is about to be.
    pub sun: Option<(Sun, Daylight)>,
    /// The radios that have too few receivers for the bands of day and night at once.
    pub moving_sources: HashSet<String>,
    /// Why a skimmer's chain has no receiver, by the chain's name.
    pub unplaced: HashMap<String, &'static str>,
    /// Each source has a planner, through which chains with equal settings share a filter.
    planners: HashMap<String, Planner>,
    streams: u32,
}

impl<'a> Context<'a> {
    pub fn new(file: &'a Path, running: Option<&'a Config>) -> Self {
        let sources = running.into_iter().flat_map(|running| &running.sources);
        let chains = sources.flat_map(|source| source.chains.iter().map(move |chain| (source, chain)));
        let mut claims = Claims::default();
        claims.read(file, "the configuration itself");
        Self {
            folder: file.parent().unwrap_or(file),
            file,
            chain_table: String::new(),
            period: None,
            station: StationConfig::default(),
            claims,
            memory: MemoryLimit::find(),
            chain_names: HashSet::new(),
            history_bytes: 0.0,
            running,
            running_chains: chains.map(|(source, chain)| (&*chain.info.name, (source, chain))).collect(),
            sun: None,
            moving_sources: HashSet::new(),
            unplaced: HashMap::new(),
            planners: HashMap::new(),
            streams: 0,
        }
    }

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
