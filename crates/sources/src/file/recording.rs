//! Finds a recording's samples and its metadata: in a file with a header, a SigMF pair or archive, or a bare file.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use ozyd_formats::read::{
    MOST_METADATA_BYTES, Name, NamedTime, SDRIQ_HEADER_BYTES, Stated, foreign_kind, is_flac, is_wav, read_flac,
    read_sdriq, read_sigmf, read_wav,
};
use ozyd_formats::sigmf::{DATA_EXTENSION, META_EXTENSION};

use super::FileFormat;
use super::samples::{Location, Storage};

const ARCHIVE_EXTENSION: &str = "sigmf";

pub struct InputFile {
    /// `None` for a file that is all samples and states nothing.
    pub container: Option<FileFormat>,
    pub stated: Stated,
    pub name: Name,
    pub location: Location,
    /// At that location.
    pub bytes: u64,
}

impl InputFile {
    /// `format` is the configured one. Content outranks the extension, so a header is never played as samples.
    pub fn open(path: &Path, format: Option<FileFormat>) -> io::Result<Self> {
        let name = Name::parse(&path.file_stem().unwrap_or_default().to_string_lossy());
        if let Some((stated, dataset)) = sidecar(path)? {
            let length = open(&dataset).map_err(|cause| about(&dataset, cause))?.metadata()?.len();
            return Ok(Self::placed(Some(FileFormat::Sigmf), stated, name, dataset, 0..length));
        }
        let (file, mut head) = (open(path)?, Vec::new());
        (&file).take(SDRIQ_HEADER_BYTES).read_to_end(&mut head)?;
        let (length, extension) = (file.metadata()?.len(), path.extension().unwrap_or_default().to_string_lossy());
        let whole = |container, storage, (stated, bytes), name| {
            Ok(Self {
                container: Some(container),
                stated,
                name,
                location: Location { path: path.into(), storage },
                bytes,
            })
        };
        let is_meant = |meant, extension| format.map_or(has_extension(path, extension), |format| format == meant);
        if is_wav(&head) {
            whole(FileFormat::Wav, Storage::Wav, read_wav(file, name.time.and_then(NamedTime::utc))?, name)
        } else if is_flac(&head) {
            whole(FileFormat::Flac, Storage::Flac, read_flac(head.chain(file))?, name)
        } else if let Some(stated) = read_sdriq(&head) {
            Ok(Self::placed(Some(FileFormat::Sdriq), stated, name, path.into(), SDRIQ_HEADER_BYTES..length))
        } else if let Some(kind) = foreign_kind(&head, &extension) {
            Err(io::Error::new(io::ErrorKind::Unsupported, format!("it is {kind}")))
        } else if has_extension(path, ARCHIVE_EXTENSION) {
            let (stated, range) = archive(File::open(path)?)?;
            Ok(Self::placed(Some(FileFormat::Sigmf), stated, name, path.into(), range))
        } else if is_meant(FileFormat::Wav, "wav") {
            Err(io::Error::other("it does not start with a WAV header"))
        } else if is_meant(FileFormat::Flac, "flac") {
            Err(io::Error::new(io::ErrorKind::InvalidData, "it does not start with a FLAC header"))
        } else if is_meant(FileFormat::Sdriq, "sdriq") {
            Err(io::Error::new(io::ErrorKind::InvalidData, "its SDRangel header is missing or damaged"))
        } else if is_meant(FileFormat::Sigmf, DATA_EXTENSION) {
            Err(io::Error::other(format!(
                "its metadata, {}, is missing",
                path.with_extension(META_EXTENSION).display()
            )))
        } else {
            Ok(Self::placed(None, Stated::default(), name, path.into(), 0..length))
        }
    }

    fn placed(container: Option<FileFormat>, stated: Stated, name: Name, path: PathBuf, range: Range<u64>) -> Self {
        let bytes = (range.end - range.start).saturating_sub(stated.trailing_bytes);
        Self {
            container,
            stated,
            name,
            location: Location { path, storage: Storage::Bytes(range.start..range.start + bytes) },
            bytes,
        }
    }
}

/// Every file that reading `path` takes.
pub fn files(path: &Path) -> Vec<PathBuf> {
    match sidecar(path) {
        Ok(Some((_, dataset))) => vec![metadata_path(path), dataset],
        _ => vec![path.into()],
    }
}

/// A pair may be named by either file, or by what their names share.
fn metadata_path(path: &Path) -> PathBuf {
    if path.exists() || has_extension(path, META_EXTENSION) || has_extension(path, DATA_EXTENSION) {
        path.with_extension(META_EXTENSION)
    } else {
        format!("{}.{META_EXTENSION}", path.display()).into()
    }
}

/// The SigMF metadata beside `path` and the dataset that it describes, unless that is some other file.
fn sidecar(path: &Path) -> io::Result<Option<(Stated, PathBuf)>> {
    let metadata = metadata_path(path);
    if !metadata.is_file() {
        return Ok(None);
    }
    let stated = metadata_from(File::open(&metadata)?)?;
    let dataset = match &stated.dataset {
        Some(name) => metadata.with_file_name(Path::new(name).file_name().unwrap_or_default()),
        None => metadata.with_extension(DATA_EXTENSION),
    };
    Ok((path == metadata || path == dataset || !path.exists()).then_some((stated, dataset)))
}

/// A tar file that holds one pair.
fn archive(file: File) -> io::Result<(Stated, Range<u64>)> {
    let (mut stated, mut ranges, length) = (None, Vec::new(), file.metadata()?.len());
    for entry in tar::Archive::new(file).entries_with_seek()? {
        let entry = entry.map_err(|_| io::Error::other("it is not a tar file, as a SigMF archive is"))?;
        let (path, start) = (entry.path()?.into_owned(), entry.raw_file_position());
        // macOS adds a hidden twin of each file.
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._")) {
            continue;
        } else if has_extension(&path, DATA_EXTENSION) {
            ranges.push(start..start.saturating_add(entry.size()).min(length));
        } else if has_extension(&path, META_EXTENSION) {
            stated = Some(metadata_from(entry)?);
        }
    }
    match (stated, &ranges[..]) {
        (Some(stated), [range]) => Ok((stated, range.clone())),
        _ => Err(io::Error::other("it does not hold exactly one recording; unpack it with tar, and name one")),
    }
}

fn metadata_from(input: impl Read) -> io::Result<Stated> {
    let mut json = Vec::new();
    if input.take(MOST_METADATA_BYTES + 1).read_to_end(&mut json)? as u64 > MOST_METADATA_BYTES {
        return Err(io::Error::other(format!("its metadata is over {} MiB", MOST_METADATA_BYTES >> 20)));
    }
    read_sigmf(&json)
}

fn open(path: &Path) -> io::Result<File> {
    // Opening a pipe would wait for its writer.
    if path.metadata()?.is_file() { File::open(path) } else { Err(io::Error::other("not a regular file")) }
}

fn about(path: &Path, cause: io::Error) -> io::Error {
    io::Error::other(format!("{}: {cause}", path.display()))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
