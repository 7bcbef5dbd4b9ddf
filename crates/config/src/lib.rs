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
mod memory;
mod output;
mod placement;
pub mod quantity;
mod request;
pub mod server;
mod source;
mod spectrum;
mod streams;
mod syntax;
mod table;
mod tuning;
mod value;

pub use bandscope::Bandscope;
pub use chain::Chain;
pub use combine::Receiver;
pub use config::{BackendChoice, Config};
pub use error::Error;
pub use history::{Rewind, Start};
pub use output::Output;
pub use request::{Request, View, Wanted};
pub use server::Server;
pub use source::Source;
pub use spectrum::Spectrum;
pub use streams::Work;
pub use tuning::{FORGOTTEN_UNIT, covering};
