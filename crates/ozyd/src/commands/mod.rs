//! One file for each subcommand.

pub mod bench;
pub mod cat;
pub mod check;
pub mod devices;
pub mod manuals;
pub mod process;
pub mod reload;
pub mod run;
pub mod selftest;
pub mod sim;
pub mod status;

use std::path::Path;

use ozyd_config::{BackendChoice, Config};

/// The file's configuration, with what the command line overrides.
fn load(file: &Path, backend: Option<BackendChoice>) -> Result<Config, ozyd_config::Error> {
    Config::load(file).map(|config| config.on(backend))
}
