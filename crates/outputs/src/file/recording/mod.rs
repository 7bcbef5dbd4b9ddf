//! One recording while it is written: its samples, and its metadata.

mod reopen;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ozyd_dsp::Hz;
use ozyd_formats::sigmf::DATA_EXTENSION;

use super::Contents;
use super::create::{IfExists, create, replace};
use super::notes::Notes;
use super::picture::Picture;
use super::run::{Position, RecordedStream, Run};
use super::samples::{SampleFile, wav_header};
use super::slots::Slot;
use crate::disk::{check_free, check_space, naming};

const SMALL_BUFFER_BYTES: usize = 100 << 10;
/// The most that is gathered for one write. Silence of this length is left as a hole.
const WRITE_BYTES: u64 = 1 << 20;

pub struct Recording {
    pub path: PathBuf,
    /// That of the samples first.
    pub files: Vec<PathBuf>,
    pub slot: Option<Slot>,
    pub start: Timestamp,
    pub frequency: Hz,
    /// Those that are not yet saved included.
    pub samples: u64,
    /// Where the sample after the last that is on the disk lies, and the one after all.
    pub saved_end: Position,
    end: Position,
    body: Body,
    unsaved: Vec<u8>,
    /// The bytes of silence that follow `unsaved`.
    unsaved_silence: u64,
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
            saved_end: first.start(),
            end: first.start(),
            unsaved: Vec::new(),
            unsaved_silence: 0,
            notes: notes.map(Notes::new),
            notes_changed: false,
        })
    }

    pub fn has_metadata(&self) -> bool {
        self.notes.is_some()
    }

    /// Says whether a later life of the output may go on with it. Only a picture needs more in its file for that.
    pub fn set_resumable(&mut self, is_resumable: bool) {
        if let Body::Picture(picture) = &mut self.body {
            picture.set_resumable(is_resumable);
        }
    }

    /// A slot never is, since it must stay one file.
    pub fn is_full(&self) -> bool {
        self.slot.is_none() && self.notes.as_ref().is_some_and(Notes::is_full)
    }

    pub fn saved_bytes(&self) -> u64 {
        match &self.body {
            Body::Samples(file) => file.bytes,
            Body::Picture(picture) => picture.bytes,
        }
    }

    /// Whether it must be saved before more is added.
    pub fn is_due(&self) -> bool {
        self.unsaved_bytes() >= WRITE_BYTES
    }

    fn unsaved_bytes(&self) -> u64 {
        self.unsaved.len() as u64 + self.unsaved_silence
    }

    pub fn add(&mut self, run: &Run, track: &RecordedStream) {
        if let Some(notes) = &mut self.notes {
            if self.slot.is_some() && notes.is_full() {
                notes.condense(track);
            }
            self.notes_changed |= notes.add(self.samples, run, track);
        }
        let (units, unit_bytes) = (run.samples / track.unit_samples, track.silence.len() as u64);
        if !run.bytes.is_empty() {
            self.unsaved.extend_from_slice(run.bytes);
        } else if units * unit_bytes < WRITE_BYTES {
            self.unsaved.extend(track.silence.repeat(units as usize));
        } else {
            self.unsaved_silence = units * unit_bytes;
        }
        (self.samples, self.end) = (self.samples + run.samples, run.start().after(run.samples, track));
    }

    /// Fails if the disk has less than `least_bytes` free, or the file has gone. A picture is made anew each time.
    pub fn check(&self, least_bytes: u64) -> io::Result<()> {
        match &self.body {
            Body::Samples(file) => check_free(&self.path, file.room(), least_bytes),
            Body::Picture(_) => check_space(&self.path, least_bytes),
        }
    }

    /// A picture may wait until it `is_whole`. Returns whether another file took this one's place.
    pub fn save(&mut self, is_whole: bool, track: &RecordedStream) -> io::Result<bool> {
        self.write(is_whole, track).map_err(|error| naming(&self.path, error))
    }

    /// See [`SampleFile::make_room`].
    pub fn make_room(&mut self) -> io::Result<bool> {
        let more = self.unsaved_bytes();
        let Body::Samples(file) = &mut self.body else { return Ok(false) };
        file.make_room(more).map_err(|error| naming(&self.path, error))
    }

    fn write(&mut self, is_whole: bool, track: &RecordedStream) -> io::Result<bool> {
        let file = match &mut self.body {
            Body::Samples(file) => file,
            Body::Picture(picture) => {
                picture.add(&std::mem::take(&mut self.unsaved));
                self.saved_end = self.end;
                return picture.save(is_whole);
            }
        };
        let none = Default::default();
        let metadata = self.notes.as_ref().map_or(&none, |notes| &notes.metadata);
        // The metadata goes first, so that no sample is ever on the disk without its scale and its marks.
        if let Some(apart) = self.files.get(1).filter(|_| self.notes_changed) {
            replace(apart, |file| file.write_all(&metadata.to_json()))?;
        }
        if !self.unsaved.is_empty() || self.unsaved_silence > 0 {
            file.append(&self.unsaved, self.unsaved_silence, metadata, self.notes_changed)?;
        }
        (self.saved_end, self.unsaved_silence) = (self.end, 0);
        self.unsaved.clear();
        // Thousands of slow streams then pass the same warm memory on. A large buffer is too dear to get anew.
        if self.unsaved.capacity() < SMALL_BUFFER_BYTES {
            self.unsaved = Vec::new();
        }
        self.notes_changed = false;
        file.fill_holes(track.silence.first().copied().unwrap_or_default(), is_whole).map(|()| false)
    }
}
