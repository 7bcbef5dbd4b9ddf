//! Makes files without overwriting any.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Contents;
use crate::template::fitted;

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

pub fn prefixed(path: &Path, prefix: &str) -> PathBuf {
    let mut name = OsString::from(prefix);
    name.extend(path.file_name());
    path.with_file_name(name)
}
