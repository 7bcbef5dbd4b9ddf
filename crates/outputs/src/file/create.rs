//! Makes files without overwriting any.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;

use super::Contents;
use super::template::fitted;

/// What to do when an output's file exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    /// Puts a number before the name. Its end, where decoders read the time, stays as it is.
    Renumber,
    Refuse,
    Replace,
}

pub fn refusal() -> io::Error {
    io::Error::new(ErrorKind::AlreadyExists, "the file exists; move it away, or replace it with --force")
}

pub fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

/// Makes all the files of a recording. Returns the one for its samples, and the name that the recording got.
pub fn create(path: &Path, contents: Contents, if_exists: IfExists) -> io::Result<(File, PathBuf)> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if if_exists == IfExists::Replace {
        return Ok((take_over(&contents.files(path)[0])?, path.to_owned()));
    }
    let (mut candidate, mut number) = (path.to_owned(), 1);
    loop {
        match create_all(&contents.files(&candidate)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) if if_exists == IfExists::Refuse => return Err(refusal()),
            Err(_) => number += 1,
            Ok(file) => return Ok((file, candidate)),
        }
        candidate = prefixed(path, &format!("{number}_"));
    }
}

fn create_all(paths: &[PathBuf]) -> io::Result<File> {
    let first = File::create_new(&paths[0])?;
    let others = paths[1..].iter().try_for_each(|path| File::create_new(path).map(drop));
    others.inspect_err(|_| drop(fs::remove_file(&paths[0]))).map(|()| first)
}

fn take_over(path: &Path) -> io::Result<File> {
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Err(io::Error::other("another output is writing it"));
    }
    // A pipe or a device has no length.
    if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    Ok(file)
}

/// Has `fill` write a new version of one of our files, which then takes the old one's place in one step.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<File> {
    let draft = path.with_file_name(fitted(&format!(".{}", path.file_name().unwrap_or_default().display()), "draft"));
    let mut file = File::create(&draft)?;
    let placed = fill(&mut file).and_then(|()| fs::rename(&draft, path));
    placed.inspect_err(|_| drop(fs::remove_file(&draft))).map(|()| file)
}

fn prefixed(path: &Path, prefix: &str) -> PathBuf {
    let mut name = OsString::from(prefix);
    name.extend(path.file_name());
    path.with_file_name(name)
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

/// On the disk where `path` is or would be. A pipe or a device has no limit.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let existing = path.ancestors().find(|place| place.exists()).unwrap_or(Path::new("."));
    if !existing.is_file() && !existing.is_dir() {
        return Ok(u64::MAX);
    }
    let disk = rustix::fs::statvfs(existing)?;
    // Some network file systems do not say.
    Ok(if disk.f_blocks == 0 { u64::MAX } else { disk.f_bavail.saturating_mul(disk.f_frsize) })
}
