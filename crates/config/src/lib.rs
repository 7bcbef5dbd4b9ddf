//! From a TOML file to settings that are known to work, and the difference between two configurations.

mod coverage;
pub mod diff;
mod document;
mod error;
pub mod keys;
pub mod quantity;
mod read;
mod settings;

pub use coverage::{Uncovered, covering};
pub use error::Error;
pub use settings::{
    BackendChoice, BandscopeConfig, ChainConfig, Config, OutputConfig, Receiver, ServerConfig, SourceConfig,
    SpectrumConfig, StreamConfig, server,
};
