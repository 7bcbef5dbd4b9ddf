//! What the chunks of a WAV or RF64 file state.

use std::io::{self, Read, Seek};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use ozyd_dsp::Hz;

use super::kiwi::Stamps;
use super::{Capture, Chunks, MOST_METADATA_BYTES, Number, SampleType, Stated, field, invalid, read_sigmf};
use crate::wav::{Coding, METADATA_ID};

const PCM: u16 = Coding::Integer as u16;
const FLOAT: u16 = Coding::Float as u16;
const MU_LAW: u16 = Coding::MuLaw as u16;
/// The real tag then opens the GUID at byte 24.
const EXTENSIBLE: u16 = 0xfffe;

/// Whether a file that starts with `head` is one.
pub fn is_wav(head: &[u8]) -> bool {
    matches!(field(head, 0).as_ref(), Some(b"RIFF" | b"RF64" | b"BW64")) && field(head, 8) == Some(*b"WAVE")
}

#[derive(Clone, Copy, PartialEq)]
struct Format {
    sample: SampleType,
    receivers: usize,
    rate: u32,
}

/// What the file states, and how many bytes of samples it holds. `named_time` is the time in its name.
pub fn read_wav(input: impl Read + Seek, named_time: Option<Timestamp>) -> io::Result<(Stated, u64)> {
    let (mut chunks, mut stated, mut stamps) = (Chunks::new(input)?, Stated::default(), Stamps::default());
    let (mut format, mut first, mut bytes) = (None::<Format>, None, 0);
    while let Some(chunk) = chunks.next_chunk()? {
        match (&chunk.id, format) {
            (b"fmt ", earlier) => {
                format = Some(read_format(&chunks.read(chunk.body, 26)?)?);
                if earlier.is_some() && earlier != format {
                    return Err(invalid("its format changes part of the way through"));
                }
            }
            (&METADATA_ID, _) => match read_sigmf(&chunks.read(chunk.body, MOST_METADATA_BYTES)?) {
                Ok(own) => (stated.captures, stated.events) = (own.captures, own.events),
                Err(_) => {
                    stated.repairs.push("its `ozyd` chunk is damaged, so its frequency, time and scale are lost".into())
                }
            },
            (b"auxi", _) => first = first.or(read_auxi(&chunks.read(chunk.body, 36)?)),
            (b"kiwi", Some(Format { sample, receivers, rate })) => {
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
    let Format { sample, receivers, rate } = format.ok_or_else(|| invalid("it has no `fmt ` chunk"))?;
    (stated.sample, stated.receivers) = (Some(sample), Some(receivers));
    stated.rate = (rate > 0).then(|| Hz::new(rate.into()));
    match stamps.timeline(named_time) {
        Some((captures, clock_rate)) => (stated.captures, stated.clock_rate) = (captures, Some(clock_rate)),
        None if stated.captures.is_empty() => stated.captures.extend(first),
        None => {}
    }
    Ok((stated, bytes))
}

fn read_format(chunk: &[u8]) -> io::Result<Format> {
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
            return Err(invalid(format!(
                "it is compressed (WAV format {tag}), and only PCM, float and µ-law can be read"
            )));
        }
    };
    if channels == 0 || channels > 1 && channels % 2 == 1 {
        return Err(invalid(format!("its {channels} channels are neither mono nor pairs of I and Q")));
    }
    Ok(Format {
        sample: SampleType::little_endian(channels > 1, number, width),
        receivers: channels.div_ceil(2),
        rate: field(chunk, 4).map(u32::from_le_bytes).ok_or_else(short)?,
    })
}

/// The start, as Windows' SYSTEMTIME, and the centre. Some programs put XML in a chunk of this name.
fn read_auxi(chunk: &[u8]) -> Option<Capture> {
    let words: [[u8; 2]; 8] = *chunk.as_chunks().0.first_chunk()?;
    let [year, month, _weekday, day, hour, minute, second, millisecond] = words.map(i16::from_le_bytes);
    if !(0..=12).contains(&month) {
        return None;
    }
    let utc = || {
        let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(|n| n.try_into().unwrap_or(-1));
        let nanosecond = i32::from(millisecond).checked_mul(1_000_000)?;
        Offset::UTC.to_timestamp(DateTime::new(year, month, day, hour, minute, second, nanosecond).ok()?).ok()
    };
    let center = field(chunk, 32).map(u32::from_le_bytes).filter(|&hertz| hertz > 0);
    Some(Capture { utc: utc(), center: center.map(|hertz| Hz::new(hertz.into())), ..Capture::default() })
}
