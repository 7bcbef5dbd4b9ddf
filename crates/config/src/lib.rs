//! From a TOML file to a plan that is known to work. Each kind of table is read by a file of its own.

mod address;
mod bandscope;
mod chain;
mod claims;
mod combine;
mod config;
pub mod diff;
mod error;
mod history;
pub mod keys;
mod memory;
mod output;
mod placement;
pub mod quantity;
pub mod server;
mod source;
mod spectrum;
mod streams;
mod syntax;
mod table;
mod tuning;
mod value;

pub use bandscope::BandscopeConfig;
pub use chain::ChainConfig;
pub use combine::Receiver;
pub use config::{BackendChoice, Config};
pub use error::Error;
pub use output::OutputConfig;
pub use server::ServerConfig;
pub use source::SourceConfig;
pub use spectrum::SpectrumConfig;
pub use streams::StreamConfig;
pub use tuning::{Uncovered, covering};
