//! Free space on a disk, and errors that name the file.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bytesize::ByteSize;
use rustix::fs::StatVfs;

pub fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

/// Fails if the disk where `path` is or would be has less than `least` bytes free.
pub fn check_space(path: &Path, least: u64) -> io::Result<()> {
    check_free(path, free_bytes(path), least)
}

/// Fails unless a new file can be written beside `path`.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    let trial = path.with_file_name(format!(".ozyd-trial-{:x}", RandomState::new().hash_one(path)));
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&trial, [0]));
    fs::remove_file(&trial).ok();
    written.map_err(|error| naming(path, error))
}

/// As [`check_space`], where the free bytes have been asked for already.
pub fn check_free(path: &Path, free: io::Result<u64>, least: u64) -> io::Result<()> {
    let free = free.map_err(|error| naming(path, error))?;
    if free >= least {
        return Ok(());
    }
    let [free, least] = [free, least].map(|bytes| ByteSize(bytes).display().si());
    let cause = format!("the disk has {free} free, which is less than `min_free` ({least})");
    Err(naming(path, io::Error::new(ErrorKind::StorageFull, cause)))
}

/// The free bytes on the disk where `path` is or would be. A pipe or a device has no limit.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let existing = nearest_existing(path);
    if existing.is_file() || existing.is_dir() { Ok(free_of(&rustix::fs::statvfs(existing)?)) } else { Ok(u64::MAX) }
}

pub fn free_of(disk: &StatVfs) -> u64 {
    // Some network file systems do not say.
    if disk.f_blocks == 0 { u64::MAX } else { disk.f_bavail.saturating_mul(disk.f_frsize) }
}

/// Tells the disk where `path` is or would be from the others.
pub fn device_of(path: &Path) -> u64 {
    nearest_existing(path).metadata().map_or(0, |place| place.dev())
}

fn nearest_existing(path: &Path) -> &Path {
    path.ancestors().find(|place| place.exists()).unwrap_or(Path::new("."))
}
