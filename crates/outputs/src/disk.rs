//! Free space on a disk, and errors that name the file.

use std::io::{self, ErrorKind};
use std::path::Path;

use bytesize::ByteSize;

pub fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

/// Fails if the disk where `path` is or would be has less than `least` bytes free.
pub fn check_space(path: &Path, least: u64) -> io::Result<()> {
    let free = free_bytes(path).map_err(|error| naming(path, error))?;
    if free >= least {
        return Ok(());
    }
    let [free, least] = [free, least].map(|bytes| ByteSize(bytes).display().si());
    let cause = format!("the disk has {free} free, which is less than `min_free` ({least})");
    Err(naming(path, io::Error::new(ErrorKind::StorageFull, cause)))
}

/// The free bytes on the disk where `path` is or would be. A pipe or a device has no limit.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let existing = path.ancestors().find(|place| place.exists()).unwrap_or(Path::new("."));
    if !existing.is_file() && !existing.is_dir() {
        return Ok(u64::MAX);
    }
    let disk = rustix::fs::statvfs(existing)?;
    // Some network file systems do not say.
    Ok(if disk.f_blocks == 0 { u64::MAX } else { disk.f_bavail.saturating_mul(disk.f_frsize) })
}
