//! The slots that an output has begun under `ozyd run`, and not yet seen through.
//!
//! Each has a file of JSON Lines, of which the last whole one counts. It is locked by the output that is writing the
//! slot or running `then` on it. So one that can be locked was left by a reload, a stop or a crash.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::run::Position;
use super::slots::Slot;
use crate::disk::naming;
use crate::template::{STATE_FOLDER, digest, resolve};

pub const VERSION: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct SlotState {
    pub version: u32,
    pub configuration: String,
    /// Of the recording, from the folder that all of the output's files are under.
    pub path: PathBuf,
    pub slot: Slot,
    /// Only a stream that is described in the same words can go on with the file.
    pub format: String,
    pub microhertz: i64,
    pub full_scale: f64,
    pub start: Position,
    /// A name proves nothing, so the file is recognised by the first bytes of its samples.
    pub first_bytes: Vec<u8>,
    /// `None` while it is written, and so after a crash.
    pub closed: Option<Closed>,
}

/// How a recording was left.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Closed {
    pub bytes: u64,
    pub modified: SystemTime,
    pub end: Position,
    /// Tells one start of the daemon from the others. Indices mean nothing from one to the next.
    pub run: u64,
    /// Nothing may be added, and it only waits for `then`.
    pub is_final: bool,
}

pub struct UnfinishedSlot {
    pub state: SlotState,
    path: PathBuf,
    file: File,
}

impl UnfinishedSlot {
    /// Writes its `state` down.
    pub fn save(&self) -> io::Result<()> {
        // The line break comes first, to part it from a line that was cut short.
        let line = [b"\n".to_vec(), serde_json::to_vec(&self.state)?].concat();
        (&self.file).write_all(&line).map_err(|error| naming(&self.path, error))
    }

    /// There is nothing more to do for it.
    pub fn forget(self) {
        fs::remove_file(&self.path).ok();
    }

    /// Whether no sample from `now` on can go into its file.
    pub fn is_over(&self, now: Timestamp) -> bool {
        self.state.slot.next().start() <= now || self.state.closed.is_some_and(|closed| closed.is_final)
    }
}

/// Where one output keeps them.
pub struct UnfinishedSlots {
    pub root: PathBuf,
    pub configuration: String,
    folder: PathBuf,
}

impl UnfinishedSlots {
    pub fn of(settings: &Settings) -> Self {
        let (root, identity) = (settings.path.root(), settings.path.identity());
        let name = digest(identity.strip_prefix(&root).unwrap_or(&identity).as_os_str().as_encoded_bytes());
        let folder = root.join(STATE_FOLDER).join(format!("{name}.slots"));
        Self { root, configuration: settings.owner.configuration.to_string_lossy().into(), folder }
    }

    /// As a [`SlotState`] holds it, so that the folder can move.
    pub fn relative(&self, file: &Path) -> PathBuf {
        let file = resolve(file);
        file.strip_prefix(&self.root).map(Path::to_owned).unwrap_or(file)
    }

    pub fn add(&self, state: SlotState) -> io::Result<UnfinishedSlot> {
        let path = self.folder.join(format!("{:016x}", RandomState::new().hash_one(state.start.index)));
        let create = || File::options().append(true).create_new(true).open(&path);
        let file = create().or_else(|_| fs::create_dir_all(&self.folder).and_then(|()| create()));
        let slot = UnfinishedSlot { state, file: file.map_err(|error| naming(&path, error))?, path };
        // Some network file systems have no locks.
        slot.file.try_lock().ok();
        slot.save().inspect_err(|_| drop(fs::remove_file(&slot.path))).map(|()| slot)
    }

    /// Those that this output's earlier lives have left, the oldest first.
    pub fn take_left(&self) -> Vec<UnfinishedSlot> {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut left: Vec<_> = paths.filter_map(|path| self.take(path)).collect();
        left.sort_by_key(|left| left.state.start.utc);
        left
    }

    fn take(&self, path: PathBuf) -> Option<UnfinishedSlot> {
        let (mut file, mut text) = (File::options().read(true).append(true).open(&path).ok()?, Vec::new());
        // Its holder may have finished with it since it was opened.
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !path.exists() {
            return None;
        }
        file.read_to_end(&mut text).ok()?;
        let state: SlotState = text.rsplit(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok())?;
        // The configuration may have been renamed, or moved with its files.
        let is_ours =
            state.configuration == self.configuration || matches!(fs::exists(&state.configuration), Ok(false));
        (is_ours && state.version == VERSION).then_some(UnfinishedSlot { state, path, file })
    }

    /// Its folder goes if it is empty.
    pub fn tidy(&self) {
        fs::remove_dir(&self.folder).ok();
    }
}
