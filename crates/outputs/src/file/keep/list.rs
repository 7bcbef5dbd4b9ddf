//! The file in which an output lists its recordings. It is locked for as long as that output runs.
//!
//! It is JSON Lines: a [`ListHeader`], and then entries, of which a recording's last counts. Version 1 had no header and
//! no lock, and was named for the path alone.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Keep;
use super::entry::ListEntry;
use crate::disk::naming;
use crate::file::create::replace;
use crate::template::{STATE_FOLDER, digest};

pub const VERSION: u32 = 2;
pub const EXTENSION: &str = "keep";
/// A list is written afresh when it has this many lines more than twice those that count.
const SPARE_LINES: usize = 256;

/// The output that writes a list.
#[derive(Clone, Serialize, Deserialize)]
pub struct ListHeader {
    pub version: u32,
    /// The [`digest`] of its path's identity, which also starts the list's name.
    pub name: String,
    pub configuration: String,
    /// `ozyd run`, and not `ozyd process`.
    pub live: bool,
    pub table: String,
    /// Among its table's file outputs.
    pub position: usize,
    /// Its `path` as it was typed.
    pub pattern: String,
    pub frequency: f64,
    pub keep: Keep,
}

pub struct List {
    path: PathBuf,
    header: ListHeader,
    /// `None` until it has been written.
    file: Option<File>,
    lines: usize,
}

impl List {
    /// For the files in and under `folder`. Its name is one that no other list has.
    pub fn new(folder: &Path, header: ListHeader) -> Self {
        let name = format!("{}.{:016x}.{EXTENSION}", header.name, RandomState::new().hash_one(std::process::id()));
        Self { path: folder.join(STATE_FOLDER).join(name), header, file: None, lines: 0 }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it should be written afresh, if so many `entries` count. Somebody may have removed it.
    pub fn is_stale(&self, entries: usize) -> bool {
        self.lines > 2 * entries + SPARE_LINES || !self.file.as_ref().is_some_and(is_linked)
    }

    pub fn write<'a>(&mut self, entries: impl ExactSizeIterator<Item = &'a ListEntry>) -> io::Result<()> {
        let (lines, mut text) = (entries.len(), serde_json::to_vec(&self.header)?);
        entries.into_iter().try_for_each(|entry| line(entry, &mut text))?;
        let fill = |file: &mut File| {
            // Some network file systems have no locks.
            file.try_lock().ok();
            file.write_all(&text)
        };
        let written = self.path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| replace(&self.path, fill));
        (self.file, self.lines) = (Some(written.map_err(|error| naming(&self.path, error))?), lines);
        Ok(())
    }

    pub fn append(&mut self, entry: &ListEntry) -> io::Result<()> {
        let mut text = Vec::new();
        line(entry, &mut text)?;
        self.lines += 1;
        self.file.as_ref().map_or(Ok(()), |mut file| file.write_all(&text)).map_err(|error| naming(&self.path, error))
    }
}

/// What starts the names of the lists of the path with this identity.
pub fn name_for(identity: &Path) -> String {
    digest(identity.as_os_str().as_encoded_bytes())
}

/// `None` unless it is a list of this version.
pub fn header_of(path: &Path) -> Option<ListHeader> {
    let line = BufReader::new(File::open(path).ok()?).lines().next()?.ok()?;
    serde_json::from_str(&line).ok().filter(|header: &ListHeader| header.version == VERSION)
}

/// Another output's list and its lock, or `None` while that output runs.
pub fn take(path: &Path) -> io::Result<Option<(File, Vec<ListEntry>)>> {
    let (mut file, mut text) = (File::options().read(true).write(true).open(path)?, Vec::new());
    // The lock on a list that has just been written afresh is free, but is no longer the one that counts.
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !is_linked(&file) {
        return Ok(None);
    }
    file.read_to_end(&mut text)?;
    Ok(Some((file, entries(&text))))
}

/// In the order of their last lines. The header, and a line that a crash or a full disk cut short, are passed over.
pub fn entries(text: &[u8]) -> Vec<ListEntry> {
    let lines = text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<ListEntry>(line).ok());
    let keyed =
        |(line, entry): (usize, ListEntry)| Some(((entry.folder.clone(), entry.files.first()?.clone()), (line, entry)));
    let mut last = Vec::from_iter(lines.enumerate().filter_map(keyed).collect::<HashMap<_, _>>().into_values());
    last.sort_by_key(|&(line, _)| line);
    last.into_iter().map(|(_, entry)| entry).collect()
}

fn is_linked(file: &File) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() > 0)
}

/// With its line break first, which parts it from a line that was cut short.
fn line(entry: &ListEntry, text: &mut Vec<u8>) -> io::Result<()> {
    text.push(b'\n');
    Ok(serde_json::to_writer(text, entry)?)
}
