//! Chains and spectra alike, and how they are recognised from one configuration to the next.

use std::collections::{HashMap, HashSet};

use ozyd_outputs::Stream;
use ozyd_outputs::file::Roster;

use crate::{Bandscope, Chain, Config, Output, Source, Spectrum};

/// What makes a configured stream.
#[derive(Clone, Copy)]
pub enum Work<'a> {
    Chain(&'a Chain),
    Spectrum(&'a Spectrum),
    Bandscope(&'a Bandscope),
}

impl<'a> Work<'a> {
    pub fn stream(self) -> &'a Stream {
        match self {
            Self::Chain(Chain { stream, .. })
            | Self::Spectrum(Spectrum { stream, .. })
            | Self::Bandscope(Bandscope { stream, .. }) => stream,
        }
    }

    pub fn outputs(self) -> &'a [Output] {
        match self {
            Self::Chain(Chain { outputs, .. })
            | Self::Spectrum(Spectrum { outputs, .. })
            | Self::Bandscope(Bandscope { outputs, .. }) => outputs,
        }
    }

    pub(crate) fn receiver(self) -> Option<usize> {
        match self {
            Self::Chain(chain) => Some(chain.plan.spec.receiver),
            Self::Spectrum(spectrum) => Some(spectrum.plan.spec.receiver),
            Self::Bandscope(_) => None,
        }
    }
}

impl Config {
    /// Its file outputs, as `keep` needs to know them.
    pub fn roster(&self) -> Roster {
        let streams = self.sources.iter().flat_map(Source::streams).map(|work| {
            let files =
                work.outputs().iter().filter_map(|it| if let Output::File(file) = it { Some(file) } else { None });
            (work.stream().center(), files.collect())
        });
        let raw = self.sources.iter().filter(|source| !source.recordings.is_empty());
        Roster::new(
            streams.chain(raw.map(|source| (source.raw_stream().frequency, source.recordings.iter().collect()))),
        )
    }
}

impl Source {
    pub fn streams(&self) -> impl Iterator<Item = Work<'_>> {
        let (chains, spectra) = (self.chains.iter().map(Work::Chain), self.spectra.iter().map(Work::Spectrum));
        chains.chain(spectra).chain(self.bandscopes.iter().map(Work::Bandscope))
    }

    fn streams_mut(&mut self) -> impl Iterator<Item = &mut Stream> {
        let chains = self.chains.iter_mut().map(|chain| &mut chain.stream);
        let spectra = self.spectra.iter_mut().map(|spectrum| &mut spectrum.stream);
        chains.chain(spectra).chain(self.bandscopes.iter_mut().map(|bandscope| &mut bandscope.stream))
    }
}

pub(crate) fn chains_by_name(config: &Config) -> HashMap<&str, (&Source, &Chain)> {
    let chains = config.sources.iter().flat_map(|source| source.chains.iter().map(move |chain| (source, chain)));
    chains.map(|(source, chain)| (&*chain.stream.name, (source, chain))).collect()
}

/// A stream that is running keeps its id. A new one keeps that of its place in the file, unless that is in use.
pub(crate) fn keep_ids(running: &Config, sources: &mut [Source]) {
    let streams = running.sources.iter().flat_map(Source::streams).map(Work::stream);
    let ids: HashMap<_, _> = streams.map(|stream| (stream.to_string(), stream.id)).collect();
    let (mut taken, mut candidates) = (ids.values().copied().collect::<HashSet<_>>(), 1..);
    for stream in sources.iter_mut().flat_map(Source::streams_mut) {
        stream.id = match ids.get(&stream.to_string()) {
            Some(&id) => id,
            None if taken.insert(stream.id) => stream.id,
            None => candidates.find(|&id| taken.insert(id)).expect("there are more numbers than streams"),
        };
    }
}
