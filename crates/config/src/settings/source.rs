//! A source, with its receivers and the streams that are cut from them.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_dsp::combine::Program;
use ozyd_dsp::{Geometry, Hz};
use ozyd_outputs::file::Keep;
use ozyd_outputs::{Shape, StreamInfo};
use ozyd_sources::{Input, ReceiverId, Settings};

use super::{BandscopeConfig, ChainConfig, SpectrumConfig, StreamConfig};
use crate::coverage::{Uncovered, covering};

#[derive(Debug)]
pub struct SourceConfig {
    pub name: String,
    /// The keys as they were typed, with the centres filled in if ozyd chose them.
    pub settings: Settings,
    pub input: Input,
    pub geometry: Geometry,
    pub receivers: Vec<Receiver>,
    /// How far back a client may start.
    pub history: Duration,
    pub archive: Option<ArchiveConfig>,
    /// The outputs that record its raw frames.
    pub recordings: Vec<ozyd_outputs::file::Settings>,
    pub chains: Vec<ChainConfig>,
    pub spectra: Vec<SpectrumConfig>,
    pub bandscopes: Vec<BandscopeConfig>,
}

/// History that goes on to disk.
#[derive(Clone, Debug, PartialEq)]
pub struct ArchiveConfig {
    /// No other source has this folder.
    pub path: PathBuf,
    /// How much of the input stays. `None` records none of it.
    pub keep: Option<Keep>,
    /// Zero keeps no overview.
    pub keep_overview: Duration,
    pub min_free_bytes: u64,
}

impl ArchiveConfig {
    pub(crate) const INPUT_FOLDER: &str = "input";

    /// For the input, if any of that is kept.
    pub fn input(&self) -> Option<ozyd_archive::Settings> {
        let (folder, min_free_bytes) = (self.path.join(Self::INPUT_FOLDER), self.min_free_bytes);
        self.keep.map(|keep| ozyd_archive::Settings { folder, keep, min_free_bytes })
    }
}

/// A stretch of the past, which may be open at either end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
}

/// A receiver that a chain or a spectrum can name. Spare receivers have no name.
#[derive(Clone, Debug)]
pub struct Receiver {
    pub id: ReceiverId,
    pub name: String,
    pub center: Hz,
    /// Only a computed receiver has one.
    pub program: Option<Program>,
}

impl SourceConfig {
    pub fn streams(&self) -> impl Iterator<Item = StreamConfig<'_>> {
        let (chains, spectra) =
            (self.chains.iter().map(StreamConfig::Chain), self.spectra.iter().map(StreamConfig::Spectrum));
        chains.chain(spectra).chain(self.bandscopes.iter().map(StreamConfig::Bandscope))
    }

    pub(crate) fn streams_mut(&mut self) -> impl Iterator<Item = &mut StreamInfo> {
        let chains = self.chains.iter_mut().map(|chain| &mut chain.info);
        let spectra = self.spectra.iter_mut().map(|spectrum| &mut spectrum.info);
        chains.chain(spectra).chain(self.bandscopes.iter_mut().map(|bandscope| &mut bandscope.info))
    }

    /// What a recording of its raw frames fills its placeholders from.
    pub fn raw_stream(&self) -> StreamInfo {
        let (name, shape) = (self.name.clone(), Shape::Iq { fixed_gain: true });
        // The centre that a radio is asked for, without the remainder that its oscillator leaves.
        let frequency = *self.settings.centers().and_then(<[_]>::first).unwrap_or(&self.input.centers[0]);
        StreamInfo { id: 0, name, frequency, rate: self.input.rate, shape }
    }

    /// Panics for a spare receiver.
    pub fn receiver(&self, id: ReceiverId) -> &Receiver {
        self.receivers.iter().find(|receiver| receiver.id == id).expect("a receiver with a name")
    }

    /// The receiver for a chain. A recording that was retuned has it at its usual centre if that will do.
    pub(crate) fn covering(
        &self,
        named: Option<ReceiverId>,
        frequency: Hz,
        passband: [Hz; 2],
    ) -> Result<Receiver, Uncovered> {
        let among = |receivers: &[Receiver]| covering(&self.geometry, receivers, named, frequency, passband).cloned();
        let retuned = |&(id, center)| among(&[Receiver { center, ..self.receiver(id).clone() }]).ok();
        among(&self.receivers).or_else(|uncovered| self.input.retunes.iter().find_map(retuned).ok_or(uncovered))
    }

    /// The programs of its computed receivers, in order.
    pub fn programs(&self) -> Vec<Program> {
        self.receivers.iter().filter_map(|receiver| receiver.program.clone()).collect()
    }
}
