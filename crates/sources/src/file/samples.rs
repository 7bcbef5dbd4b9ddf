//! A recording's samples as one stream of bytes, wherever they lie in its file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use ozyd_formats::read::{Flac, RiffChunks};

#[derive(Clone)]
pub struct Location {
    pub path: PathBuf,
    pub storage: Storage,
}

#[derive(Clone)]
pub enum Storage {
    Bytes(Range<u64>),
    /// Every `data` chunk.
    Wav,
    Flac,
}

impl Location {
    /// Only these of its `bytes`.
    pub fn open(&self, bytes: &Range<u64>) -> io::Result<Samples> {
        let (mut file, mut skipped) = (File::open(&self.path)?, 0);
        let all: Box<dyn Read> = match &self.storage {
            Storage::Bytes(range) => {
                skipped = bytes.start;
                file.seek(SeekFrom::Start(range.start + skipped))?;
                Box::new(file)
            }
            Storage::Wav => {
                Box::new(DataChunks { run: file.take(0), chunks: RiffChunks::new(File::open(&self.path)?)? })
            }
            Storage::Flac => Box::new(Flac::new(file)?),
        };
        let mut samples = Samples(Box::new(all.take(bytes.end - skipped)));
        samples.skip(bytes.start - skipped)?;
        Ok(samples)
    }
}

pub struct Samples(Box<dyn Read>);

impl Samples {
    /// Replaces `bytes` with the next `length`, or as many as are left.
    pub fn fill(&mut self, bytes: &mut Vec<u8>, length: u64) -> io::Result<()> {
        bytes.clear();
        self.0.by_ref().take(length).read_to_end(bytes).map(drop)
    }

    pub fn skip(&mut self, length: u64) -> io::Result<()> {
        io::copy(&mut self.0.by_ref().take(length), &mut io::sink()).map(drop)
    }
}

struct DataChunks {
    run: io::Take<File>,
    chunks: RiffChunks<File>,
}

impl Read for DataChunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.run.limit() == 0 {
            let Some(next) = self.chunks.next_samples()? else { return Ok(0) };
            self.run.get_mut().seek(SeekFrom::Start(next.start))?;
            self.run.set_limit(next.end - next.start);
        }
        self.run.read(buffer)
    }
}
