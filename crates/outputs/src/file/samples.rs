//! The file that holds a recording's samples. It is fit to be read after every write, and after a failed one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use ozyd_formats::sigmf::Metadata;
use ozyd_formats::wav::{self, Coding, SizeLimit, WavHeader};

use super::create::replace;
use crate::disk::free_of;
use ozyd_protocols::Format;

/// A WAV file trades its plain header for one that can pass 4 GiB at this size, while the copy is still quick.
const SMALL_WAV_BYTES: u64 = 64 << 20;
/// Where silence is not zeros, a hole is filled in this much at a time, so that the stream does not wait for it.
const FILL_BYTES: u64 = 32 << 20;

pub struct SampleFile {
    file: File,
    path: PathBuf,
    /// Of samples, safely written.
    pub bytes: u64,
    wav: Option<Wav>,
    /// The holes among those bytes that have yet to be filled in.
    holes: Vec<Range<u64>>,
}

struct Wav {
    header: WavHeader,
    /// As it was last written whole.
    trailer: Vec<u8>,
}

pub fn wav_header(format: Format, rate: u32) -> WavHeader {
    let coding = match format {
        Format::Cf32 | Format::F32 => Coding::Float,
        Format::Cs16 | Format::Cu8 | Format::S16 => Coding::Integer,
        Format::Ulaw => Coding::MuLaw,
        Format::U8 => unreachable!("rows go into no WAV file"),
    };
    let (channels, bits) = (format.parts() as u16, (8 * format.sample_bytes() / format.parts()) as u16);
    WavHeader { coding, channels, bits, rate, size_limit: SizeLimit::Plain }
}

impl SampleFile {
    pub fn new(file: File, path: PathBuf, wav: Option<WavHeader>) -> Self {
        Self::holding(file, path, wav, 0)
    }

    /// One that has `bytes` of samples already. It must be [`Self::cut`] before more are appended.
    pub fn holding(file: File, path: PathBuf, wav: Option<WavHeader>, bytes: u64) -> Self {
        Self { file, path, bytes, wav: wav.map(|header| Wav { header, trailer: Vec::new() }), holes: Vec::new() }
    }

    /// Makes the file end with its samples, and a WAV file with its `metadata`.
    pub fn cut(&mut self, metadata: Option<&Metadata>) -> io::Result<()> {
        if let Some((wav, metadata)) = self.wav.as_mut().zip(metadata) {
            wav.trailer = wav::trailer(self.bytes, metadata);
        }
        self.take_back()?;
        self.file.seek(SeekFrom::End(0)).map(drop)
    }

    /// The free bytes on its disk. It fails if somebody has removed the file, and what is written would be lost.
    pub fn room(&self) -> io::Result<u64> {
        let file = self.file.metadata()?;
        // Some network file systems count no links at all.
        if file.nlink() == 0 && !self.path.exists() {
            return Err(io::Error::other("it has been removed"));
        }
        Ok(if file.is_file() { free_of(&rustix::fs::fstatvfs(&self.file)?) } else { u64::MAX })
    }

    /// All of `samples` and then `hole` bytes of zeros, or nothing. Most file systems give a hole no room and no time.
    /// `is_news` says whether `metadata` has changed since the last time.
    pub fn append(&mut self, samples: &[u8], hole: u64, metadata: &Metadata, is_news: bool) -> io::Result<()> {
        let total = self.bytes + samples.len() as u64 + hole;
        let appended = match &mut self.wav {
            Some(wav) => wav.append(&self.file, self.bytes..total, samples, metadata, is_news),
            None if hole == 0 => self.file.write_all(samples),
            None => (self.file.write_all(samples).and_then(|()| self.file.set_len(total)))
                .and_then(|()| self.file.seek(SeekFrom::End(0)).map(drop)),
        };
        appended.inspect_err(|_| drop(self.take_back()))?;
        self.holes.extend((hole > 0).then_some(total - hole..total));
        self.bytes = total;
        Ok(())
    }

    /// Writes `silence` into the holes, unless it is zero: into all of them, or else a part.
    pub fn fill_holes(&mut self, silence: u8, all: bool) -> io::Result<()> {
        self.holes.retain(|_| silence != 0);
        let (start, mut filled) = (self.wav.as_ref().map_or(0, |wav| wav.header.bytes()), 0);
        while let Some(hole) = self.holes.last_mut().filter(|_| all || filled < FILL_BYTES) {
            let bytes = (hole.end - hole.start).min(1 << 20);
            self.file.write_all_at(&vec![silence; bytes as usize], start + hole.start)?;
            (hole.start, filled) = (hole.start + bytes, filled + bytes);
            self.holes.pop_if(|hole| hole.is_empty());
        }
        Ok(())
    }

    /// Gives a WAV file its larger header if it is no longer small with `more` bytes. Returns whether another file took
    /// its place.
    pub fn make_room(&mut self, more: u64) -> io::Result<bool> {
        let is_due = |wav: &&mut Wav| !wav.header.is_unlimited() && self.bytes + more > SMALL_WAV_BYTES;
        let Some(wav) = self.wav.as_mut().filter(is_due) else { return Ok(false) };
        let (header, mut old) = (WavHeader { size_limit: SizeLimit::Unlimited, ..wav.header }, File::open(&self.path)?);
        old.seek(SeekFrom::Start(wav.header.bytes()))?;
        self.file = replace(&self.path, |new| {
            new.write_all(&header.encode(self.bytes, wav.trailer.len() as u64))?;
            io::copy(&mut old.take(self.bytes), new)?;
            new.write_all(&wav.trailer)
        })?;
        wav.header = header;
        Ok(true)
    }

    fn take_back(&self) -> io::Result<()> {
        let Some(wav) = &self.wav else { return self.file.set_len(self.bytes) };
        let end = wav.header.bytes() + self.bytes;
        self.file.set_len(end + wav.trailer.len() as u64)?;
        self.file.write_all_at(&wav.trailer, end)?;
        self.file.write_all_at(&wav.header.encode(self.bytes, wav.trailer.len() as u64), 0)
    }
}

impl Wav {
    /// In an order that leaves samples and metadata readable, whichever write is the last. `samples` start `added`.
    fn append(
        &mut self,
        file: &File,
        added: Range<u64>,
        samples: &[u8],
        metadata: &Metadata,
        is_news: bool,
    ) -> io::Result<()> {
        let (start, Range { start: written, end: total }) = (self.header.bytes(), added);
        // An odd length takes a byte of padding, which is part of the trailer.
        let new = (is_news || written % 2 != total % 2).then(|| wav::trailer(total, metadata));
        let trailer = new.as_ref().unwrap_or(&self.trailer);
        file.write_all_at(trailer, start + total)?;
        file.write_all_at(samples, start + written)?;
        // The old trailer lies where a hole begins.
        let stale = written + samples.len() as u64..total.min(written + self.trailer.len() as u64);
        if !stale.is_empty() {
            file.write_all_at(&vec![0; (stale.end - stale.start) as usize], start + stale.start)?;
        }
        file.write_all_at(&self.header.encode(total, trailer.len() as u64), 0)?;
        new.into_iter().for_each(|new| self.trailer = new);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ozyd_formats::read::read_wav;

    use super::*;

    #[test]
    fn a_wav_file_is_whole_on_both_sides_of_4_gib() {
        let (folder, metadata) = (tempfile::tempdir().unwrap(), Metadata::new("ci16_le", 48e3, "chain.a".into()));
        let path = folder.path().join("a.wav");
        for format in [Format::Cs16, Format::Cf32, Format::Ulaw] {
            let header = WavHeader { size_limit: SizeLimit::Unlimited, ..wav_header(format, 48_000) };
            let mut file = SampleFile::new(File::create(&path).unwrap(), path.clone(), Some(header));
            // A hole stands in for the earlier samples.
            file.bytes = (4 << 30) - 6000;
            for (magic, first_chunk) in [(b"RIFF", b"fmt "), (b"RF64", b"ds64")] {
                file.append(&[1; 4000], 0, &metadata, true).unwrap();
                let (written, mut start) = (File::open(&path).unwrap(), [0; 16]);
                written.read_exact_at(&mut start, 0).unwrap();
                let (stated, bytes) = read_wav(written, None).unwrap();
                assert!(start.starts_with(magic) && start.ends_with(first_chunk));
                assert_eq!((bytes, stated.repairs.len()), (file.bytes, 0));
            }
        }
    }
}
