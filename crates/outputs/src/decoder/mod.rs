//! Other people's programs: run on each finished file, or fed through a pipe.

mod child;
mod command;
pub mod exec;
mod lines;
mod log;
pub(crate) mod then;

use std::path::PathBuf;
use std::time::Duration;

pub use command::{CommandLine, PLACEHOLDERS};

use crate::template::PathTemplate;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub command: CommandLine,
    /// Where the program runs. It is made when needed, and never emptied.
    pub workdir: PathBuf,
    /// For a run on one file; for an exec output, how long the program may leave its input unread.
    pub timeout: Duration,
    /// A JSON Lines file for what it prints.
    pub log: Option<PathTemplate>,
    /// The log pauses while its disk has less room than this.
    pub min_free_bytes: u64,
}
