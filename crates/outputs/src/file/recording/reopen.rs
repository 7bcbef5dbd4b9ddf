//! Opens a recording that an earlier life of its output has left, if the file is still that one.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use jiff::SignedDuration;
use ozyd_dsp::Hz;
use ozyd_formats::read::read_own_wav;
use ozyd_formats::sigmf::{DATA_EXTENSION, META_EXTENSION, Metadata};
use ozyd_formats::wav::{SizeLimit, WavHeader};

use super::{Body, Recording};
use crate::disk::naming;
use crate::file::Contents;
use crate::file::notes::Notes;
use crate::file::picture::Picture;
use crate::file::run::{RecordedStream, Run};
use crate::file::samples::{SampleFile, wav_header};
use crate::file::slots::CLOCK_ERROR;
use crate::file::unfinished::{Closed, SlotState};

/// FAT keeps a file's time no better than this.
const TIME_GRAIN: Duration = Duration::from_secs(2);
/// More than the text of any row.
const LONGEST_LINE_BYTES: u64 = 16 << 20;
/// A picture starts alike however often it is redrawn.
const PNG_SIGNATURE: &[u8] = b"\x89PNG";

impl Recording {
    /// How the recording named `path` stands, unless somebody has changed it. It may be of any kind, since the
    /// output's own may have changed.
    pub fn recognise(path: &Path, state: &SlotState) -> Option<Closed> {
        let is_metadata = path.extension().is_some_and(|extension| extension == META_EXTENSION);
        let file = File::open(if is_metadata { path.with_extension(DATA_EXTENSION) } else { path.into() }).ok()?;
        let (bytes, modified) = file.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok()?;
        if let Some(closed) = state.closed {
            let apart = modified.duration_since(closed.modified).unwrap_or_else(|early| early.duration());
            return (bytes == closed.bytes && apart <= TIME_GRAIN).then_some(closed);
        }
        let starts_with = |offset, first: &[u8]| {
            let mut found = vec![0; first.len()];
            file.read_exact_at(&mut found, offset).is_ok() && found == first
        };
        let samples_at = read_own_wav(&file).map_or(0, |(samples, _)| samples.start);
        let is_picture = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
        let is_ours = starts_with(samples_at, if is_picture { PNG_SIGNATURE } else { &state.first_bytes });
        is_ours.then_some(Closed { bytes, modified, end: state.start, run: 0, is_final: false })
    }

    /// For `next` to go on with. Nothing is changed before [`Self::cut_to_samples`].
    pub fn reopen(
        root: &Path,
        state: &SlotState,
        contents: Contents,
        next: &Run,
        track: &RecordedStream,
    ) -> Option<Self> {
        let path = root.join(&state.path);
        let (length, files) = (Self::recognise(&path, state)?.bytes, contents.files(&path));
        let file = File::options().read(true).write(true).open(&files[0]).ok()?;
        let (bytes, wav, metadata) = match contents {
            Contents::Wav(format) => {
                let ((samples, metadata), plain) =
                    (read_own_wav(&file).ok()?, wav_header(format, track.samples_per_second as u32));
                let headers = [plain, WavHeader { size_limit: SizeLimit::Unlimited, ..plain }];
                let header = headers.into_iter().find(|header| header.bytes() == samples.start)?;
                (samples.end - samples.start, Some(header), Some(metadata))
            }
            Contents::Sigmf(_) | Contents::Frames => {
                (length, None, Some(serde_json::from_slice::<Metadata>(&fs::read(&files[1]).ok()?).ok()?))
            }
            Contents::Samples(_) | Contents::Png => (length, None, None),
            Contents::Csv => (whole_lines(&file, length).ok()?, None, None),
        };
        let seconds = next.utc.duration_since(state.start.utc).as_secs_f64();
        // Rows are not counted, but taken to have come all along.
        let (bytes, samples) = match track.silence.len() as u64 {
            0 => (bytes, (seconds * track.samples_per_second).round() as u64),
            unit_bytes => (bytes - bytes % unit_bytes, bytes / unit_bytes * track.unit_samples),
        };
        let start = Some(state.start.utc.to_string());
        let notes = match metadata {
            Some(metadata) if metadata.captures.first()?.datetime != start => return None,
            Some(metadata) => Some(Notes::resume(metadata, samples)?),
            None => None,
        };
        let counted = || state.start.after(if track.silence.is_empty() { 1 } else { samples }, track);
        let by_notes = || notes.as_ref()?.position(samples, track);
        let saved_end = state.closed.map(|closed| closed.end).or_else(by_notes).unwrap_or_else(counted);
        let body = match contents {
            Contents::Png => {
                Body::Picture(Picture::resume(&track.owner, path.clone(), state.start.utc, next.index, samples)?)
            }
            _ => Body::Samples(SampleFile::holding(file, files[0].clone(), wav, bytes)),
        };
        Some(Self {
            body,
            slot: Some(state.slot),
            start: state.start.utc,
            frequency: Hz::from_microhertz(state.microhertz),
            end: saved_end,
            unsaved: Vec::new(),
            unsaved_silence: 0,
            notes_changed: notes.is_some(),
            path,
            files,
            samples,
            saved_end,
            notes,
        })
    }

    /// Drops what a crash has left of a sample or a row.
    pub fn cut_to_samples(&mut self) -> io::Result<()> {
        let Body::Samples(file) = &mut self.body else { return Ok(()) };
        file.cut(self.notes.as_ref().map(|notes| &notes.metadata)).map_err(|error| naming(&self.path, error))
    }

    /// How much too late its end may seem. Without metadata, nothing tells how far the radio's clock has drifted.
    pub fn doubt(&self, track: &RecordedStream) -> SignedDuration {
        let is_counted = self.notes.is_none() && !track.silence.is_empty();
        track.time_of(self.samples).mul_f64(if is_counted { CLOCK_ERROR } else { 0.0 })
    }

    /// `None` without metadata.
    pub fn stated_full_scale(&self) -> Option<f64> {
        self.notes.as_ref().map(Notes::full_scale)
    }
}

/// The length of a file of text without a last line that was cut short.
fn whole_lines(file: &File, length: u64) -> io::Result<u64> {
    let start = length.saturating_sub(LONGEST_LINE_BYTES);
    let mut tail = vec![0; (length - start) as usize];
    file.read_exact_at(&mut tail, start)?;
    Ok(start + tail.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last as u64 + 1))
}
