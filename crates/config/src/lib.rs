//! From a TOML file to settings that are known to work, and the difference between two configurations.

mod coverage;
pub mod diff;
mod document;
mod error;
pub mod keys;
pub mod quantity;
mod read;
mod settings;
pub mod spot_query;
mod state;

pub use coverage::{Uncovered, covering};
pub use error::Error;
pub use read::cores;
pub use settings::{
    ArchiveConfig, BackendChoice, BandscopeConfig, Bookmark, ChainConfig, CollectorConfig, Config, LeftOut,
    NatsAddress, OutputConfig, Period, Receiver, ReportConfig, ServerConfig, SkimmerConfig, SkimmingConfig,
    SlotsConfig, SourceConfig, SpectrumConfig, StationConfig, StreamConfig, server,
};
pub use state::find_store;
