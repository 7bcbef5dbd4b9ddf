//! The ports and files that a configuration uses, so that no two things use the same.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use ozyd_outputs::file::{PathTemplate, resolve};
use ozyd_outputs::listener::clash;

use crate::document::Value;
use crate::error::Result;
use crate::settings::ArchiveConfig;

/// Each claim is kept with its owner, such as `chain.ft8`.
#[derive(Default)]
pub struct Claims {
    ports: HashMap<u16, Vec<(SocketAddr, String)>>,
    inputs: Vec<(PathBuf, String)>,
    outputs: HashMap<PathBuf, String>,
    logs: HashSet<PathBuf>,
    workdirs: HashSet<PathBuf>,
    archives: Vec<(PathBuf, String)>,
}

impl Claims {
    /// An error is a cause and its fix.
    pub fn listen(&mut self, address: SocketAddr, owner: &str) -> std::result::Result<(), (String, &'static str)> {
        let holders = self.ports.entry(address.port()).or_default();
        if let Some((_, holder)) = holders.iter().find(|&&(other, _)| clash(other, address)) {
            let cause = format!("port {} is already used by {holder}", address.port());
            return Err((cause, "give each output and server a port of its own; one port serves many clients"));
        }
        // Port 0 is any free one.
        holders.extend((address.port() != 0).then(|| (address, owner.to_owned())));
        Ok(())
    }

    /// Any number of sources may read one file, or one folder.
    pub fn read(&mut self, path: &Path, owner: &str) {
        self.inputs.push((resolve(path), owner.to_owned()));
    }

    /// Whether no other decoder works there.
    pub fn work_in(&mut self, folder: &Path) -> bool {
        self.workdirs.insert(resolve(folder))
    }

    /// An archive has its folder to itself.
    pub fn archive(&mut self, folder: &Path, owner: &str, value: Value) -> Result<()> {
        let folder = resolve(&folder.join("."));
        if let Some((_, holder)) = self.archives.iter().find(|(other, _)| *other == folder) {
            let cause = format!("{} is already the archive of {holder}", folder.display());
            return Err(value.mistake(cause, "give each source's archive a folder of its own"));
        }
        if let Some((_, reader)) = self
            .inputs
            .iter()
            .find(|(input, _)| folder.starts_with(input) || input.starts_with(folder.join(ArchiveConfig::INPUT_FOLDER)))
        {
            let cause =
                format!("{reader} plays what lies in {}, which the archive would add to and remove", folder.display());
            return Err(value.mistake(cause, "give the archive another folder"));
        }
        self.archives.push((folder, owner.to_owned()));
        Ok(())
    }

    /// Any number of decoders may append to one log.
    pub fn append(&mut self, path: &PathTemplate, owner: &str, value: Value) -> Result<()> {
        if self.logs.insert(path.identity()) { self.write(path, owner, value) } else { Ok(()) }
    }

    pub fn write(&mut self, path: &PathTemplate, owner: &str, value: Value) -> Result<()> {
        let folder = resolve(&path.fixed_folder().join("."));
        if let Some((input, reader)) = self.inputs.iter().find(|(input, _)| folder.starts_with(input) && input.is_dir())
        {
            let cause =
                format!("{path} lies in {}, where {reader} would take it for a recording to play", input.display());
            return Err(
                value.mistake(cause, "write it somewhere else, or move the recordings to a folder of their own")
            );
        }
        let reader = self.inputs.iter().find(|(input, _)| path.can_name(input)).map(|(_, reader)| reader.clone());
        let Some(holder) = reader.or(self.outputs.insert(path.identity(), owner.to_owned())) else { return Ok(()) };
        let cause = format!("{path} can name a file that is already used by {holder}");
        Err(value.mistake(cause, "give each output a path of its own, for instance with {chain} in it"))
    }
}
