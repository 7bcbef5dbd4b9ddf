//! One recording while it is written: its samples, and its metadata.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_formats::sigmf::DATA_EXTENSION;

use super::Contents;
use super::create::{IfExists, create, replace};
use super::notes::Notes;
use super::picture::Picture;
use super::run::{RecordedStream, Run};
use super::samples::{SampleFile, wav_header};
use super::slots::Slot;
use crate::disk::{check_free, check_space, naming};

const SMALL_BUFFER_BYTES: usize = 100 << 10;

pub struct Recording {
    pub path: PathBuf,
    /// That of the samples first.
    pub files: Vec<PathBuf>,
    pub slot: Option<Slot>,
    pub start: Timestamp,
    pub frequency: Hz,
    /// Those that are not yet saved included.
    pub samples: u64,
    body: Body,
    unsaved: Vec<u8>,
    /// `None` for a format without metadata.
    notes: Option<Notes>,
    notes_changed: bool,
}

enum Body {
    Samples(SampleFile),
    Picture(Picture),
}

impl Recording {
    pub fn create(
        path: &Path,
        contents: Contents,
        if_exists: IfExists,
        slot: Option<Slot>,
        first: &Run,
        track: &RecordedStream,
    ) -> io::Result<Self> {
        // Drawing takes a while, in which a viewer must not find an empty file.
        let drawn = (contents == Contents::Png).then(|| Picture::of_first(&track.owner, first.bytes)).transpose()?;
        let (mut file, path) = create(path, contents, if_exists).map_err(|error| naming(path, error))?;
        let (files, mut metadata) = (contents.files(&path), track.metadata.clone());
        if files.len() > 1 && files[0].extension().is_none_or(|extension| extension != DATA_EXTENSION) {
            metadata.global.dataset = files[0].file_name().map(|name| name.to_string_lossy().into());
        }
        let (wav, notes) = match contents {
            Contents::Wav(format) => (Some(wav_header(format, track.samples_per_second as u32)), Some(metadata)),
            Contents::Sigmf(_) | Contents::Frames => (None, Some(metadata)),
            Contents::Samples(_) | Contents::Csv | Contents::Png => (None, None),
        };
        let body = match drawn {
            Some(png) => {
                // The first save meets the same failure, and clears up after it.
                file.write_all(&png).ok();
                Body::Picture(Picture::new(&track.owner, path.clone()))
            }
            None => Body::Samples(SampleFile::new(file, files[0].clone(), wav)),
        };
        Ok(Self {
            body,
            path,
            files,
            slot,
            start: first.utc,
            frequency: first.frequency,
            samples: 0,
            unsaved: Vec::new(),
            notes: notes.map(Notes::new),
            notes_changed: false,
        })
    }

    pub fn has_metadata(&self) -> bool {
        self.notes.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.notes.as_ref().is_some_and(Notes::is_full)
    }

    pub fn saved_bytes(&self) -> u64 {
        match &self.body {
            Body::Samples(file) => file.bytes,
            Body::Picture(picture) => picture.bytes,
        }
    }

    pub fn unsaved_bytes(&self) -> usize {
        self.unsaved.len()
    }

    pub fn add(&mut self, run: &Run, track: &RecordedStream) {
        self.notes_changed |= self.notes.as_mut().is_some_and(|notes| notes.add(self.samples, run, track));
        self.unsaved.extend_from_slice(run.bytes);
        self.samples += run.samples;
    }

    /// Fails if the disk has less than `least_bytes` free, or the file has gone. A picture is made anew each time.
    pub fn check(&self, least_bytes: u64) -> io::Result<()> {
        match &self.body {
            Body::Samples(file) => check_free(&self.path, file.room(), least_bytes),
            Body::Picture(_) => check_space(&self.path, least_bytes),
        }
    }

    /// A picture may wait until it `is_whole`. Returns whether another file took this one's place.
    pub fn save(&mut self, is_whole: bool) -> io::Result<bool> {
        self.write(is_whole).map_err(|error| naming(&self.path, error))
    }

    /// See [`SampleFile::make_room`].
    pub fn make_room(&mut self) -> io::Result<bool> {
        let Body::Samples(file) = &mut self.body else { return Ok(false) };
        file.make_room().map_err(|error| naming(&self.path, error))
    }

    fn write(&mut self, is_whole: bool) -> io::Result<bool> {
        let file = match &mut self.body {
            Body::Samples(file) => file,
            Body::Picture(picture) => {
                picture.add(&std::mem::take(&mut self.unsaved));
                return picture.save(is_whole);
            }
        };
        let none = Default::default();
        let metadata = self.notes.as_ref().map_or(&none, |notes| &notes.metadata);
        // The metadata goes first, so that no sample is ever on the disk without its scale and its marks.
        if let Some(apart) = self.files.get(1).filter(|_| self.notes_changed) {
            replace(apart, |file| file.write_all(&metadata.to_json()))?;
        }
        if !self.unsaved.is_empty() {
            file.append(&self.unsaved, metadata, self.notes_changed)?;
        }
        self.unsaved.clear();
        // Thousands of slow streams then pass the same warm memory on. A large buffer is too dear to get anew.
        if self.unsaved.capacity() < SMALL_BUFFER_BYTES {
            self.unsaved = Vec::new();
        }
        self.notes_changed = false;
        Ok(false)
    }
}
