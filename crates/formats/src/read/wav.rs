//! What the chunks of a WAV or RF64 file state.

use std::io::{self, Read, Seek};
use std::ops::Range;

use jiff::Timestamp;
use ozyd_dsp::Hz;

use super::kiwi::Stamps;
use super::tuning_chunks::{read_auxi, read_dial, read_rcvr, read_xml_auxi};
use super::{MOST_METADATA_BYTES, Number, RiffChunks, SampleType, Stated, field, invalid, read_sigmf, receivers_in};
use crate::sigmf::Metadata;
use crate::wav::{Coding, METADATA_ID};

const PCM: u16 = Coding::Integer as u16;
const FLOAT: u16 = Coding::Float as u16;
const MU_LAW: u16 = Coding::MuLaw as u16;
/// The real tag then opens the GUID at byte 24.
const EXTENSIBLE: u16 = 0xfffe;
/// As much of a chunk of text as is searched.
const TEXT_BYTES: u64 = 64 << 10;

/// Whether a file that starts with `head` is one.
pub fn is_wav(head: &[u8]) -> bool {
    matches!(field(head, 0).as_ref(), Some(b"RIFF" | b"RF64" | b"BW64")) && field(head, 8) == Some(*b"WAVE")
}

#[derive(Clone, Copy, PartialEq)]
struct FormatChunk {
    sample: SampleType,
    receivers: usize,
    rate: u32,
}

/// What the file states, and how many bytes of samples it holds. `named_time` is the time in its name.
pub fn read_wav(input: impl Read + Seek, named_time: Option<Timestamp>) -> io::Result<(Stated, u64)> {
    let (mut chunks, mut stated, mut stamps) = (RiffChunks::new(input)?, Stated::default(), Stamps::default());
    let (mut format, mut first, mut is_zone_unstated, mut bytes) = (None::<FormatChunk>, None, false, 0);
    while let Some(chunk) = chunks.next_chunk()? {
        match (&chunk.id, format) {
            (b"fmt ", earlier) => {
                format = Some(read_format(&chunks.read(chunk.body, 26)?)?);
                if earlier.is_some() && earlier != format {
                    return Err(invalid("its format changes part of the way through"));
                }
            }
            (&METADATA_ID, _) => match read_sigmf(&chunks.read(chunk.body, MOST_METADATA_BYTES)?) {
                Ok(own) => (stated.captures, stated.events, stated.is_own) = (own.captures, own.events, true),
                Err(_) => {
                    stated.repairs.push("its `ozyd` chunk is damaged, so its frequency, time and scale are lost".into())
                }
            },
            (b"auxi", _) if first.is_none() => {
                let body = chunks.read(chunk.body, TEXT_BYTES)?;
                let binary = read_auxi(&body);
                (first, is_zone_unstated) = (binary.or_else(|| read_xml_auxi(&body)), binary.is_some());
            }
            (b"rcvr", _) if first.is_none() => first = Some(read_rcvr(&chunks.read(chunk.body, 12)?)),
            (b"LIST", _) => stated.dial = stated.dial.or(read_dial(&chunks.read(chunk.body, TEXT_BYTES)?)),
            (b"kiwi", Some(FormatChunk { sample, receivers, rate })) => {
                stamps.see(&chunks.read(chunk.body, 10)?, bytes / (sample.bytes() * receivers) as u64, rate.into());
            }
            (b"data", _) => {
                bytes += chunk.body.end - chunk.body.start;
                if chunk.misstated && stated.repairs.is_empty() {
                    stated
                        .repairs
                        .push("its header has the wrong length, so all the samples that it holds are read".into());
                }
            }
            _ => {}
        }
    }
    let FormatChunk { sample, receivers, rate } = format.ok_or_else(|| invalid("it has no `fmt ` chunk"))?;
    (stated.sample, stated.receivers) = (Some(sample), Some(receivers));
    stated.rate = (rate > 0).then(|| Hz::new(rate.into()));
    match stamps.timeline(named_time) {
        Some((captures, clock_rate)) => (stated.captures, stated.clock_rate) = (captures, Some(clock_rate)),
        None if stated.captures.is_empty() => {
            (stated.captures, stated.is_zone_unstated) = (Vec::from_iter(first), is_zone_unstated)
        }
        None => {}
    }
    Ok((stated, bytes))
}

/// Where the samples lie in a file that ozyd wrote, and its metadata.
pub fn read_own_wav(input: impl Read + Seek) -> io::Result<(Range<u64>, Metadata)> {
    let mut chunks = RiffChunks::new(input)?;
    let is_wav = is_wav(&chunks.read(0..12, 12)?);
    let samples = is_wav.then(|| chunks.next_samples()).transpose()?.flatten();
    let samples = samples.ok_or_else(|| invalid("it has no samples"))?;
    let own = chunks.next_chunk()?.filter(|chunk| chunk.id == METADATA_ID);
    let own = own.ok_or_else(|| invalid("it has no `ozyd` chunk"))?;
    Ok((samples, serde_json::from_slice(&chunks.read(own.body, MOST_METADATA_BYTES)?)?))
}

fn read_format(chunk: &[u8]) -> io::Result<FormatChunk> {
    let short = || invalid("its `fmt ` chunk is cut short");
    let word = |offset| field(chunk, offset).map(u16::from_le_bytes).ok_or_else(short);
    let tag = if word(0)? == EXTENSIBLE { word(24)? } else { word(0)? };
    let (channels, bits) = (usize::from(word(2)?), word(14)?);
    let least = usize::from(bits.div_ceil(8));
    // Bits that do not fill their container lie at its top, so the container sets full scale.
    let width = usize::from(word(12)?).checked_div(channels).unwrap_or(0).max(least);
    let number = match (tag, width) {
        (PCM, 1) => Number::Unsigned,
        (PCM, 2..=4) => Number::Signed,
        (FLOAT, 4 | 8) => Number::Float,
        (MU_LAW, 1) => Number::MuLaw,
        (PCM | FLOAT, _) => return Err(invalid(format!("it has samples of {bits} bits"))),
        _ => {
            let coding = match tag {
                2 | 0x11 => "ADPCM".into(),
                6 => "A-law".into(),
                0x31 => "GSM".into(),
                0x55 => "MP3".into(),
                _ => format!("WAV format {tag}"),
            };
            return Err(io::Error::new(io::ErrorKind::Unsupported, format!("it is compressed as {coding}")));
        }
    };
    Ok(FormatChunk {
        sample: SampleType::little_endian(channels > 1, number, width),
        receivers: receivers_in(channels)?,
        rate: field(chunk, 4).map(u32::from_le_bytes).ok_or_else(short)?,
    })
}
