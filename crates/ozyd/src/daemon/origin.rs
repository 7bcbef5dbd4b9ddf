//! Where the daemon's configuration comes from.

use std::path::PathBuf;
use std::sync::Arc;

use ozyd_config::{BackendChoice, Config};

#[derive(Clone)]
pub enum Origin {
    /// With what the command line overrides.
    File {
        path: PathBuf,
        backend: Option<BackendChoice>,
    },
    Fixed(Arc<Config>),
}

impl Origin {
    /// What runs, read again for another time of day. The file may hold changes that are not meant to apply yet.
    pub(super) fn load_again(&self, running: Option<&Config>) -> Result<Arc<Config>, ozyd_config::Error> {
        match (self, running) {
            (Self::File { path, backend }, Some(config)) => {
                Ok(Config::parse_after(running, &config.text, path)?.on(*backend).into())
            }
            _ => self.load(running),
        }
    }

    pub(super) fn load(&self, running: Option<&Config>) -> Result<Arc<Config>, ozyd_config::Error> {
        match self {
            Self::File { path, backend } => Ok(Config::load_after(running, path)?.on(*backend).into()),
            Self::Fixed(config) => Ok(config.clone()),
        }
    }
}
