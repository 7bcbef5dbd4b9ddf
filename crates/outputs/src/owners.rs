//! Which file outputs are configured, and where. `keep` needs this to tell whose recordings are whose.

use std::collections::HashMap;
use std::path::PathBuf;

/// Where an output is configured.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Owner {
    /// The absolute path of the configuration file.
    pub configuration: PathBuf,
    /// A folder that stays where it is when `path` changes.
    pub state: PathBuf,
    /// Such as `chain.ft8`, for all the chains of a list of frequencies.
    pub table: String,
    /// The `path` as it was typed.
    pub pattern: String,
}

/// The file outputs of the configuration in force, by the names of their lists.
#[derive(Default)]
pub struct FileOutputs(pub(crate) HashMap<String, FileOutput>);

pub(crate) struct FileOutput {
    pub owner: Box<Owner>,
    /// Its position among its stream's file outputs.
    pub position: usize,
    pub frequency: f64,
    pub folder: PathBuf,
}
