//! Makes files without overwriting any.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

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

pub fn create(path: &Path, if_exists: IfExists) -> io::Result<(File, PathBuf)> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    if if_exists == IfExists::Replace {
        let file = File::options().append(true).create(true).open(path)?;
        if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(io::Error::other("another output is writing it"));
        }
        // A pipe or a device has no length.
        if file.metadata()?.is_file() {
            file.set_len(0)?;
        }
        return Ok((file, path.to_owned()));
    }
    let (mut candidate, mut number) = (path.to_owned(), 1);
    loop {
        match File::create_new(&candidate) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) if if_exists == IfExists::Refuse => return Err(refusal()),
            Err(_) => number += 1,
            Ok(file) => return Ok((file, candidate)),
        }
        let mut name = OsString::from(format!("{number}_"));
        name.extend(path.file_name());
        candidate.set_file_name(name);
    }
}
