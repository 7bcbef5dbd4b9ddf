//! Walks a WAV file's chunks, believing the length of its samples only where the file bears it out.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use super::{field, invalid};
use crate::wav::METADATA_ID;

const HEADER_BYTES: u64 = 8;
/// `RIFF`, a length and `WAVE`.
const FILE_HEADER_BYTES: u64 = 12;
/// Samples do not spell these by chance, so they mark a chunk even if it is cut short.
const WELL_KNOWN: [&[u8; 4]; 8] = [b"data", b"kiwi", b"auxi", b"rcvr", b"LIST", b"fmt ", b"RIFF", &METADATA_ID];
/// How much of a crashed file's end is searched for ozyd's own chunk.
const TAIL_BYTES: u64 = 4 << 20;
/// Lengths that no file which holds under a thousandth of them can have had. Larger ones stand for "not known yet".
const ABSURD_BYTES: Range<u64> = 1_000_000_000_000..1 << 62;

pub(super) struct RiffChunk {
    pub id: [u8; 4],
    /// Never past the end of the file.
    pub body: Range<u64>,
    /// Its header gave another length.
    pub misstated: bool,
}

pub struct RiffChunks<R> {
    input: BufReader<R>,
    position: u64,
    length: u64,
    next: u64,
    /// RF64 states the length of the samples here instead.
    ds64_data_bytes: Option<u64>,
}

impl<R: Read + Seek> RiffChunks<R> {
    pub fn new(mut input: R) -> io::Result<Self> {
        let length = input.seek(SeekFrom::End(0))?;
        Ok(Self {
            input: BufReader::new(input),
            position: length,
            length,
            next: FILE_HEADER_BYTES,
            ds64_data_bytes: None,
        })
    }

    /// Where the next run of samples lies.
    pub fn next_samples(&mut self) -> io::Result<Option<Range<u64>>> {
        while let Some(chunk) = self.next_chunk()? {
            if &chunk.id == b"data" {
                return Ok(Some(chunk.body));
            }
        }
        Ok(None)
    }

    pub(super) fn next_chunk(&mut self) -> io::Result<Option<RiffChunk>> {
        let Some((id, size)) = self.header(self.next)? else { return Ok(None) };
        let start = self.next + HEADER_BYTES;
        let stated_end = start.saturating_add(match &id {
            b"data" if size == u64::from(u32::MAX) => self.ds64_data_bytes.unwrap_or(size),
            // A second file, joined on.
            b"RIFF" => FILE_HEADER_BYTES - HEADER_BYTES,
            _ => size,
        });
        if ABSURD_BYTES.contains(&stated_end) && stated_end / 1000 > self.length {
            let terabytes = stated_end as f64 / 1e12;
            return Err(invalid(format!("its header claims {terabytes:.1} TB, but it has only {} bytes", self.length)));
        }
        let end = if &id == b"data" { self.end_of_samples(stated_end)? } else { stated_end.min(self.length) };
        if &id == b"data"
            && end > stated_end
            && end == self.length
            && let Some(metadata) = self.last_metadata(stated_end)?
        {
            // ozyd died between moving its chunk and mending the header. What lies between may not be samples.
            self.next = metadata;
            return Ok(Some(RiffChunk { id, body: start..stated_end, misstated: false }));
        }
        if &id == b"ds64" {
            self.ds64_data_bytes = field(&self.read(start..end, 16)?, 8).map(u64::from_le_bytes);
        }
        // An odd length calls for a byte of padding, which some writers leave out.
        let padded = (end - start) % 2 == 1 && self.read(end..self.length, 1)? == [0];
        self.next = end + u64::from(padded);
        Ok(Some(RiffChunk { id, body: start..end, misstated: end != stated_end }))
    }

    /// Up to `limit` bytes from the start of `range`.
    pub(super) fn read(&mut self, range: Range<u64>, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; range.end.saturating_sub(range.start).min(limit) as usize];
        self.input.seek_relative(range.start as i64 - self.position as i64)?;
        self.input.read_exact(&mut bytes)?;
        self.position = range.start + bytes.len() as u64;
        Ok(bytes)
    }

    fn header(&mut self, offset: u64) -> io::Result<Option<([u8; 4], u64)>> {
        let bytes = self.read(offset.min(self.length)..self.length, HEADER_BYTES)?;
        let id = field(&bytes, 0).filter(|id| id.iter().all(|&byte| byte.is_ascii_graphic() || byte == b' '));
        Ok(id.zip(field(&bytes, 4).map(|size| u32::from_le_bytes(size).into())))
    }

    /// Where ozyd's own chunk starts, if one after `offset` ends exactly where the file does.
    fn last_metadata(&mut self, offset: u64) -> io::Result<Option<u64>> {
        let tail = self.read(offset.max(self.length.saturating_sub(TAIL_BYTES))..self.length, TAIL_BYTES)?;
        let mut headers = tail.windows(HEADER_BYTES as usize).rev().zip(0u32..);
        let found = headers.find(|(header, size)| header[..4] == METADATA_ID && header[4..] == size.to_le_bytes());
        Ok(found.map(|(_, size)| self.length - HEADER_BYTES - u64::from(size)))
    }

    /// A crash leaves a length too short or too long, and past 4 GiB one wraps. Unless a chunk or the end of the
    /// file follows, the samples go on to the end.
    fn end_of_samples(&mut self, stated_end: u64) -> io::Result<u64> {
        let mut end = stated_end;
        while end <= self.length {
            if self.is_boundary(end, 2)? {
                return Ok(end);
            }
            end += 1 << 32;
        }
        Ok(self.length)
    }

    /// Whether, after any padding, the file ends here or a chunk begins. An unknown one must lead to another
    /// boundary, `depth` times over.
    fn is_boundary(&mut self, offset: u64, depth: u32) -> io::Result<bool> {
        if offset > self.length {
            return Ok(false);
        }
        let offset = offset + u64::from(offset % 2 == 1 && self.read(offset..self.length, 1)? == [0]);
        match self.header(offset)? {
            None => Ok(offset == self.length),
            Some((id, _)) if depth == 0 || WELL_KNOWN.contains(&&id) => Ok(true),
            Some((_, size)) => self.is_boundary(offset + HEADER_BYTES + size, depth - 1),
        }
    }
}
