//! One recording on a list. Names prove nothing, so it is removed only while it is still as it was left.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct ListEntry {
    /// That of the samples first. They start from the list's folder, so that the folder can move.
    pub files: Vec<PathBuf>,
    /// Where they start from instead, if they were written under an earlier `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    pub state: FileState,
    /// Its output has a decoder, which has not succeeded on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undecoded: bool,
}

/// How the file of samples is recognised.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileState {
    Open { inode: u64, created: Option<SystemTime> },
    Finished { bytes: u64, modified: SystemTime, end: Timestamp },
}

impl FileState {
    pub fn open(file: &fs::Metadata) -> Self {
        Self::Open { inode: file.ino(), created: file.created().ok() }
    }

    /// `end` is the time of its last sample.
    pub fn finished(file: &fs::Metadata, end: Timestamp) -> io::Result<Self> {
        Ok(Self::Finished { bytes: file.len(), modified: file.modified()?, end })
    }
}

impl ListEntry {
    /// `own` is the list's folder.
    pub fn folder<'a>(&'a self, own: &'a Path) -> &'a Path {
        self.folder.as_deref().unwrap_or(own)
    }

    /// That of the samples.
    pub fn path(&self, own: &Path) -> PathBuf {
        self.folder(own).join(&self.files[0])
    }

    /// The state of a finished file, if it is still the one that this describes.
    pub fn confirmed(&self, own: &Path) -> Option<FileState> {
        let file = fs::symlink_metadata(self.path(own)).ok()?;
        match self.state {
            // The daemon was killed while it wrote.
            FileState::Open { .. } if self.state == FileState::open(&file) => {
                FileState::finished(&file, file.modified().ok()?.try_into().ok()?).ok()
            }
            FileState::Open { .. } => None,
            FileState::Finished { end, .. } => {
                FileState::finished(&file, end).ok().filter(|&found| found == self.state)
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        if let FileState::Finished { bytes, .. } = self.state { bytes } else { 0 }
    }

    /// When a finished file was last written, and the time of its last sample.
    pub fn times(&self) -> Option<(SystemTime, Timestamp)> {
        if let FileState::Finished { modified, end, .. } = self.state { Some((modified, end)) } else { None }
    }
}
