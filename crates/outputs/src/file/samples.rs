//! The file that holds a recording's samples. It is fit to be read after every write, and after a failed one.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use ozyd_formats::sigmf::Metadata;
use ozyd_formats::wav::{self, Coding, SizeLimit, WavHeader};

use super::create::replace;
use crate::disk::free_of;
use ozyd_protocols::Format;

/// A WAV file trades its plain header for one that can pass 4 GiB at this size, while the copy is still quick.
const SMALL_WAV_BYTES: u64 = 64 << 20;

pub struct SampleFile {
    file: File,
    path: PathBuf,
    /// Of samples, safely written.
    pub bytes: u64,
    wav: Option<Wav>,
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
        Self { file, path, bytes: 0, wav: wav.map(|header| Wav { header, trailer: Vec::new() }) }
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

    /// All of `samples` or none. `is_news` says whether `metadata` has changed since the last time.
    pub fn append(&mut self, samples: &[u8], metadata: &Metadata, is_news: bool) -> io::Result<()> {
        let appended = match &mut self.wav {
            Some(wav) => wav.append(&self.file, self.bytes, samples, metadata, is_news),
            None => self.file.write_all(samples),
        };
        appended.inspect_err(|_| drop(self.take_back()))?;
        self.bytes += samples.len() as u64;
        Ok(())
    }

    /// Gives a WAV file that is no longer small its larger header. Returns whether another file took its place.
    pub fn make_room(&mut self) -> io::Result<bool> {
        let is_due = |wav: &&mut Wav| !wav.header.is_unlimited() && self.bytes > SMALL_WAV_BYTES;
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
        self.file.write_all_at(&wav.trailer, end)
    }
}

impl Wav {
    /// In an order that leaves samples and metadata readable, whichever write is the last.
    fn append(
        &mut self,
        file: &File,
        written: u64,
        samples: &[u8],
        metadata: &Metadata,
        is_news: bool,
    ) -> io::Result<()> {
        let (start, total) = (self.header.bytes(), written + samples.len() as u64);
        // An odd length takes a byte of padding, which is part of the trailer.
        let new = (is_news || written % 2 != total % 2).then(|| wav::trailer(total, metadata));
        let trailer = new.as_ref().unwrap_or(&self.trailer);
        file.write_all_at(trailer, start + total)?;
        file.write_all_at(samples, start + written)?;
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
                file.append(&[1; 4000], &metadata, true).unwrap();
                let (written, mut start) = (File::open(&path).unwrap(), [0; 16]);
                written.read_exact_at(&mut start, 0).unwrap();
                let (stated, bytes) = read_wav(written, None).unwrap();
                assert!(start.starts_with(magic) && start.ends_with(first_chunk));
                assert_eq!((bytes, stated.repairs.len()), (file.bytes, 0));
            }
        }
    }
}
