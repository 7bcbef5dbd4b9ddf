//! Chains and spectra alike, and how they are recognised from one configuration to the next.

use std::collections::{HashMap, HashSet};

use ozyd_outputs::StreamInfo;
use ozyd_outputs::file::Roster;
use ozyd_sources::ReceiverId;

use crate::{BandscopeConfig, ChainConfig, Config, OutputConfig, SourceConfig, SpectrumConfig};

/// What makes a configured stream.
#[derive(Clone, Copy)]
pub enum StreamConfig<'a> {
    Chain(&'a ChainConfig),
    Spectrum(&'a SpectrumConfig),
    Bandscope(&'a BandscopeConfig),
}

impl<'a> StreamConfig<'a> {
    pub fn info(self) -> &'a StreamInfo {
        match self {
            Self::Chain(ChainConfig { info, .. })
            | Self::Spectrum(SpectrumConfig { info, .. })
            | Self::Bandscope(BandscopeConfig { info, .. }) => info,
        }
    }

    pub fn outputs(self) -> &'a [OutputConfig] {
        match self {
            Self::Chain(ChainConfig { outputs, .. })
            | Self::Spectrum(SpectrumConfig { outputs, .. })
            | Self::Bandscope(BandscopeConfig { outputs, .. }) => outputs,
        }
    }

    /// `None` for a bandscope.
    pub fn receiver(self) -> Option<ReceiverId> {
        match self {
            Self::Chain(chain) => Some(chain.receiver()),
            Self::Spectrum(spectrum) => Some(ReceiverId(spectrum.plan.spec.receiver)),
            Self::Bandscope(_) => None,
        }
    }
}

impl Config {
    /// Its file outputs, as `keep` needs to know them.
    pub fn roster(&self) -> Roster {
        let streams = self.sources.iter().flat_map(SourceConfig::streams).map(|stream| {
            let files = stream
                .outputs()
                .iter()
                .filter_map(|it| if let OutputConfig::File(file) = it { Some(file) } else { None });
            (stream.info().center(), files.collect())
        });
        let raw = self.sources.iter().filter(|source| !source.recordings.is_empty());
        Roster::new(
            streams.chain(raw.map(|source| (source.raw_stream().frequency, source.recordings.iter().collect()))),
        )
    }
}

impl SourceConfig {
    pub fn streams(&self) -> impl Iterator<Item = StreamConfig<'_>> {
        let (chains, spectra) =
            (self.chains.iter().map(StreamConfig::Chain), self.spectra.iter().map(StreamConfig::Spectrum));
        chains.chain(spectra).chain(self.bandscopes.iter().map(StreamConfig::Bandscope))
    }

    fn streams_mut(&mut self) -> impl Iterator<Item = &mut StreamInfo> {
        let chains = self.chains.iter_mut().map(|chain| &mut chain.info);
        let spectra = self.spectra.iter_mut().map(|spectrum| &mut spectrum.info);
        chains.chain(spectra).chain(self.bandscopes.iter_mut().map(|bandscope| &mut bandscope.info))
    }
}

pub(crate) fn chains_by_name(config: &Config) -> HashMap<&str, (&SourceConfig, &ChainConfig)> {
    let chains = config.sources.iter().flat_map(|source| source.chains.iter().map(move |chain| (source, chain)));
    chains.map(|(source, chain)| (&*chain.info.name, (source, chain))).collect()
}

/// A stream that is running keeps its id. A new one keeps that of its place in the file, unless that is in use.
pub(crate) fn keep_ids(running: &Config, sources: &mut [SourceConfig]) {
    let streams = running.sources.iter().flat_map(SourceConfig::streams).map(StreamConfig::info);
    let ids: HashMap<_, _> = streams.map(|stream| (stream.to_string(), stream.id)).collect();
    let (mut taken, mut candidates) = (ids.values().copied().collect::<HashSet<_>>(), 1..);
    for stream in sources.iter_mut().flat_map(SourceConfig::streams_mut) {
        stream.id = match ids.get(&stream.to_string()) {
            Some(&id) => id,
            None if taken.insert(stream.id) => stream.id,
            None => candidates.find(|&id| taken.insert(id)).expect("there are more numbers than streams"),
        };
    }
}
