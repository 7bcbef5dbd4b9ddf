//! A recording's samples as one stream of bytes, wherever they lie in its file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use ozyd_formats::read::Chunks;

#[derive(Clone)]
pub struct Location {
    pub path: PathBuf,
    /// `None` is every `data` chunk of a WAV file.
    pub range: Option<Range<u64>>,
}

impl Location {
    pub fn open(&self) -> io::Result<Samples> {
        let mut file = File::open(&self.path)?;
        let Some(range) = &self.range else {
            return Ok(Samples { run: file.take(0), chunks: Some(Chunks::new(File::open(&self.path)?)?) });
        };
        file.seek(SeekFrom::Start(range.start))?;
        Ok(Samples { run: file.take(range.end - range.start), chunks: None })
    }
}

pub struct Samples {
    run: io::Take<File>,
    chunks: Option<Chunks<File>>,
}

impl Samples {
    /// Replaces `bytes` with the next `length`, or as many as are left.
    pub fn fill(&mut self, bytes: &mut Vec<u8>, length: u64) -> io::Result<()> {
        bytes.clear();
        self.take(length).read_to_end(bytes).map(drop)
    }
}

impl Read for Samples {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.run.limit() == 0 {
            let Some(next) = self.chunks.as_mut().map_or(Ok(None), Chunks::next_samples)? else { return Ok(0) };
            self.run.get_mut().seek(SeekFrom::Start(next.start))?;
            self.run.set_limit(next.end - next.start);
        }
        self.run.read(buffer)
    }
}
