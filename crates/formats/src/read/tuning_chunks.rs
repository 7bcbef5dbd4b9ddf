//! The chunks in which other recorders state a WAV file's frequency and time.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use ozyd_dsp::Hz;

use super::name::hertz;
use super::{StatedCapture, field};

/// SpectraVue's `auxi`, which most Windows recorders copy: the start as a SYSTEMTIME, the stop, and the centre.
pub(super) fn read_auxi(chunk: &[u8]) -> Option<StatedCapture> {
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
    Some(StatedCapture { utc: utc(), center: nonzero(chunk, 32).map(Hz::new), ..StatedCapture::default() })
}

/// SDR Console's `auxi`, which is XML in UTF-16 or, from its imitators, UTF-8.
pub(super) fn read_xml_auxi(chunk: &[u8]) -> Option<StatedCapture> {
    // Both values are ASCII, which differs between the two encodings only by zeros.
    let text = String::from_utf8_lossy(chunk).replace('\0', "");
    let attribute = |name: &str| text.split_once(&format!("{name}=\""))?.1.split('"').next();
    let seconds = attribute("UTCSeconds").and_then(|seconds| seconds.parse().ok()).filter(|&seconds| seconds > 0);
    text.contains("<SDR-XML-Root").then(|| StatedCapture {
        utc: seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()),
        center: attribute("RadioCenterFreq").and_then(|number| hertz(number, 1.0)).filter(|&center| center > Hz::ZERO),
        ..StatedCapture::default()
    })
}

/// Perseus's `rcvr`: the centre, a code for the rate, and the start in Unix seconds.
pub(super) fn read_rcvr(chunk: &[u8]) -> StatedCapture {
    let utc = nonzero(chunk, 8).and_then(|seconds| Timestamp::from_second(seconds).ok());
    StatedCapture { utc, center: nonzero(chunk, 0).map(Hz::new), ..StatedCapture::default() }
}

/// The dial in WSJT-X's comment, `Mode=FT8; Freq=14.074000`. The date beside it is when the slot was saved.
pub(super) fn read_dial(list: &[u8]) -> Option<Hz> {
    let text = String::from_utf8_lossy(list);
    let megahertz = text.split_once("Mode=")?.1.split_once("Freq=")?.1.split([';', ',', '\0']).next()?;
    hertz(megahertz, 1e6).filter(|&dial| dial > Hz::ZERO)
}

fn nonzero(chunk: &[u8], offset: usize) -> Option<i64> {
    field(chunk, offset).map(u32::from_le_bytes).filter(|&number| number > 0).map(i64::from)
}
