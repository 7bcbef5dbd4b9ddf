//! Writes one stream's frames to files. All of this may block.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use tracing::{info, warn};

use super::create::{IfExists, create};
use super::{Contents, Settings, csv};
use crate::Tally;
use crate::frame::{self, Flags, Frame};

pub struct Recorder {
    name: String,
    settings: Settings,
    if_exists: IfExists,
    open: Option<OpenFile>,
    missed: Tally,
}

struct OpenFile {
    writer: BufWriter<File>,
    path: PathBuf,
    next_index: u64,
    scale: f32,
}

impl Recorder {
    pub fn new(name: String, settings: Settings, if_exists: IfExists) -> Self {
        Self { name, settings, if_exists, open: None, missed: Tally::default() }
    }

    /// After an error the file is given up, and the next frames start another.
    pub fn write(&mut self, frames: &[u8]) -> io::Result<()> {
        let mut open = self.open.take();
        for (frame, _) in frame::split(frames) {
            // Nothing is recorded in an outage, and bare samples cannot show the jump.
            let jumps = |file: &mut OpenFile| {
                let bare = self.settings.contents != Contents::Csv;
                bare && frame.header.index != file.next_index && !frame.header.flags.contains(Flags::MISSED)
            };
            open.take_if(jumps).as_mut().map_or(Ok(()), OpenFile::flush)?;
            let file = match &mut open {
                Some(file) => file,
                None => open.insert(self.start_file(&frame)?),
            };
            self.append(file, &frame).map_err(|error| naming(&file.path, error))?;
        }
        open.as_mut().map_or(Ok(()), OpenFile::flush)?;
        self.open = open;
        Ok(())
    }

    fn start_file(&mut self, first: &Frame) -> io::Result<OpenFile> {
        let path = self.settings.path.at(first.header.utc);
        let (file, path) = create(&path, self.if_exists).map_err(|error| naming(&path, error))?;
        // A later file must not replace this one.
        self.if_exists = IfExists::Renumber;
        info!("{}: writing {}", self.name, path.display());
        Ok(OpenFile { writer: BufWriter::new(file), path, next_index: first.header.index, scale: 1.0 })
    }

    fn append(&mut self, file: &mut OpenFile, frame: &Frame) -> io::Result<()> {
        let (header, name) = (&frame.header, &self.name);
        let missed = if header.flags.contains(Flags::MISSED) { header.index - file.next_index } else { 0 };
        if self.settings.contents == Contents::Csv {
            if let Some(sum) = self.missed.add(missed, Instant::now()) {
                warn!("{name}: the disk is too slow, so {} lacks {sum} rows", file.path.display());
            }
            file.next_index = header.index + 1;
            return csv::write(frame, &mut file.writer);
        }

        if let Some(sum) = self.missed.add(missed, Instant::now()) {
            warn!("{name}: the disk is too slow, so {} has zeros for {sum} samples", file.path.display());
        }
        if header.scale != file.scale {
            let (path, dbfs) = (file.path.display(), 20.0 * header.scale.log10());
            info!("{name}: from {}, one step in {path} is {dbfs:.2} dBFS", header.utc);
        }
        let mut silence = io::repeat(header.format.silence()).take(missed * header.format.sample_bytes() as u64);
        if missed > 0 {
            io::copy(&mut silence, &mut file.writer)?;
        }
        (file.next_index, file.scale) = (header.index + frame.samples() as u64, header.scale);
        file.writer.write_all(frame.payload)
    }
}

impl OpenFile {
    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| naming(&self.path, error))
    }
}

pub fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use super::*;
    use crate::encoder::Encoder;
    use crate::file::PathTemplate;
    use crate::{Chunk, Format, Shape, Stream};

    fn record(folder: &Path, shape: Shape, contents: Contents, chunks: &[Chunk]) {
        let (stream, mut frames) = (Stream::example(shape), Vec::new());
        let mut encoder = Encoder::new(&stream, contents.format(), 8);
        for chunk in chunks {
            encoder.encode(&stream, chunk, &mut frames);
        }
        let settings = Settings { path: PathTemplate::new(folder, "new/%H%M%S", &stream).unwrap(), contents };
        Recorder::new(stream.name, settings, IfExists::Refuse).write(&frames).unwrap();
    }

    #[test]
    fn what_the_disk_missed_becomes_zeros_and_an_outage_starts_a_new_file() {
        let folder = tempfile::tempdir().unwrap();
        let after_lapse = Chunk { flags: Flags::MISSED, ..Chunk::example(12, &[3.0, 4.0]) };
        let chunks = [Chunk::example(10, &[1.0, 2.0]), after_lapse, Chunk::example(1 << 40, &[5.0, 6.0])];
        record(folder.path(), Shape::Iq { fixed_gain: false }, Contents::Samples(Format::Cf32), &chunks);
        let read = |name| Format::Cf32.numbers(&fs::read(folder.path().join(name)).unwrap()).collect::<Vec<_>>();
        assert_eq!(read("new/030405"), [1.0, 2.0, 0.0, 0.0, 3.0, 4.0]);
        assert_eq!(read("new/2_030405"), [5.0, 6.0]);
    }

    #[test]
    fn a_row_has_the_columns_of_rtl_power() {
        let folder = tempfile::tempdir().unwrap();
        let shape = Shape::Spectrum { bins: 4, interval: Duration::from_secs(2) };
        record(folder.path(), shape, Contents::Csv, &[Chunk::example(0, &[-100.0, -3.014, 0.0, -99.5])]);
        assert_eq!(
            fs::read_to_string(folder.path().join("new/030405")).unwrap(),
            "2026-01-02, 03:04:05, 7074000, 7086000, 3000, 24000, -100.00, -3.01, 0.00, -99.50\n"
        );
    }
}
