//! One file for each subcommand.

pub mod bench;
pub mod cat;
pub mod check;
pub mod clients;
pub mod devices;
pub mod init;
pub mod manuals;
pub mod overview;
pub mod process;
pub mod reload;
pub mod run;
pub mod selftest;
pub mod sim;
pub mod spots;
pub mod status;
pub mod worker;

use std::path::Path;

use clap::error::ErrorKind;
use ozyd_config::{BackendChoice, Config};

/// The file's configuration, with what the command line overrides.
fn load(file: &Path, backend: Option<BackendChoice>) -> Result<Config, ozyd_config::Error> {
    Config::load(file).map(|config| config.on(backend))
}

/// Ends the process as for any other bad usage.
fn refuse(message: String) -> ! {
    clap::Error::raw(ErrorKind::InvalidValue, message + "\n").exit()
}
