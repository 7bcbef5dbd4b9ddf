//! What a configuration comes to: plain settings, with no TOML in them.

mod output;
pub mod server;
mod skimmer;
mod source;
mod stream;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

pub use output::OutputConfig;
use ozyd_dsp::Latency;
use ozyd_outputs::file::FileOutputs;
pub use server::ServerConfig;
pub(crate) use skimmer::coming_daylight;
pub use skimmer::{
    Bookmark, CollectorConfig, LeftOut, NatsAddress, ReportConfig, SkimmerConfig, SkimmingConfig, SlotsConfig,
    StationConfig,
};
pub use source::{ArchiveConfig, Period, Receiver, SourceConfig};
pub use stream::{BandscopeConfig, ChainConfig, SpectrumConfig, StreamConfig};
use strum::{Display, EnumString, VariantNames};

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
    /// How many programs may run on finished files and slots at once.
    pub decoders: NonZeroU16,
    pub latency: Latency,
    /// In the file's order, each with its chains and spectra.
    pub sources: Vec<SourceConfig>,
    pub servers: Vec<ServerConfig>,
    pub skimming: Arc<SkimmingConfig>,
    /// The file that keeps the owner's bans, and the one with the key that signs visitors' cookies.
    pub bans: PathBuf,
    pub cookie_key: PathBuf,
    /// What it was read from. The file may have changed since.
    pub text: Arc<str>,
    /// The bytes of memory that it leaves for whatever else the daemon does.
    pub memory_left: f64,
}

impl Config {
    /// Applies `--backend`, if it was given.
    pub fn on(self, backend: Option<BackendChoice>) -> Self {
        Self { backend: backend.unwrap_or(self.backend), ..self }
    }

    pub fn source(&self, name: &str) -> Option<&SourceConfig> {
        self.sources.iter().find(|source| source.name == name)
    }

    /// Its file outputs, as `keep` needs to know them.
    pub fn file_outputs(&self) -> FileOutputs {
        let streams = self.sources.iter().flat_map(SourceConfig::streams).map(|stream| {
            let files = stream
                .outputs()
                .iter()
                .filter_map(|it| if let OutputConfig::File(file) = it { Some(file) } else { None });
            let days = stream.outputs().iter();
            let days = days.filter_map(|it| if let OutputConfig::Grape(grape) = it { Some(&grape.days) } else { None });
            (stream.info().center(), files.chain(days).collect())
        });
        let raw = self.sources.iter().filter(|source| !source.recordings.is_empty());
        FileOutputs::new(
            streams.chain(raw.map(|source| (source.raw_stream().frequency, source.recordings.iter().collect()))),
        )
    }
}
