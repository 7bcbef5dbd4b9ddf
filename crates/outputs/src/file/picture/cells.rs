//! A waterfall's cells as a chunk of its own PNG file, from which a restart goes on with the picture.
//!
//! It is little-endian: a version byte, the first row's frame header, u64 rows in a line, and the f32 level of a cell's
//! byte 0. Each line is then a 0 if no row came, or else a 1, i64 nanoseconds of UTC, u32 flags and a byte a cell.

use jiff::Timestamp;
use png::chunk::ChunkType;

use super::waterfall::{Waterfall, WaterfallRow};
use ozyd_protocols::frame::{self, Flags};

/// Its case says that it is private, and that viewers may pass over it.
pub const CHUNK: ChunkType = ChunkType(*b"ozYD");
const VERSION: u8 = 1;
const STEP_DB: f32 = 0.5;
/// The bytes start this far under the darkest colour, which may yet sink.
const UNDER_DARKEST_DB: f32 = 20.0;
const SIGNATURE_BYTES: usize = 8;

pub fn encode(waterfall: &Waterfall) -> Vec<u8> {
    // On whole steps, so that cells stay as they are through any number of restarts.
    let lowest = (waterfall.contrast()[0] - UNDER_DARKEST_DB).round();
    let mut out = vec![VERSION];
    out.extend(waterfall.first.encode(0));
    out.extend(waterfall.rows_a_line.to_le_bytes());
    out.extend(lowest.to_le_bytes());
    for line in &waterfall.lines {
        out.push(line.is_some().into());
        if let Some(WaterfallRow { utc, flags, levels }) = line {
            out.extend((utc.as_nanosecond() as i64).to_le_bytes());
            out.extend(flags.bits().to_le_bytes());
            out.extend(levels.iter().map(|level| ((level - lowest) / STEP_DB).round() as u8));
        }
    }
    out
}

/// From a whole PNG file.
pub fn decode(png: &[u8]) -> Option<Waterfall> {
    let (&VERSION, bytes) = find(png)?.split_first()? else { return None };
    let (first, length) = frame::decode(bytes).ok()??;
    let (mut waterfall, bytes) =
        ((first.header.bins > 0).then(|| Waterfall::new(first.header))?, &mut &bytes[length..]);
    waterfall.rows_a_line = u64::from_le_bytes(take(bytes)?).max(1);
    let lowest = f32::from_le_bytes(take(bytes)?);
    while let Some([has_row]) = take(bytes) {
        let mut row = || {
            let utc = Timestamp::from_nanosecond(i64::from_le_bytes(take(bytes)?).into()).ok()?;
            let flags = Flags::from_bits_truncate(u32::from_le_bytes(take(bytes)?));
            let levels = bytes.split_off(..waterfall.columns)?.iter().map(|&cell| lowest + STEP_DB * f32::from(cell));
            Some(WaterfallRow { utc, flags, levels: levels.collect() })
        };
        let line = if has_row == 0 { None } else { Some(row()?) };
        waterfall.lines.push(line);
    }
    Some(waterfall)
}

fn find(png: &[u8]) -> Option<&[u8]> {
    let bytes = &mut png.get(SIGNATURE_BYTES..)?;
    loop {
        let (length, kind) = (u32::from_be_bytes(take(bytes)?), take(bytes)?);
        let (body, _checksum) = (bytes.split_off(..length as usize)?, take::<4>(bytes)?);
        if kind == CHUNK.0 {
            return Some(body);
        }
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
