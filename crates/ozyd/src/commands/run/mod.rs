//! `ozyd run`.

mod demo;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use ozyd_config::BackendChoice;
use tracing::info;

use crate::daemon::{self, Origin, RunMode, StopReason};

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file of sources, chains and spectra
    config: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, backend: Option<BackendChoice>) -> Result<()> {
    let (origin, greeting) = match arguments.config.clone() {
        Some(path) => (Origin::File { path, backend }, String::new()),
        None => demo::prepare(backend.unwrap_or_default())
            .map(|(config, greeting)| (Origin::Fixed(config.into()), greeting))?,
    };
    let greet = |_: &[_]| {
        if !greeting.is_empty() {
            crate::logging::flush();
            io::stdout().write_all(greeting.as_bytes()).ok();
        }
    };
    if daemon::run(&origin, RunMode::Live, greet)? == StopReason::SourcesEnded {
        info!("every source has ended");
    }
    Ok(())
}
