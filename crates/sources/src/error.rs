//! What can go wrong, before a source starts and after.

use std::io;
use std::path::PathBuf;

/// A setting that cannot work.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}: {fix}")]
pub struct SettingError {
    /// The configuration key at fault, which may be one that was left out.
    pub key: &'static str,
    pub problem: String,
    pub fix: String,
}

impl SettingError {
    pub(crate) fn new(key: &'static str, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { key, problem: problem.into(), fix: fix.into() }
    }
}

/// Why a source stopped. Each message is whole: it holds the cause and what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    #[error("the source's thread panicked")]
    Panicked,
}
