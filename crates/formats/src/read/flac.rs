//! FLAC, as the samples that a WAV file would hold.

use std::io::{self, Cursor, Read};

use claxon::{FlacReader, FlacReaderOptions};
use ozyd_dsp::Hz;

use super::{Number, SampleType, Stated, invalid, receivers_in};

pub fn is_flac(head: &[u8]) -> bool {
    head.starts_with(b"fLaC")
}

/// What the file states, and how many bytes of samples it holds. Only decoding it all shows how much of it is whole.
pub fn read_flac(input: impl Read) -> io::Result<(Stated, u64)> {
    let mut flac = Flac::new(input)?;
    let info = flac.reader.streaminfo();
    let mut stated = Stated {
        sample: Some(SampleType::little_endian(info.channels > 1, Number::Signed, flac.width())),
        receivers: Some(receivers_in(info.channels as usize)?),
        rate: Some(Hz::new(info.sample_rate.into())),
        ..Stated::default()
    };
    let mut bytes = 0;
    let ending = loop {
        match flac.next_block() {
            Ok(0) => break Ok(()),
            Ok(length) => bytes += length as u64,
            Err(cause) if bytes == 0 => return Err(cause),
            Err(cause) => break Err(cause),
        }
    };
    let samples = bytes / (u64::from(info.channels) * flac.width() as u64);
    // A tag may follow the last sample.
    if info.samples.map_or(ending.is_err(), |stated| samples < stated) {
        let seconds = |samples: u64| format!("{:.3} s", samples as f64 / f64::from(info.sample_rate));
        let (whole, of_all) =
            (seconds(samples), info.samples.map_or(String::new(), |all| format!(" of {}", seconds(all))));
        stated.repairs.push(format!("it is damaged or cut short, so only the first {whole}{of_all} are read"));
    }
    Ok((stated, bytes))
}

/// Reads as little-endian integers, with the channels interleaved.
pub struct Flac<R: Read> {
    reader: FlacReader<R>,
    block: Cursor<Vec<u8>>,
}

impl<R: Read> Flac<R> {
    pub fn new(input: R) -> io::Result<Self> {
        let options = FlacReaderOptions { metadata_only: false, read_vorbis_comment: false };
        Ok(Self { reader: FlacReader::new_ext(input, options).map_err(undecodable)?, block: Cursor::default() })
    }

    fn width(&self) -> usize {
        self.reader.streaminfo().bits_per_sample.div_ceil(8) as usize
    }

    /// Returns its length in bytes, which is 0 at the end.
    fn next_block(&mut self) -> io::Result<usize> {
        let (info, width) = (self.reader.streaminfo(), self.width());
        let Some(block) = self.reader.blocks().read_next_or_eof(Vec::new()).map_err(undecodable)? else { return Ok(0) };
        if block.channels() != info.channels {
            return Err(invalid("its format changes part of the way through"));
        }
        let mut bytes = Vec::with_capacity(block.len() as usize * width);
        for sample in 0..block.duration() {
            for channel in 0..info.channels {
                bytes
                    .extend(&(block.sample(channel, sample) << (32 - info.bits_per_sample)).to_le_bytes()[4 - width..]);
            }
        }
        self.block = Cursor::new(bytes);
        Ok(self.block.get_ref().len())
    }
}

impl<R: Read> Read for Flac<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.block.position() == self.block.get_ref().len() as u64 {
            self.next_block()?;
        }
        self.block.read(buffer)
    }
}

fn undecodable(cause: claxon::Error) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, format!("its FLAC cannot be decoded: {cause}"))
}
